#!/usr/bin/env python3
"""Time `eddyline replay` on streams of many shapes, per link, against a plain planted stream.

Prints a Markdown table, and fails if a shape costs over three times the base. Linux only: each
replay is pinned to one core. The streams take about 3 GB, and are kept if --work is given.
"""

import argparse
import gzip
import json
import os
import random
import resource
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from common import DATA, EDDYLINE, measure

CLIFF = 3.0
START = 1_700_006_400
DAY = 86_400
GROUPS = 2_400
BASE_FLAGS = ("--step", "1d", "--tick", "10m")
REAL_STEPS = {
    "aan-authors": "1y",
    "as733": "1d",
    "blogs2004": "6h",
    "dblp-vis-coauthors": "1y",
    "email-eu-core": "1w",
    "enron": "1w",
    "greene/mergesplit/links": "1d",
    "highschool2013": "1h",
    "r-devel": "30d",
    "r-sigs": "30d",
    "workplace2015": "1d",
}

Record = dict[str, Any]


@dataclass(frozen=True)
class Shape:
    name: str
    make: Callable[[], Path]
    flags: tuple[str, ...] = BASE_FLAGS


@dataclass(frozen=True)
class Cost:
    links: int
    ns_per_link: float
    peak_mib: str


@dataclass(frozen=True)
class Streams:
    """Makes each stream once, in `work`."""

    binary: Path
    work: Path

    def planted(self, name: str, flags: str) -> Path:
        path = self.work / name / "events.jsonl"
        if not path.exists():
            measure(self.binary, "synth", "planted", "--out", path.parent, *flags.split())
        return path

    def base(self) -> Path:
        return self.planted("base", f"--groups {GROUPS} --steps 24 --change 0")

    def written(self, name: str, lines: Iterable[str]) -> Path:
        path = self.work / name
        if not path.exists():
            partial = self.work / "partial"
            with gzip.open(partial, "wt", 6) if path.suffix == ".gz" else partial.open("w") as out:
                out.writelines(lines)
            partial.rename(path)
        return path

    def of(self, name: str, records: Iterable[Record]) -> Path:
        encode = json.JSONEncoder(separators=(",", ":")).encode
        return self.written(f"{name}.jsonl", (encode(record) + "\n" for record in records))


def read(path: Path) -> Iterator[Record]:
    with path.open() as lines:
        yield from map(json.loads, lines)


def spread(pairs: Iterable[tuple[str, str]], count: int, days: int) -> Iterator[Record]:
    """Links at an even pace."""
    for n, (source, target) in enumerate(pairs):
        yield {"source": source, "source_time": START + n * days * DAY // count, "target": target}


def hub() -> Iterator[Record]:
    """A million new actors in each window of 8 days, who all write to one."""
    return spread(((f"a{n}", "hub") for n in range(3_000_000)), 3_000_000, 24)


def triangles() -> Iterator[Record]:
    """A million groups of three, all in one window."""
    pairs = ((f"a{n}", f"a{n - n % 3 + (n + 1) % 3}") for n in range(3_000_000))
    return spread(pairs, 3_000_000, 8)


def rewritten(path: Path, keys: Iterable[str], change: Callable[[Any], str]) -> Iterator[Record]:
    for record in read(path):
        yield record | {key: change(record[key]) for key in keys}


def address(name: str) -> str:
    return f"firstname.lastname.{name}@department.some-university.example.org"


def rfc3339(time: int) -> str:
    return datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def items(path: Path) -> Iterator[Record]:
    """Each link becomes a mail that answers its target's latest mail."""
    latest: dict[str, str] = {}
    for n, link in enumerate(read(path)):
        cites = [latest[link["target"]]] if link["target"] in latest else []
        latest[link["source"]] = mail = f"<{n}.{link['source']}@example.org>"
        yield {"id": mail, **{key: link[key] for key in ("source", "source_time")}, "cites": cites}


def table(path: Path) -> Iterator[str]:
    yield "source,source_time,target,target_time\n"
    for link in read(path):
        yield "{source},{source_time},{target},{target_time}\n".format_map(link)


def dealt(path: Path, feeds: int) -> Iterator[Record]:
    """Deals the links of one small, dense stream out to many feeds."""
    rng = random.Random(1)
    return ({"feed": f"feed-{rng.randrange(feeds)}"} | link for link in read(path))


def shapes(streams: Streams, data: Path) -> Iterator[Shape]:
    base, planted, of = streams.base, streams.planted, streams.of
    names, times = ("source", "target"), ("source_time", "target_time")
    changing = f"--groups {GROUPS} --steps 60 --change 0.015"
    giant = "--groups 1 --sizes 86000 86000 --steps 24 --change 0"
    dense = "--groups 3 --sizes 28 28 --rate 1500 --steps 24 --change 0"
    yield Shape("base", base)
    yield Shape("events in progress", lambda: planted("changing", changing))
    yield Shape("default tick", base, BASE_FLAGS[:2])
    yield Shape("one hub, a million neighbours", lambda: of("hub", hub()))
    yield Shape("one giant community", lambda: planted("giant", giant))
    yield Shape("a million tiny communities", lambda: of("tiny", triangles()))
    yield Shape("long e-mail addresses", lambda: of("long", rewritten(base(), names, address)))
    yield Shape("RFC 3339 times", lambda: of("rfc3339", rewritten(base(), times, rfc3339)))
    yield Shape("item form", lambda: of("items", items(base())))
    yield Shape("gzipped CSV", lambda: streams.written("base.csv.gz", table(base())))
    yield Shape("1,000 small feeds", lambda: of("feeds", dealt(planted("dense", dense), 1_000)))
    for name, step in REAL_STEPS.items():
        path = data / f"{name}.csv.gz"
        if path.exists():
            yield Shape(f"{name.split('/')[0]}, step {step}", path.resolve, ("--step", step))
        else:
            print(f"skipped: {path} is absent", file=sys.stderr)


def replay(binary: Path, shape: Shape, out: Path) -> Cost:
    """The CPU time, user and system, and the peak memory of the whole process."""
    usage = measure(binary, "replay", shape.make(), *shape.flags, "--out", out)
    summary = json.loads((out / "summary.json").read_text())
    if summary["rejected"]:
        sys.exit(f"{shape.name}: {summary['rejected']} records were rejected")
    # A child starts with its parent's peak, which hides any lower peak of its own.
    hidden = usage.peak_mib <= resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    peak = f"{'under ' if hidden else ''}{usage.peak_mib:,.0f}"
    return Cost(summary["links"], usage.seconds * 1e9 / summary["links"], peak)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=EDDYLINE)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--work", type=Path, help="where to keep the generated streams")
    parser.add_argument("--runs", type=int, default=3, help="the fastest run counts")
    parser.add_argument("--only", default="", help="besides the base, shapes with this in the name")
    args = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

    print("| Shape | Links | ns per link | Against the base | Peak MiB |\n|---|--:|--:|--:|--:|")
    costs: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as scratch:
        work = args.work or Path(scratch)
        work.mkdir(parents=True, exist_ok=True)
        for shape in shapes(Streams(args.binary, work), args.data):
            if costs and args.only not in shape.name:
                continue
            runs = [replay(args.binary, shape, Path(scratch) / "out") for _ in range(args.runs)]
            cost = min(runs, key=lambda run: run.ns_per_link)
            costs[shape.name] = cost.ns_per_link
            print(
                f"| {shape.name} | {cost.links:,} | {cost.ns_per_link:,.0f} "
                f"| {cost.ns_per_link / costs['base']:.2f}× | {cost.peak_mib} |",
                flush=True,
            )
    if cliffs := [name for name, cost in costs.items() if cost > CLIFF * costs["base"]]:
        sys.exit(f"over {CLIFF:g} times the base: {'; '.join(cliffs)}")


if __name__ == "__main__":
    main()
