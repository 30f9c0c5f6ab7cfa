"""The ROC curve of each whole model's window, as a JSON list of [cut-off, false positives, true positives]."""

from collections.abc import Sequence

import numpy as np
import orjson
from sqlalchemy import BigInteger, Text

from rocmon.arrays import Floats, Ints, Names
from rocmon.keys import WHOLE
from rocmon.store.table import WindowTable, define, required, window_key
from rocmon.windows import Grain, Moment

_ORIGIN = "[null,0.0,0.0]"


class CurveStore(WindowTable):
    table = define(
        "rocmon_internal_curves", window_key(), required("negatives positives", BigInteger), required("points", Text)
    )

    def points(self, model: str, grain: Grain, starts: Sequence[Moment]) -> dict[Moment, Floats]:
        query = self._select("window_start", "points", model=model, grain=grain, segment=WHOLE)
        rows = self._rows(query.where(self.c.window_start.in_(starts)))
        return {start: np.array(orjson.loads(points), np.float64) for start, points in rows}


def curves_as_json(points: Floats, offsets: Ints) -> Names:
    """One text for each run of points, with the origin in front. All are written at once, and cut at the origins."""
    with_origins = np.ascontiguousarray(np.insert(points, offsets[:-1], [np.nan, 0, 0], axis=0))
    text = orjson.dumps(with_origins, option=orjson.OPT_SERIALIZE_NUMPY).decode()
    return np.array([f"[{_ORIGIN}{rest[:-1]}]" for rest in text.split(_ORIGIN)[1:]], object)
