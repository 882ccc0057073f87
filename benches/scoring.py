"""Scores what a tracker said against a stream's truth."""

import json
import math
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from statistics import mean
from typing import Any

from sklearn.metrics import adjusted_rand_score

from streams import Change, Stream, read_links

KINDS = ("merge", "split", "dissolve", "form")
WARM_UP = 20  # steps whose events are not judged
RECENT = 5  # an actor is judged if it appeared in this many latest steps with traffic


@dataclass(frozen=True)
class Said:
    """A tracker's events, and its (time, actor, community) changes, both in order of time."""

    events: list[Change]
    memberships: list[tuple[float, str, int | None]]


@dataclass(frozen=True)
class Score:
    planted: int
    false: int
    delays: dict[str, list[int]]

    @property
    def found(self) -> int:
        return sum(map(len, self.delays.values()))

    @property
    def f1(self) -> float:
        return 2 * self.found / (self.found + self.false + self.planted)


def read_records(path: Path) -> list[dict[str, Any]]:
    """An output file's records, with each `time` in Unix seconds."""
    lines = map(json.loads, path.read_text().splitlines())
    return [line | {"time": datetime.fromisoformat(line["time"]).timestamp()} for line in lines]


def read_output(out: Path, stream: Stream) -> Said:
    """What `eddyline replay` wrote."""

    def change(event: dict[str, Any]) -> Change:
        side = event["after" if event["type"] in ("merge", "form") else "before"]
        actors = frozenset(actor for part in side for actor in part["members"])
        step = math.ceil((event["time"] - stream.epoch) / stream.step) - 1
        return Change(event["type"], step, actors)

    events, memberships = (read_records(out / f"{of}.jsonl") for of in ("events", "memberships"))
    return Said(
        list(map(change, events)),
        [(line["time"], line["actor"], line["community"]) for line in memberships],
    )


def score(said: Said, stream: Stream, deadline: int = 15) -> Score:
    """An event is found if one of its kind, with half of the actors alike, comes in time."""
    unmatched = [event for event in said.events if event.kind in KINDS and event.step >= WARM_UP]
    delays = defaultdict(list)
    for real in stream.changes:
        for event in unmatched:
            alike = 2 * len(real.actors & event.actors) >= len(real.actors | event.actors)
            if event.kind == real.kind and 0 <= event.step - real.step <= deadline and alike:
                delays[real.kind].append(event.step - real.step)
                unmatched.remove(event)
                break
    return Score(len(stream.changes), len(unmatched), delays)


def agreement(said: Said, stream: Stream) -> float:
    """The mean adjusted Rand index against the known groups. An unplaced actor stands alone."""
    links = read_links(stream.path)
    steps = links.groupby(links.source_time // stream.step)
    active = [(step, {*rows.source, *rows.target}) for step, rows in steps]
    pending, found, indices = said.memberships[::-1], {}, []
    for at in range(RECENT, len(active)):
        while pending and pending[-1][0] <= (active[at][0] + 1) * stream.step:
            _, actor, found[actor] = pending.pop()
        actors = set().union(*(actors for _, actors in active[at - RECENT + 1 : at + 1]))
        truth = [stream.groups[actor] for actor in actors]
        labels = [f"alone {a}" if found.get(a) is None else str(found[a]) for a in actors]
        if len(truth) > 20 and len(set(truth)) > 1:
            indices.append(float(adjusted_rand_score(truth, labels)))
    return mean(indices)
