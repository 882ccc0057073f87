"""Cases made of real mailing lists. Threads, bursts, one-time posters and hubs stay as they were.

A corpus has the columns source, source_time, target, target_time, list and thread. The last two
are the truth, and no replay sees them.
"""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from scoring import KINDS
from streams import DAY

YEAR = 365 * DAY
BUSY = 300  # replies a year that a list needs, before and after, to be given an event
TWIN = "'"


@dataclass(frozen=True)
class Spliced:
    """A change in one list. `activity` has each person's links in the year around it."""

    kind: str
    time: int
    deadline: int
    activity: Counter[str]
    people: set[str]
    replies: list[int]

    def fits(self, event: dict[str, Any]) -> bool:
        """The right kind, in time, about the list's people, and along the right cut."""
        if event["type"] != self.kind or not self.time < event["time"] <= self.deadline:
            return False
        parts = sides(event)
        members = set().union(*parts)
        covers = sum(self.activity[a] for a in members) >= 0.3 * self.activity.total()
        is_pure = 2 * len(members & self.people) >= len(members)
        lean = [sum(self.activity[a] * (1 if a.endswith(TWIN) else -1) for a in p) for p in parts]
        return covers and is_pure and (len(parts) == 1 or min(lean) < 0 < max(lean))


@dataclass(frozen=True)
class Case:
    links: pd.DataFrame
    judged_from: int
    years: int
    changes: list[Spliced]


def sides(event: dict[str, Any]) -> list[set[str]]:
    """The people in each part that merged or dissolved, or that split off or formed."""
    parts = event["before" if event["type"] in ("merge", "dissolve") else "after"]
    return [set(part["members"] if isinstance(part, dict) else part) for part in parts]


def activity(rows: pd.DataFrame) -> Counter[str]:
    return Counter([*rows.source, *rows.target])


def stretch(corpus: pd.DataFrame, years: int, rng: np.random.Generator) -> tuple[pd.DataFrame, int]:
    """The threads that begin in some run of years, and its start. Busy years are likelier."""
    times = corpus.source_time
    began = corpus.groupby("thread").source_time.transform("min")
    start = int(rng.choice(times[times.between(*times.quantile([0.2, 0.8]))])) - years * YEAR // 2
    return corpus[(began >= start) & (times < start + years * YEAR)].assign(began=began), start


def with_twins(rows: pd.DataFrame, mixed: pd.Series, rng: np.random.Generator) -> pd.DataFrame:
    """Gives each person a twin. A thread goes wholly to one half, unless it is `mixed`."""
    side = pd.Series(rng.random(len(mixed)) < 0.5, mixed.index)
    own: dict[tuple[int, str], bool] = {}

    def name(thread: int, actor: str) -> str:
        if mixed[thread]:
            return actor + TWIN * bool(own.setdefault((thread, actor), rng.random() < 0.5))
        return actor + TWIN * bool(side[thread])

    ends = {
        end: list(map(name, rows.thread, rows[end], strict=True)) for end in ("source", "target")
    }
    return pd.DataFrame(ends, index=rows.index)


def spliced(corpus: pd.DataFrame, seed: int, ramp: int) -> Case:
    """Six years, with up to one change of each kind, each spread over `ramp` seconds."""
    rng = np.random.default_rng(seed)
    links, start = stretch(corpus, 6, rng)
    yearly = pd.crosstab((links.source_time - start) // YEAR, links.list)
    busy = [name for name in yearly if yearly[name].loc[1:5].min() >= BUSY]
    changes = []
    for kind, name in zip(rng.permutation(KINDS), rng.permutation(busy), strict=False):
        time = start + int(rng.uniform(2.5, 3.5) * YEAR)
        rows = links[links.list == name]
        began = rows.groupby("thread").began.first()
        changed = began >= time + rng.random(len(began)) * ramp
        if kind in ("merge", "split"):
            links.update(with_twins(rows, changed == (kind == "merge"), rng))
        else:
            links = links.drop(rows.index[rows.thread.map(changed == (kind == "dissolve"))])
        rows = links[links.list == name]
        since = time - {"dissolve": YEAR, "form": 0}.get(kind, YEAR // 2)
        around = activity(rows[rows.source_time.between(since, since + YEAR)])
        replies = corpus.source_time[(corpus.list == name) & (corpus.source_time >= time)]
        deadline = time + ramp + YEAR
        changes.append(Spliced(kind, time, deadline, around, set(activity(rows)), list(replies)))
    return Case(links, start + 2 * YEAR, 4, changes)


def still(corpus: pd.DataFrame, seed: int) -> Case:
    """Four years, with each thread at a random time: real shape, and no true event."""
    rng = np.random.default_rng(seed)
    links, start = stretch(corpus, 4, rng)
    threads = links.thread.unique()
    starts = dict(zip(threads, start + rng.integers(0, 4 * YEAR, len(threads)), strict=True))
    shift = links.thread.map(starts) - links.began
    links[["source_time", "target_time"]] = links[["source_time", "target_time"]].add(shift, axis=0)
    return Case(links[links.source_time < start + 4 * YEAR], start + YEAR, 3, [])
