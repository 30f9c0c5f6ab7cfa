"""Random changes to the source, the clock and the configuration, with a check after every pass."""

from collections import defaultdict
from datetime import UTC, date, datetime, timedelta

import pytest

from rocmon.pipeline.read import plan, rows
from tests.support import oracle
from tests.support.project import Project
from tests.support.stories import Stories
from tests.support.world import World

FILTERED = "SELECT * FROM predictions WHERE id % 3 > 0"


class Edits(World):
    def __init__(self, project, seed):
        super().__init__(project, seed)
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

    def check(self):
        """Returns the share of windows that could be compared, which is those not held."""
        self.project.run(self.now)
        rows = self.project.change(self.project.monitor.get("query", "SELECT * FROM predictions"))
        stored, fresh = self.stored(), dict(self.fresh(rows))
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


@pytest.mark.slow
@pytest.mark.parametrize("purging", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_store_follows_the_source_and_never_loses_history(request, tmp_path, monkeypatch, seed, purging):
    monkeypatch.setattr(plan, "BATCH_ROWS", 400)
    monkeypatch.setattr(rows, "PART_ROWS", 300)
    project = Project(tmp_path, request.getfixturevalue("postgres").new_database() if seed % 3 == 2 else None)
    world = Edits(project.configure(timezone=["UTC", "America/New_York"][seed % 2], source_timezone="UTC"), seed)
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


@pytest.mark.parametrize("seed", [*range(3), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(3, 60))])
def test_store_settles_on_the_rows_that_are_there_and_those_that_retention_took(project, seed):
    Stories(project, seed).tell()
