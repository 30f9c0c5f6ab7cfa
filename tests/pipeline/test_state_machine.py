"""Random changes to the source, the clock and the configuration, with a check after every pass."""

import random
from collections import defaultdict
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from rocmon.pipeline.read import plan, rows
from tests.support import oracle
from tests.support.project import Project

NUMBERS = ("n", "n_labelled", "n_unlabelled", "tp", "fp", "fn", "tn", "auc")
FILTERED = "SELECT * FROM predictions WHERE id % 3 > 0"


class World:
    def __init__(self, project, seed):
        self.project, self.random = project, random.Random(seed)
        self.now = datetime(2026, 3, 20, 9, tzinfo=UTC)
        self.oldest = self.now - timedelta(days=30)
        self.next_id = 0
        project.configure(model="model", source_timezone="UTC")
        self.insert(900)

    def moment(self):
        """Rows gather in a few hours of the day, so that hourly windows are not all tiny."""
        day = self.oldest + (self.now - self.oldest) * self.random.random()
        moment = day.replace(hour=self.random.choice([3, 23]), minute=self.random.randrange(60), microsecond=0)
        return max(moment, self.oldest)

    def some(self, count, where="1 = 1"):
        ids = [found for (found,) in self.project.change(f"SELECT id FROM predictions WHERE {where} ORDER BY id")]
        return f"id IN ({', '.join(map(str, self.random.sample(ids, min(count, len(ids)))))})"

    def insert(self, count=60):
        choose, first = self.random.choice, self.next_id
        self.next_id += count
        self.project.insert(
            {"id": number, "ts": f"{self.moment():%Y-%m-%d %H:%M:%S}", "model": choose("aab"), "region": choose("ns")}
            | {"score": self.random.randrange(200) / 200, "label": choose([0, 0, 0, 1, 1, None])}
            for number in range(first, self.next_id)
        )

    def labels_arrive(self):
        recent = f"label IS NULL AND ts >= '{self.oldest:%Y-%m-%d %H:%M:%S}'"
        self.project.change(f"UPDATE predictions SET label = id % 2 WHERE {self.some(40, recent)}")

    def correct(self):
        change = self.random.choice(["label = 1 - label", "score = 1 - score", "score = NULL", "region = 'e'"])
        self.project.change(f"UPDATE predictions SET {change} WHERE {self.some(4)}")

    def delete(self):
        self.project.change(f"DELETE FROM predictions WHERE {self.some(3)}")

    def move_to_another_model(self):
        self.project.change(f"UPDATE predictions SET model = 'c' WHERE {self.some(25)}")

    def jump(self):
        self.now += timedelta(hours=self.random.choice([1, 30, 200, -5]))

    def edit(self):
        dated = [{"value": 0.5}, {"from": date(2026, 3, 11), "value": 0.3}]
        self.project.configure(
            **self.random.choice(
                [
                    {"threshold": self.random.choice([None, 0.25, dated])},
                    {"grains": self.random.choice([None, ["hour", "day", "week"], ["day", "quarter"]])},
                    {"segments": self.random.choice([None, ["region"]])},
                    {"label_delay": "3d", "missing_label": self.random.choice(["negative", None])},
                    {"label_delay": None, "missing_label": None},
                    {"lower_is_positive": self.random.choice([True, None])},
                    {"week_start": self.random.choice(["sunday", None])},
                    {"id": self.random.choice(["id", None])},
                    {"table": None, "query": FILTERED},
                    {"table": "predictions", "query": None},
                ]
            )
        )

    def purge(self):
        """Nothing that is stored may change."""
        before = self.numbers()
        self.oldest += (self.now - self.oldest) * self.random.random() / 5
        if self.random.random() < 0.6:
            self.project.change(f"DELETE FROM predictions WHERE ts < '{self.oldest:%Y-%m-%d %H:%M:%S}'")
        else:
            self.oldest = datetime.combine(
                self.oldest.astimezone(self.zone) + timedelta(days=1), datetime.min.time(), self.zone
            ).astimezone(UTC)
            self.project.change(f"UPDATE predictions SET label = NULL WHERE ts < '{self.oldest:%Y-%m-%d %H:%M:%S}'")
        self.project.run(self.now)
        assert self.numbers() == before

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

    def fresh(self):
        """What every window should hold, worked out from the rows alone."""
        keys = self.project.monitor
        grains, sign = keys.get("grains", ["day", "week", "month"]), -1 if keys.get("lower_is_positive") else 1
        wait = timedelta(days=3 if "label_delay" in keys else 7)
        groups, ends, pending = defaultdict(list), {}, set()
        for _, time, model, score, label, _, region, _ in self.project.change(
            keys.get("query", "SELECT * FROM predictions")
        ):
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
            yield key, wanted | {"n": len(members), "n_labelled": len(known), "status": status}

    def check(self):
        """Returns the share of windows that could be compared, which is those not held."""
        self.project.run(self.now)
        stored, fresh = self.stored(), dict(self.fresh())
        held_days = {
            key[3].astimezone(self.zone).date() for key, row in stored.items() if row["held"] and key[2] == "day"
        }

        def touches_a_held_day(key):
            start, end = self.bounds(*key[2:])
            return any(
                start.astimezone(self.zone).date() <= day <= end.astimezone(self.zone).date() for day in held_days
            )

        compared = 0
        for key in stored.keys() | fresh.keys():
            if key in stored and stored[key]["held"]:
                continue
            if key in stored and key in fresh and stored[key]["n"] == fresh[key]["n"]:
                oracle.assert_agrees(stored[key], fresh[key])
                compared += 1
            else:
                # Rows that left a held window for another model are counted there, and so not again.
                assert touches_a_held_day(key), key
                assert key in fresh, key
                assert stored.get(key, {"n": 0})["n"] < fresh[key]["n"], key
        self.check_sums(stored)
        return compared / len(stored)

    def check_sums(self, stored):
        sums = defaultdict(lambda: [0, 0, 0])
        for (model, value, grain, start), row in stored.items():
            for coarser in {"week", "month", "quarter"} & {key[2] for key in stored} if grain == "day" else ():
                total = sums[model, value, coarser, self.bounds(coarser, start)[0]]
                total[:] = [sum(pair) for pair in zip(total, (row["n"], row["tp"], row["tn"]), strict=True)]
        assert sums == {
            key: [row["n"], row["tp"], row["tn"]] for key, row in stored.items() if key[2] not in {"day", "hour"}
        }


def as_moment(value):
    return datetime.fromisoformat(value).replace(tzinfo=UTC) if isinstance(value, str) else value.astimezone(UTC)


@pytest.mark.parametrize("purging", [False, True])
@pytest.mark.parametrize("seed", [pytest.param(0, marks=pytest.mark.slow), 1, pytest.param(2, marks=pytest.mark.slow)])
def test_store_follows_the_source_and_never_loses_history(request, tmp_path, monkeypatch, seed, purging):
    monkeypatch.setattr(plan, "BATCH_ROWS", 400)
    monkeypatch.setattr(rows, "PART_ROWS", 300)
    project = Project(tmp_path, request.getfixturevalue("postgres").new_database() if seed % 3 == 2 else None)
    world = World(project.configure(timezone=["UTC", "America/New_York"][seed % 2], source_timezone="UTC"), seed)
    changes = [world.insert, world.labels_arrive, world.correct, world.delete, world.move_to_another_model]
    changes += [world.jump, world.edit, world.edit]
    shares = [world.check()]
    for _ in range(20):
        if purging and world.random.random() < 0.3:
            world.purge()
        for change in world.random.choices(changes, k=world.random.randint(1, 3)):
            change()
        shares.append(world.check())
    assert sum(shares) / len(shares) > 0.3
