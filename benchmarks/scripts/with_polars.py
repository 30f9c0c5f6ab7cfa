"""The fastest script that we know: connectorx, polars and polars-ds. Takes a database URL, and prints JSON."""

import sys

import connectorx
import polars as pl
import polars_ds

query = "SELECT id, ts, model, score, label FROM predictions"
rows = connectorx.read_sql(
    sys.argv[1].replace(":////", ":///"), query, return_type="polars", partition_on="id", partition_num=2
)
day = pl.col("ts").str.slice(0, 10) if rows.schema["ts"] == pl.String else pl.col("ts").dt.date()
flagged, positive = pl.col("score") >= 0.5, pl.col("label") == 1
tp, fp, fn, tn = map(pl.col, ("tp", "fp", "fn", "tn"))
windows = (
    rows.lazy()
    .group_by("model", day.alias("day"))
    .agg(
        tp=(flagged & positive).sum(),
        fp=(flagged & ~positive).sum(),
        fn=(~flagged & positive).sum(),
        tn=(~flagged & ~positive).sum(),
        auc=polars_ds.query_roc_auc("label", "score"),
    )
    .with_columns(sensitivity=tp / (tp + fn), specificity=tn / (tn + fp), ppv=tp / (tp + fp))
)
print(windows.collect().write_json())
