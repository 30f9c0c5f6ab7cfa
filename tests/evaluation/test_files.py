import json

import pandas as pd
import pytest
from typer.testing import CliRunner

from rocmon.cli import app
from rocmon.errors import ConfigError
from rocmon.store.tables.windows import METRICS_COLUMNS
from tests.support.project import BASE, BASE_RESULT, picked

SCORES = ("--score", "risk", "--score", "glucose")


@pytest.fixture
def patients(tmp_path):
    """`glucose` and `credit` rank the rows as `risk` does. `other` is perfect, and lacks the first row."""
    risk, sick = map(pd.Series, zip(*BASE, strict=True))
    other = (0.2 + 0.6 * sick).mask(sick.index == 0)
    frame = pd.DataFrame({"sick": sick, "risk": risk, "glucose": 76 + 100 * risk, "credit": 900 - 500 * risk})
    frame.assign(other=other, outcome=sick.map({1: "ill", 0: "well"})).to_csv(path := tmp_path / "patients.csv")
    return path


def evaluate(path, *options, label="sick"):
    return CliRunner().invoke(app, ["evaluate", str(path), "--label", label, *options], catch_exceptions=False)


def as_json(path, *options, **more):
    return json.loads(evaluate(path, *options, "--format", "json", **more).stdout)


@pytest.mark.parametrize("thresholds", [["glucose=126"], ["0.5", "126"], ["126", "risk=0.5"]])
def test_each_score_can_have_its_own_threshold(patients, thresholds):
    found = as_json(patients, *SCORES, *(f"--threshold={each}" for each in thresholds))
    assert [picked(model, BASE_RESULT) for model in found["models"]] == [pytest.approx(BASE_RESULT)] * 2


def test_json_has_the_columns_of_the_store_and_a_test_for_each_pair(patients):
    found = as_json(patients, *SCORES)
    assert [tuple(model) for model in found["models"]] == [METRICS_COLUMNS] * 2
    assert found["comparisons"] == [
        {"model_a": "risk", "model_b": "glucose", "auc_difference": 0, "se": 0, "p_value": 1}
    ]


def test_low_scores_can_mean_positive(patients):
    found = as_json(patients, "--score=risk", "--score=credit", "--lower-is-positive=credit", "--threshold=credit=650")
    assert picked(found["models"][1], BASE_RESULT) == pytest.approx(BASE_RESULT)
    assert found["comparisons"][0]["auc_difference"] == 0


def test_pair_is_tested_on_the_rows_that_both_have(patients):
    found = as_json(patients, "--score=risk", "--score=other")
    assert [model["n_rejected"] for model in found["models"]] == [0, 1]
    assert found["comparisons"][0]["auc_difference"] == pytest.approx(8 / 10 - 1)


def test_labels_can_be_named(patients):
    found = as_json(patients, "--score=risk", "--positive=Ill", "--negative=well", label="outcome")
    assert picked(found["models"][0], BASE_RESULT) == pytest.approx(BASE_RESULT)


def test_parquet_gives_what_csv_does(patients):
    pd.read_csv(patients).to_parquet(path := patients.with_suffix(".parquet"))
    assert as_json(path, "--score=risk", "--score=other") == as_json(patients, "--score=risk", "--score=other")


def test_table_has_rates_with_intervals_and_the_test(patients):
    lines = [" ".join(line.split()) for line in evaluate(patients, *SCORES).stdout.splitlines()]
    assert "Sensitivity 0.667 (0.208 to 0.939) -" in lines
    assert lines[-1] == "risk - glucose 8 +0.0000 (+0.0000 to +0.0000) 0.0000 1.0000 cannot tell"


@pytest.mark.parametrize(
    ("options", "warning"),
    [
        (SCORES, "glucose: These are not probabilities, so the matrix and its rates need --threshold glucose=VALUE"),
        ((*SCORES, "--threshold=126"), "risk: The threshold 126 lies outside the scores"),
        (("--score=credit",), "--lower-is-positive credit"),
        (("--score=other",), "other: Rejected 1 row: missing or non-finite score"),
    ],
)
def test_likely_mistake_gets_a_warning(patients, options, warning):
    assert warning in evaluate(patients, *options).stderr


@pytest.mark.parametrize(
    ("label", "options", "message"),
    [
        ("outcome", SCORES, 'The labels are "ill", "well". Say which is which with --positive and --negative'),
        ("outcome", (*SCORES, "--positive=il", "--negative=well"), "Check the spelling of positive"),
        ("sick", ("--score=risc",), 'Did you mean "risk"'),
        ("sick", ("--score=outcome",), "holds no numbers"),
        ("sick", ("--score=risk", "--score=Risk"), "given twice"),
        ("sick", (*SCORES, "--threshold=high"), "is not a number"),
        ("sick", (*SCORES, "--threshold=glucos=126"), 'Did you mean "glucose"'),
    ],
)
def test_bad_input_is_named_with_its_fix(patients, label, options, message):
    with pytest.raises(ConfigError, match=message):
        evaluate(patients, *options, label=label)
