#!/usr/bin/env python3
"""Score `eddyline replay` on real mailing lists and on dated events, for docs/accuracy.md."""

import argparse
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mean, median
from typing import Any

import pandas as pd
from sklearn.metrics import adjusted_rand_score

import lists
from common import DATA, EDDYLINE, Row, measure, print_table
from lists import YEAR, Case, activity, sides
from scoring import KINDS, read_records
from streams import DAY, read_links

STEPS = ("1d", "1w")
QUARTER = YEAR // 4
RAMP = 180 * DAY
EARLY = 30 * DAY  # a documented date is often that of the announcement
DATED = (
    ("berlios", "1d", 365),
    ("berlios", "1w", 365),
    ("ffmpeg-libav", "1d", 365),
    ("ncaa-basketball", "1y", 1280),
    ("ncaa-basketball", "1w", 1280),
)


@dataclass(frozen=True)
class Replayer:
    binary: Path
    work: Path

    def alerts(self, links: pd.DataFrame, step: str) -> list[dict[str, Any]]:
        """The merges, splits, dissolves and forms."""
        fields = links.columns.intersection(["source", "source_time", "target", "target_time"])
        path = self.work / "links.csv"
        links.sort_values("source_time", kind="stable")[fields].to_csv(path, index=False)
        measure(self.binary, "replay", path, "--step", step, "--out", self.work / "out")
        return [event for event in self.records("events") if event["type"] in KINDS]

    def records(self, name: str) -> list[dict[str, Any]]:
        return read_records(self.work / "out" / f"{name}.jsonl")


@dataclass
class Tally:
    """The outcome of some cases. A delay is in replies on the list that changed."""

    spliced: Counter[str] = field(default_factory=Counter)
    found: Counter[str] = field(default_factory=Counter)
    delays: list[int] = field(default_factory=list)
    others: int = 0
    years: int = 0

    def add(self, case: Case, alerts: list[dict[str, Any]]) -> None:
        left = [event for event in alerts if event["time"] >= case.judged_from]
        for change in case.changes:
            self.spliced[change.kind] += 1
            if event := next(filter(change.fits, left), None):
                left.remove(event)
                self.found[change.kind] += 1
                self.delays.append(sum(time < event["time"] for time in change.replies))
        self.others += len(left)
        self.years += case.years

    def share(self, *kinds: str) -> str:
        found, spliced = (sum(counts[k] for k in kinds) for counts in (self.found, self.spliced))
        return f"{found / max(spliced, 1):.0%} of {spliced}"


def follow(corpus: pd.DataFrame, memberships: list[dict[str, Any]]) -> tuple[float, float, int]:
    """Agreement, switches and ids, judged at the end of each quarter on that quarter's replies."""
    ends = pd.concat([corpus.assign(actor=corpus[end]) for end in ("source", "target")])
    pending, placed, agreement, switches, ids = memberships[::-1], {}, [], [], set()
    last: dict[str, tuple[str, int]] = {}
    for quarter, rows in corpus.groupby(corpus.source_time // QUARTER):
        if len(rows) < 200:
            continue
        while pending and pending[-1]["time"] <= (quarter + 1) * QUARTER:
            change = pending.pop()
            placed[change["actor"]] = change["community"]
        year = ends[(ends.source_time // QUARTER).between(quarter - 3, quarter)]
        home = dict(year.groupby(["actor", "list"]).size().sort_values(kind="stable").index)
        actors = [*rows.source, *rows.target]
        now = {actor: (home[actor], placed[actor]) for actor in actors if placed.get(actor)}
        ids |= {id for id, size in Counter(placed.values()).items() if id and size >= 5}
        if rows.list.value_counts(normalize=True).iloc[0] < 0.8:
            labels = [str(now[actor][1]) if actor in now else f"alone {actor}" for actor in actors]
            agreement.append(adjusted_rand_score([*rows.list, *rows.list], labels))
        stayers = [a for a in actors if a in now and a in last and last[a][0] == now[a][0]]
        switches += [mean(last[a] != now[a] for a in stayers)] if stayers else []
        last = now
    return mean(agreement), mean(switches), len(ids)


def list_rows(replayer: Replayer, corpus: pd.DataFrame, seeds: range) -> Iterator[Row]:
    tallies = {(step, kind): Tally() for step in STEPS for kind in ("sharp", "gradual", "still")}
    for seed in seeds:
        cases = {
            "sharp": lists.spliced(corpus, seed, 0),
            "gradual": lists.spliced(corpus, seed, RAMP),
            "still": lists.still(corpus, seed),
        }
        for (step, kind), tally in tallies.items():
            tally.add(cases[kind], replayer.alerts(cases[kind].links, step))
    columns = []
    for step in STEPS:
        sharp, gradual, still = (tallies[step, kind] for kind in ("sharp", "gradual", "still"))
        replayer.alerts(corpus, step)
        agreement, switches, ids = follow(corpus, replayer.records("memberships"))
        columns.append(
            {
                "Sharp events found": sharp.share(*KINDS),
                **{f"`{kind}`": sharp.share(kind) for kind in KINDS},
                "Their median delay, in replies": f"{median(sharp.delays):.0f}",
                "Gradual events found": gradual.share(*KINDS),
                "Other alerts a year, on the sharp cases": f"{sharp.others / sharp.years:.2f}",
                "False alerts a year, threads shuffled": f"{still.others / still.years:.2f}",
                "Agreement": f"{agreement:.3f}",
                "Switches": f"{switches:.1%}",
                "Ids": str(ids),
            }
        )
    yield "", *(f"Step {step}" for step in STEPS)
    yield from ((name, *(column[name] for column in columns)) for name in columns[0])


def dated_rows(replayer: Replayer, data: Path) -> Iterator[Row]:
    """An event is found if one of its kind comes in time, and each has 40% of the other's links."""
    yield "Stream", "Step", "Found", "Median delay, days", "Other alerts"
    for name, step, days in DATED:
        links = read_links(data / f"{name}.csv.gz")
        left, delays = replayer.alerts(links, step), []
        truth = read_records(data / f"{name}.events.jsonl")
        for real in truth:
            since = real["time"] - YEAR * (real["type"] in ("merge", "dissolve"))
            weight = activity(links[links.source_time.between(since, since + YEAR)])
            for event in (event for event in left if event["type"] == real["type"]):
                said, known = (set().union(*sides(of)) for of in (event, real))
                both, *each = (sum(weight[a] for a in who) for who in (said & known, said, known))
                delay = event["time"] - real["time"]
                if -EARLY <= delay <= days * DAY and both > 0.4 * max(each):
                    delays.append(delay / DAY)
                    left.remove(event)
                    break
        typical = f"{median(delays):.0f}" if delays else "–"
        yield name, step, f"{len(delays)} of {len(truth)}", typical, len(left)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["lists", "dated"], help="print just this table")
    parser.add_argument("--binary", type=Path, default=EDDYLINE)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--corpus", type=Path, help="other lists than r-lists.csv.gz in --data")
    parser.add_argument("--first-seed", type=int, default=501)
    parser.add_argument("--seeds", type=int, default=50)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        replayer = Replayer(args.binary, Path(work))
        if args.only != "dated":
            corpus = read_links(args.corpus or args.data / "r-lists.csv.gz")
            seeds = range(args.first_seed, args.first_seed + args.seeds)
            print_table(list_rows(replayer, corpus, seeds))
        if args.only != "lists":
            print_table(dated_rows(replayer, args.data))


if __name__ == "__main__":
    main()
