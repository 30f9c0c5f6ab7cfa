"""A flag that prevents the outcome."""

import json

import numpy as np
import pytest

from rocmon.withheld import SELECTIVE
from tests.support import simulated
from tests.support.pages import text_of
from tests.support.simulated import command, load

THRESHOLD = 0.15
ASSUMED = {"missing_label": "negative", "label_delay": "1d"}


def payments(project, holdout, keys, is_inverted=False):
    random = np.random.default_rng(0)
    rows = simulated.predictions(random, 40, 500, 0.03, 0.88, until=10)
    is_blocked = (rows.score >= THRESHOLD) & (random.random(len(rows)) >= holdout)
    label = 1 - rows.label if is_inverted else rows.label.where(~is_blocked & ((rows.truth == 1) | (not keys)))
    rows = rows.assign(label=label, region=random.choice(["n", "s"], len(rows)), decision=rows.score >= THRESHOLD)
    return load(project, rows).configure(**{"threshold": THRESHOLD, "segments": ["region"]} | keys).run()


@pytest.mark.parametrize(
    ("holdout", "keys", "cause"),
    [
        (0.05, ASSUMED, "prevented"),
        (0, ASSUMED | {"threshold": None, "prediction": "decision"}, "prevented"),
        (0.05, {}, "unlabelled"),
    ],
)
def test_model_cannot_be_judged_in_the_same_words_everywhere(project, holdout, keys, cause):
    (warning,) = (each.text for each in payments(project, holdout, keys).warnings if each.kind == "label_bias")
    periods = "--model", "m", "--against-to", simulated.ago(30), "--format", "json"
    groups = json.loads(command(project, "compare", "--model", "m", "--segment", "region", "--format", "json"))
    texts = [warning, groups["verdict"], json.loads(command(project, "compare", *periods))["comparisons"][0]["verdict"]]
    texts += [command(project, "alerts"), simulated.report(project)]
    texts += [text_of(project.path, page) for page in ("trends", "roc", "segments", "threshold")]
    assert [SELECTIVE[cause] in text for text in texts] == [True] * len(texts)
    assert "Suggested cut-offs" not in texts[-1]
    assert {row["health"] for row in project.query("SELECT health FROM rocmon_internal_health")} == {"unjudgeable"}


@pytest.mark.parametrize(("keys", "is_inverted"), [(ASSUMED, False), ({}, False), ({}, True)])
def test_honest_labels_are_judged(project, keys, is_inverted):
    assert "label_bias" not in [each.kind for each in payments(project, 1, keys, is_inverted).warnings]
    assert "Suggested cut-offs" in text_of(project.path, "threshold")


def test_review_queue_is_judged_only_on_ppv(project):
    rows = simulated.predictions(np.random.default_rng(1), 60, 300, until=10)
    load(project, rows.assign(label=rows.label.where(rows.score >= 0.3))).configure(threshold=0.3).run()
    healths = project.query("SELECT metric, reason FROM rocmon_internal_health")
    assert {row["metric"]: row["reason"] for row in healths} == {"ppv": None} | dict.fromkeys(
        ("auc", "sensitivity", "specificity"), SELECTIVE["unreviewed"]
    )
    halves = (simulated.subject("m", simulated.between(*ages)) for ages in ((70, 41), (40, 1)))
    assert simulated.compared(project, *halves, metric="ppv").verdicts[0, 1].withheld is None
