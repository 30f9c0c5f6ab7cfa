"""Random stories of what is done to a source, with an oracle that knows what retention took and nothing of the rule.

Stories that look alike in the source are kept apart, as docs/history.md lists them.
"""

import sqlite3
from contextlib import closing
from dataclasses import astuple, dataclass, replace
from datetime import timedelta

import rocmon
from rocmon.pipeline.progress import Progress
from rocmon.pipeline.reconcile.restoring import Restoration
from rocmon.pipeline.run import run_pass
from rocmon.store import MonitorStore, Store
from rocmon.windows import ALL_TIME, moment_of
from tests.support import oracle
from tests.support.world import World, as_moment

DAYS, ROWS_A_DAY = 12, 40
HOUR = timedelta(hours=1)


@dataclass(frozen=True)
class Row:
    id: int
    ts: str
    model: str | None
    score: float | None
    label: int | None
    decision: None
    region: str | None
    updated: None = None


def text(moment):
    return f"{moment:%Y-%m-%d %H:%M:%S}"


class Stories(World):
    def __init__(self, project, seed):
        super().__init__(project, seed)
        choose = self.random.choice
        grains = choose([["day", "week"]] * 3 + [["hour", "day"]])
        keys = {"timezone": choose(["UTC", "America/New_York"]), "source_timezone": "UTC", "grains": grains}
        project.configure(model="model", segments=["region"], alerts={"enabled": False}, **keys)
        self.digits, self.last_id, self.told = choose([15, 15, 3]), 0, []
        self.source = {row.id: row for row in self.new_rows(self.now - timedelta(DAYS), self.now, DAYS * ROWS_A_DAY)}
        self.truth = dict(self.source)
        """The source's rows as they would be without retention."""
        self.reached = text(self.now - timedelta(DAYS + 1))
        """The latest time up to which retention has been applied."""
        self.store = Store.of(rocmon.load_config(project.path))
        self.dropped_days, self.is_settled, self.has_removed = set(), True, False
        self.run()

    def tell(self, count=4):
        """Some stories at random, and then the check."""
        usual = [
            self.correct_labels,
            self.dedupe,
            self.erase,
            self.undo_backfill,
            self.restore_source,
            self.edit_threshold,
        ]
        mishaps = [self.wrong_source, self.reload, self.undo_recompute]
        retention = [self.purge, self.purge_in_batches, self.purge_model, self.purge_class, self.rotate]
        retention += [self.scrub_labels, self.scrub_column, self.drop_partition]
        for story in self.random.choices(usual + mishaps + retention, k=count):
            self.told.append(story.__name__)
            if story in retention or (story in mishaps and self.has_removed):
                self.settle()
            story()
        self.settle()
        self.run()
        self.store.close()
        stored, wanted = self.stored(), dict(self.fresh(map(astuple, self.truth.values())))
        assert stored.keys() == wanted.keys(), self.told
        for key in wanted:
            oracle.assert_agrees(stored[key], wanted[key])

    # Time, and what always goes on

    def new_rows(self, start, end, count):
        """In hourly windows, rows gather in a few hours of the day so that those are not all tiny."""
        for self.last_id in range(self.last_id + 1, self.last_id + 1 + count):  # noqa: B020
            moment = start + (end - start) * self.random.random()
            if "hour" in self.project.monitor["grains"]:
                moment = max(moment.replace(hour=moment.hour // 8 * 8), start)
            choose, score = self.random.choice, round(self.random.random(), self.digits)
            yield Row(
                self.last_id, text(moment), choose("aab"), score, choose([0, 0, 1, None, None]), None, choose("ns")
            )

    def add(self, rows):
        rows = {row.id: row for row in rows}
        self.source |= rows
        self.truth |= rows
        return list(rows.values())

    def label(self, rows, label):
        for row in rows:
            self.source[row.id] = replace(row, label=label(row))
            self.truth[row.id] = replace(self.truth[row.id], label=label(row))

    def advance(self, hours, spared=lambda row: False):
        """Rows and late labels arrive, the labels anywhere that the source still has a whole row."""
        start, self.now = self.now + timedelta(seconds=1), self.now + hours * HOUR
        self.add(self.new_rows(start, self.now, round(ROWS_A_DAY * hours / 24)))
        waiting = [row for row in self.source.values() if row.model and row.score is not None and not spared(row)]
        # Among ties, a late label cannot be told from one that retention emptied.
        waiting = [row for row in waiting if row.ts > self.reached or self.digits > 3]
        self.label(
            self.some([row for row in waiting if self.truth[row.id].label is None], 0.05), lambda row: row.id % 2
        )

    def run(self, rows=None):
        with closing(sqlite3.connect(self.project.folder / "source.db")) as connection, connection:
            connection.execute("DELETE FROM predictions")
            shown = map(astuple, self.source.values() if rows is None else rows)
            connection.executemany("INSERT INTO predictions VALUES (?, ?, ?, ?, ?, ?, ?, ?)", shown)
        self.attempt()

    def attempt(self, **options):
        """On one engine, which halves the time of so small a pass."""
        result = run_pass(rocmon.load_config(self.project.path), self.store, "m", self.now, Progress(), **options)
        assert result.outcome == "ok", result.error

    def step(self, **options):
        self.advance(self.random.choice([0.1, 1, 4]), **options)
        self.run()

    def settle(self):
        if not self.is_settled:
            self.advance(6)
            self.run()
            self.now += 6 * HOUR
        self.is_settled, self.has_removed = True, False

    def some(self, rows, share):
        return [row for row in rows if self.random.random() < share]

    def day(self, row):
        return as_moment(row.ts).astimezone(self.zone).date()

    # Corrections, which are to be followed

    def beyond_retention(self):
        """The rows of the days that retention has not touched."""
        last = as_moment(self.reached).astimezone(self.zone).date()
        return [row for row in self.source.values() if self.day(row) > last]

    def on_a_few_days(self):
        rows = self.beyond_retention()
        days = set(self.some(sorted(set(map(self.day, rows))), self.random.choice([0.2, 1])))
        return [row for row in rows if self.day(row) in days]

    def remove(self, rows):
        """But for the last row of a day, and the oldest of a model's class: retention would take those."""
        by_age = sorted(self.source.values(), key=lambda row: (row.ts, row.id), reverse=True)
        spared = {*{(row.model, row.label): row.id for row in by_age}.values()}
        spared |= {*{self.day(row): row.id for row in by_age}.values()}
        for row in rows:
            if row.id in self.source and row.id not in spared:
                del self.source[row.id], self.truth[row.id]
        self.is_settled, self.has_removed = False, True
        self.step()

    def correct_labels(self):
        self.label(
            self.some([row for row in self.on_a_few_days() if row.label is not None], 0.2), lambda r: 1 - r.label
        )
        self.step()

    def dedupe(self):
        originals = self.some(self.on_a_few_days(), self.random.choice([0.03, 0.08, 1]))
        copies = self.add(replace(row, id=self.last_id + 1 + place) for place, row in enumerate(originals))
        self.last_id += len(copies)
        self.step()
        self.remove(copies)

    def erase(self):
        self.remove(self.some(self.on_a_few_days(), self.random.choice([0.02, 0.1, 0.4])))

    def undo_backfill(self):
        times = sorted(as_moment(row.ts) for row in self.on_a_few_days())
        added = self.add(self.new_rows(times[0], times[-1], len(times)) if times else ())
        for row in added:
            if self.day(row) in self.dropped_days:
                del self.source[row.id], self.truth[row.id]
        self.step()
        self.remove(added)

    def restore_source(self):
        """To a backup of some hours ago."""
        since = text(self.now - self.random.choice([2, 8]) * HOUR)
        self.remove([row for row in self.beyond_retention() if row.ts > since])

    def edit_threshold(self):
        self.project.configure(threshold=self.random.choice([0.25, 0.5, 0.8]))
        self.step()

    # Mishaps, which are to leave no trace

    def wrong_source(self):
        """It has other rows of the same models, in the hours that have ever had any."""
        known = self.some(self.truth.values(), self.random.choice([0.5, 1])) * self.random.choice([1, 2])
        starts = [as_moment(row.ts).replace(minute=0, second=0) for row in known]
        others = [next(self.new_rows(start, start + HOUR * 0.99, 1)) for start in starts]
        self.run([replace(other, model=row.model) for other, row in zip(others, known, strict=True)])
        self.is_settled = False
        self.step()

    def reload(self):
        rows = sorted(self.source.values(), key=self.random.choice([lambda row: row.ts, lambda row: row.score or 0]))
        for share in self.random.choice([[0], [0, 0.5], [0.5]]):
            self.run(rows[: int(share * len(rows))])
            self.now += HOUR / 6
        self.is_settled = False
        self.step()

    def undo_recompute(self):
        """With the source as good as empty, and then back."""
        self.settle()
        self.run()
        before, as_of, config = self.numbers(), moment_of(self.now), rocmon.load_config(self.project.path)
        self.now += HOUR / 6
        self.project.change("DELETE FROM predictions WHERE id % 2")
        self.attempt(trusted=ALL_TIME)
        with self.store.lease("m") as connection:
            own = MonitorStore(connection, "m")
            Restoration.of(own, config.monitors["m"], ALL_TIME, None, as_of).apply(own, moment_of(self.now))
        self.run()
        assert self.numbers() == before, self.told

    # Retention, which is to change nothing

    def retain(self, change, spares_edge=False):
        """Apply a policy by age, at once or slowly. `change` gives what it leaves of a row."""
        oldest = min((row.ts for row in self.source.values() if change(row) != row), default=self.reached)
        until = as_moment(oldest)
        for hours in self.random.choice([[60], [1, 2, 1, 2], [24, 24]]):
            until = min(until + hours * HOUR, self.now - 24 * HOUR)
            self.take([row for row in self.source.values() if row.ts <= text(until)], change)
            self.reached, edge = max(self.reached, text(until)), until.astimezone(self.zone).date()
            self.step(spared=lambda row, edge=edge: spares_edge and self.day(row) == edge)

    def take(self, rows, change=lambda row: None):
        for row in rows:
            self.source[row.id] = change(row)
        self.source = {key: row for key, row in self.source.items() if row}

    def purge(self):
        self.retain(lambda row: None)

    def purge_model(self):
        model = self.random.choice("ab")
        self.retain(lambda row: None if self.truth[row.id].model == model else row)

    def purge_class(self):
        """A label that comes for an old row in the same pass would hide that the oldest of its class has gone."""
        labels = self.random.choice([{0}, {1}, {0, None}])
        self.retain(lambda row: None if row.label in labels else row, spares_edge=True)

    def scrub_labels(self):
        self.retain(lambda row: replace(row, label=None))

    def scrub_column(self):
        column = self.random.choice(["region", "region", "model", "score"])
        self.retain(lambda row: replace(row, **{column: None}))

    def purge_in_batches(self):
        """Of whole days, in no order, and with passes in between. No label comes for a row that is about to go."""
        days = sorted(set(map(self.day, self.source.values())))[:-2][:2]
        rows = [row for row in self.source.values() if self.day(row) in days]
        self.random.shuffle(rows)
        self.reached = max([self.reached, *(row.ts for row in rows)])
        for batch in range(3):
            self.take(rows[batch::3])
            self.now += HOUR / 6
            self.run()

    def drop_partition(self):
        days = self.some(sorted(set(map(self.day, self.source.values())))[:-2], 0.2)
        self.dropped_days.update(days)
        self.take([row for row in self.source.values() if self.day(row) in days])
        self.step()

    def rotate(self):
        self.take(list(self.source.values()))
        self.reached = text(self.now)
        for _ in range(2):
            self.step()
