"""Streams for the accuracy and speed benchmarks: planted, shuffled and spliced."""

import json
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

EPOCH = 1_700_006_400  # a UTC midnight
DAY = 86_400
SHUFFLED_STEPS = 80


@dataclass(frozen=True)
class Change:
    """An event, planted or reported: its kind, its step and everyone in it."""

    kind: str
    step: int
    actors: frozenset[str]


@dataclass(frozen=True)
class Stream:
    path: Path
    step: int = DAY
    epoch: int = EPOCH
    changes: list[Change] = field(default_factory=list)
    groups: dict[str, str] = field(default_factory=dict)


def read_links(path: Path) -> pd.DataFrame:
    names = {"source": str, "target": str}
    if path.suffix == ".jsonl":
        return pd.read_json(path, lines=True, convert_dates=False, dtype=names)
    return pd.read_csv(path, dtype=names)


def planted(binary: Path, out: Path, flags: str) -> Stream:
    command = [str(binary), "synth", "planted", "--out", str(out), *flags.split()]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    truth = json.loads((out / "truth.json").read_text())

    def everyone(groups: Iterable[list[int]]) -> frozenset[str]:
        return frozenset(f"a{actor}" for group in groups for actor in group)

    changes = [
        Change(event["type"], event["step"], everyone(event["before"] + event["after"]))
        for event in truth["events"]
    ]
    return Stream(out / "events.jsonl", epoch=truth["epoch"], changes=changes)


def thinned(source: Stream, out: Path, falls: bool) -> Stream:
    """Keeps one link in ten from step 40 on or, unless traffic `falls`, until then."""
    links = read_links(source.path)
    is_late = links.source_time >= source.epoch + 40 * source.step
    links[(is_late != falls) | (links.index % 10 == 0)].to_csv(out, index=False)
    return replace(source, path=out)


def real(data: Path, name: str, step: int) -> Stream:
    table = pd.read_csv(data / f"{name}.groups.csv", dtype=str)
    groups = dict(zip(table.node, table.group, strict=True))
    return Stream(data / f"{name}.csv.gz", step, groups=groups)


def shuffled(path: Path, out: Path, seed: int) -> Stream:
    """A real stream's links at random times: its shape, and no true event."""
    links = read_links(path)[["source", "target"]]
    times = EPOCH + np.random.default_rng(seed).integers(0, SHUFFLED_STEPS * DAY, len(links))
    links.assign(source_time=times).sort_values("source_time").to_csv(out, index=False)
    return Stream(out)


def spliced(source: Stream, out: Path, seed: int, rewire: bool) -> Stream:
    """A shuffled stream in which four known groups merge (step 30), split (45) and dissolve (60).

    The links that a split or dissolve ends are dropped or, with `rewire`, sent elsewhere.
    """
    rng = np.random.default_rng(seed)
    links = read_links(shuffled(source.path, out, seed).path)
    step = (links.source_time - EPOCH) // DAY
    members = pd.Series(list(source.groups)).groupby(list(source.groups.values())).agg(list)
    large = [group for group in members if len(group) >= 18]
    first, second, parting, ending = (large[at] for at in rng.permutation(len(large))[:4])
    ends = pd.concat([links.source, links.target])
    dropped = pd.Series(False, index=links.index)

    def inside(actors: list[str]) -> pd.Series:
        return links.source.isin(actors) & links.target.isin(actors)

    def redirect(rows: pd.Series, actors: list[str]) -> None:
        links.loc[rows, "target"] = rng.choice(ends[ends.isin(actors)].to_numpy(), rows.sum())

    redirect((inside(first) | inside(second)) & (step >= 30), first + second)
    order = [parting[at] for at in rng.permutation(len(parting))]
    halves = order[::2], order[1::2]
    across = inside(parting) & ~inside(halves[0]) & ~inside(halves[1]) & (step >= 45)
    if rewire:
        for half in halves:
            redirect(across & links.source.isin(half), half)
        redirect(inside(ending) & (step >= 60), list(source.groups))
    else:
        dropped = across | (links.source.isin(ending) | links.target.isin(ending)) & (step >= 60)
    links[~dropped].to_csv(out, index=False)
    events = [("merge", 30, first + second), ("split", 45, parting), ("dissolve", 60, ending)]
    return Stream(out, changes=[Change(kind, at, frozenset(who)) for kind, at, who in events])
