"""Seeded predictions whose truth is known, as frames with the columns of `Project`'s table."""

import html
import re
import sqlite3
from contextlib import closing, contextmanager
from datetime import timedelta
from statistics import NormalDist

import numpy as np
import pandas as pd
from typer.testing import CliRunner

import rocmon
from rocmon.cli import app
from rocmon.comparison.compare import compare
from rocmon.comparison.sides import Subject
from rocmon.keys import SeriesKey
from rocmon.store import Store
from rocmon.windows import Span, day_of
from tests.support.project import NOW

TODAY = NOW.date()


def predictions(random, days, a_day, prevalence=0.15, auc=0.8, until=0, **others):
    """For the days that end `until` days ago. `truth` is the outcome, and `age` 1 for yesterday."""
    age = np.arange(days + until, until, -1).repeat(random.poisson(a_day, days))
    truth = (random.random(len(age)) < prevalence).astype(int)
    rows = pd.DataFrame({"age": age, "truth": truth, "label": truth.astype(float), "model": "m", **others})
    return scored(random, rows, auc, prevalence)


def scored(random, rows, auc, prevalence=0.15):
    """With calibrated scores that have this AUC, which may be one for each row."""
    distinct, places = np.unique(np.broadcast_to(auc, len(rows)), return_inverse=True)
    gap = np.array([2**0.5 * NormalDist().inv_cdf(each) for each in distinct])[places]
    evidence = gap * (random.normal(size=len(rows)) + gap * (rows.truth - 0.5))
    return rows.assign(score=1 / (1 + np.exp(-evidence) * (1 - prevalence) / prevalence))


def delayed(rows, of_positives, of_negatives):
    """With only the labels that have come, given how many days each takes."""
    return rows.assign(label=rows.label.where(np.where(rows.truth, of_positives, of_negatives) < rows.age))


def load(project, *frames):
    rows = pd.concat(frames, ignore_index=True)
    rows["ts"] = rows.age.map({age: f"{ago(age)} 12:00:00" for age in rows.age.unique().tolist()})
    with closing(sqlite3.connect(project.folder / "source.db")) as connection:
        rows.drop(columns=["age", "truth"]).to_sql("predictions", connection, if_exists="replace", index=False)
    return project.configure(model="model")


def ago(days):
    return TODAY - timedelta(days)


def between(oldest, newest):
    """By age, both included."""
    return Span(day_of(ago(oldest)), day_of(ago(newest)) + 1)


def ppv(rows, threshold):
    return rows.truth[rows.score >= threshold].mean()


def frame(project, view, grain="day"):
    """Rows of a view, with the age of each window's first day."""
    found = pd.DataFrame(project.query(f"SELECT * FROM {view} WHERE grain = '{grain}' ORDER BY model, window_start"))
    return found.assign(age=(pd.Timestamp(TODAY) - pd.to_datetime(found.window_date)).dt.days)


@contextmanager
def snapshot(project):
    with closing(Store.of(rocmon.load_config(project.path))) as store, store.snapshot() as connection:
        yield connection


def subject(model, *more):
    return Subject(SeriesKey("m", model), *more)


def compared(project, *subjects, **options):
    with snapshot(project) as connection:
        return compare(connection, [subject(each) if isinstance(each, str) else each for each in subjects], **options)


def command(project, name, *options):
    """What a command prints, without the cost of a process."""
    arguments = [name, "-c", str(project.path), *map(str, options)]
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def report(project, *options):
    """Its text, without scripts or styles."""
    command(project, "report", "-o", path := project.folder / "report.html", *options)
    return html.unescape(re.sub(r"(?s)<(script|style)\b.*?</\1>|<[^>]*>", "", path.read_text()))
