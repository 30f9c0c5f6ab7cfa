"""The tools that start from a pandas frame. Takes a tool's name and a database URL, and prints JSON."""

import json
import sqlite3
import sys

import pandas as pd
import psycopg


def scikit_learn(rows):
    from sklearn.metrics import confusion_matrix, roc_auc_score

    for day, window in rows.groupby(rows.ts.dt.floor("D")):
        tn, fp, fn, tp = confusion_matrix(window.label, window.flagged).ravel().tolist()
        yield (
            day,
            tp,
            fp,
            fn,
            tn,
            tp / (tp + fn),
            tn / (tn + fp),
            tp / (tp + fp),
            roc_auc_score(window.label, window.score),
        )


def nannyml(rows):
    from nannyml import PerformanceCalculator

    calculator = PerformanceCalculator(
        metrics=["confusion_matrix", "recall", "specificity", "precision", "roc_auc"],
        y_true="label",
        y_pred="flagged",
        y_pred_proba="score",
        timestamp_column_name="ts",
        problem_type="classification_binary",
        chunk_period="D",
    )
    # It must be fitted first. A short reference period keeps that cheap.
    calculator.fit(rows[rows.ts < rows.ts.min() + pd.Timedelta(days=6)])
    table = calculator.calculate(rows).filter(period="analysis").to_df()
    names = ["true_positive", "false_positive", "false_negative", "true_negative"]
    names += ["recall", "specificity", "precision", "roc_auc"]
    return table[[("chunk", "key"), *((name, "value") for name in names)]].itertuples(index=False)


def evidently(rows):
    from evidently import BinaryClassification, DataDefinition, Dataset, Report
    from evidently.metrics import TNR, Precision, Recall, RocAuc

    task = BinaryClassification(target="label", prediction_probas="score")
    definition = DataDefinition(classification=[task], numerical_columns=["score"], categorical_columns=["label"])
    for day, window in rows.groupby(rows.ts.dt.floor("D")):
        report = Report([Recall(), TNR(), Precision(), RocAuc()])
        result = report.run(Dataset.from_pandas(window[["label", "score"]], definition))
        sensitivity, specificity, ppv, auc = (metric["value"] for metric in result.dict()["metrics"])
        positives = int(window.label.sum())
        tp, tn = round(sensitivity * positives), round(specificity * (len(window) - positives))
        yield day, tp, len(window) - positives - tn, positives - tp, tn, sensitivity, specificity, ppv, auc


tool, url = globals()[sys.argv[1].replace("-", "_")], sys.argv[2]
# NannyML pins a SQLAlchemy that pandas refuses, and the drivers alone are quicker.
connection = sqlite3.connect(url.removeprefix("sqlite:///")) if url.startswith("sqlite") else psycopg.connect(url)
predictions = pd.read_sql("SELECT ts, model, score, label FROM predictions", connection)
predictions["ts"] = pd.to_datetime(predictions.ts, utc=True).dt.tz_localize(None)
predictions["flagged"] = (predictions.score >= 0.5).astype(int)
names = ("tp", "fp", "fn", "tn", "sensitivity", "specificity", "ppv", "auc")
windows = [
    {"model": model, "day": str(day)[:10], **dict(zip(names, map(float, values), strict=True))}
    for model, own in predictions.groupby("model")
    for day, *values in tool(own.reset_index(drop=True))
]
print(json.dumps(windows))
