"""A project with a clock, and what each of its windows should hold by scikit-learn."""

import random
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from tests.support import oracle

NUMBERS = ("n", "n_labelled", "n_unlabelled", "tp", "fp", "fn", "tn", "auc")


class World:
    def __init__(self, project, seed):
        self.project, self.random = project, random.Random(seed)
        self.now = datetime(2026, 3, 20, 9, tzinfo=UTC)

    @property
    def zone(self):
        return ZoneInfo(self.project.monitor.get("timezone", "UTC"))

    def stored(self):
        found = self.project.query("SELECT * FROM rocmon_metrics")
        found += self.project.query("SELECT * FROM rocmon_segment_metrics")
        return {
            (row["model"], row.get("segment_value"), row["grain"], as_moment(row["window_start"])): row for row in found
        }

    def numbers(self):
        return {key: [row[name] for name in NUMBERS] for key, row in self.stored().items()}

    def bounds(self, grain, moment):
        if grain == "hour":
            start = moment.replace(minute=0, second=0)
            return start, start + timedelta(hours=1)
        day = moment.astimezone(self.zone).date()
        if grain == "day":
            first, after = day, day + timedelta(days=1)
        elif grain == "week":
            first = day - timedelta(days=(day.weekday() + ("week_start" in self.project.monitor)) % 7)
            after = first + timedelta(days=7)
        else:
            months = 1 if grain == "month" else 3
            first = day.replace(month=(day.month - 1) // months * months + 1, day=1)
            after = (first + timedelta(days=31 * months)).replace(day=1)
        return tuple(datetime.combine(each, datetime.min.time(), self.zone).astimezone(UTC) for each in (first, after))

    def fresh(self, rows):
        """What every window should hold, worked out from the rows alone."""
        keys = self.project.monitor
        grains, sign = keys.get("grains", ["day", "week", "month"]), -1 if keys.get("lower_is_positive") else 1
        wait = timedelta(days=3 if "label_delay" in keys else 7)
        groups, ends, pending = defaultdict(list), {}, set()
        for _, time, model, score, label, _, region, _ in rows:
            moment, threshold = as_moment(time), keys.get("threshold", 0.5)
            if isinstance(threshold, list):
                threshold = threshold[moment.astimezone(self.zone).date() >= threshold[1]["from"]]["value"]
            if label is None and keys.get("missing_label") and self.bounds(grains[0], moment)[1] + wait <= self.now:
                label = 0
            for grain in grains:
                start, ends[grain, start] = self.bounds(grain, moment)
                if label is None and score is not None:
                    pending.add((model, grain, start))
                for value in [None, region] if "segments" in keys else [None]:
                    groups[model, value, grain, start].append((label, score, threshold))
        for key, members in groups.items():
            model, _, grain, start = key
            known = [member for member in members if None not in member]
            labels, scores, thresholds = ([member[place] for member in known] for place in range(3))
            wanted = oracle.counts_and_auc(labels, [sign * s for s in scores], [sign * t for t in thresholds])
            end = ends[grain, start]
            is_final = end + wait <= self.now or ("label_delay" not in keys and (model, grain, start) not in pending)
            status = "open" if self.now < end else "final" if is_final else "provisional"
            if keys.get("missing_label") and status != "final":
                wanted["auc"] = None
            # Past its wait, a window's labels may still show that it is not final. That has tests of its own.
            wanted |= {"status": status} if status != "final" or keys.get("missing_label") else {}
            yield key, wanted | {"n": len(members), "n_labelled": len(known)}


def as_moment(value):
    return datetime.fromisoformat(value).replace(tzinfo=UTC) if isinstance(value, str) else value.astimezone(UTC)
