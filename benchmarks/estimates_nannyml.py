"""NannyML's side of benchmarks/estimates.py. It runs in NannyML's environment, on the arrays in a file."""

import json
import sys
import time

import nannyml
import numpy as np
import pandas as pd

METRICS = ["roc_auc", "recall", "specificity", "precision", "accuracy"]


def estimate(scores: np.ndarray, labels: np.ndarray, reference_windows: int, threshold: float) -> dict[str, object]:
    """Scores and labels are window by row."""
    frame = pd.DataFrame({"score": scores.ravel(), "label": labels.ravel().astype(int)})
    frame["flag"] = (frame["score"] >= threshold).astype(int)
    split = reference_windows * scores.shape[1]
    reference, later = frame[:split], frame[split:].drop(columns="label").reset_index(drop=True)
    started = time.process_time()
    estimator = nannyml.CBPE(
        metrics=METRICS,
        y_pred_proba="score",
        y_pred="flag",
        y_true="label",
        problem_type="classification_binary",
        chunk_size=scores.shape[1],
    )
    result = estimator.fit(reference).estimate(later)
    seconds = time.process_time() - started
    return {"seconds": seconds, "auc": result.filter(period="analysis").to_df()["roc_auc", "value"].tolist()}


if __name__ == "__main__":
    with np.load(sys.argv[1]) as data:
        settings = int(data["reference_windows"]), float(data["threshold"])
        print(json.dumps([estimate(*run, *settings) for run in zip(data["scores"], data["labels"], strict=True)]))
