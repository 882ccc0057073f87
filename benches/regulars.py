#!/usr/bin/env python3
"""Score `also` and the watch list on real mailing lists, for docs/accuracy.md."""

import argparse
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

import pandas as pd

import lists
from common import DATA, EDDYLINE, Row, print_table
from lists import YEAR
from mail import RAMP, Replayer
from scoring import KINDS
from streams import DAY, read_links

FEWEST_REPLIES = (4, 10, 20)
SECOND_LIST = 0.25  # of a person's replies, which should be published
RIGHT = 0.1  # of a person's links, which bears out what is published
LEAD = 30 * DAY


def also_rows(replayer: Replayer, corpus: pd.DataFrame) -> Iterator[Row]:
    """Judged on each year's replies, at its end. A list's community has most of its links."""
    replayer.alerts(corpus, "1d")
    pending, counts = replayer.records("memberships")[::-1], Counter[Any]()
    said: dict[str, dict[str, Any]] = {}
    for year, rows in corpus.groupby(corpus.source_time // YEAR):
        while pending and pending[-1]["time"] <= (year + 1) * YEAR:
            change = pending.pop()
            said[change["actor"]] = change
        home = {actor: change["community"] for actor, change in said.items() if change["community"]}
        also = {actor: [of["community"] for of in said[actor].get("also", [])] for actor in home}
        ends = pd.concat([rows.assign(actor=rows[end]) for end in ("source", "target")])
        placed = ends.assign(home=ends.actor.map(home)).dropna(subset="home")
        community = placed.groupby("list").home.agg(lambda homes: homes.mode()[0])
        links = Counter(zip(ends.actor, ends.list.map(community), strict=True))
        totals = Counter(ends.actor)
        for actor, others in also.items():
            counts["published"] += len(others)
            counts["right"] += sum(links[actor, c] >= RIGHT * max(totals[actor], 1) for c in others)
        for actor, places in rows.list.map(community).groupby(rows.source):
            shares = places.value_counts(normalize=True)
            if actor not in home or len(shares) < 2:
                continue
            for other in shares.index[(shares >= SECOND_LIST) & (shares.index != home[actor])]:
                for fewest in (n for n in FEWEST_REPLIES if len(places) >= n):
                    counts["due", fewest] += 1
                    counts["found", fewest] += other in also[actor]
    yield "`also`", "Share", "Of"
    for n in FEWEST_REPLIES:
        share = counts["found", n] / counts["due", n]
        yield f"Found, of people with {n} replies or more", f"{share:.0%}", counts["due", n]
    yield "Right", f"{counts['right'] / counts['published']:.0%}", counts["published"]


def spells(lines: list[dict[str, Any]]) -> Iterator[tuple[str, set[int], float, float]]:
    """Each stay on the watch list that has ended: its type, its communities, and its times."""
    since: dict[tuple[str, tuple[int, ...]], float] = {}
    for line in lines:
        now = {(entry["type"], tuple(entry["communities"])) for entry in line["watch"]}
        for kind, communities in since.keys() - now:
            yield kind, set(communities), since.pop((kind, communities)), line["time"]
        since |= dict.fromkeys(now - since.keys(), line["time"])


def is_about(event: dict[str, Any], kind: str, communities: set[int]) -> bool:
    named = {part["community"] for part in event["before"] or event["after"]}
    return bool(event["type"] == kind and communities == named)


def watch_rows(replayer: Replayer, corpus: pd.DataFrame, seeds: range) -> Iterator[Row]:
    """An entry comes to nothing if no such event follows within a year of its leaving the list."""
    leads: dict[str, list[float]] = {kind: [] for kind in KINDS}
    entries, vain, years = Counter[str](), Counter[str](), 0
    for seed in seeds:
        case = lists.spliced(corpus, seed, RAMP)
        events = replayer.alerts(case.links, "1d")
        stays = list(spells(replayer.records("watch")))
        for change in case.changes:
            if event := next(filter(change.fits, events), None):
                own = [s for s in stays if is_about(event, *s[:2]) and s[3] > change.time]
                starts = [start for _, _, start, _ in own if start <= event["time"]]
                leads[change.kind].append(event["time"] - min(starts, default=event["time"]))
        years += case.years
        for kind, communities, start, end in (s for s in stays if s[2] >= case.judged_from):
            soon = (event for event in events if start <= event["time"] <= end + YEAR)
            entries[kind] += 1
            vain[kind] += not any(is_about(event, kind, communities) for event in soon)
    columns = "Events", "First on it 30 days before", "Median lead, days", "Entries", "In vain"
    yield "Watch list", *columns
    rows = [(f"`{kind}`", leads[kind], entries[kind], vain[kind]) for kind in leads]
    rows += [("All", sum(leads.values(), []), entries.total(), vain.total())]
    for name, days, listed, lost in (row for row in rows if row[1]):
        early = sum(lead >= LEAD for lead in days) / len(days)
        yield name, len(days), f"{early:.0%}", f"{median(days) / DAY:.0f}", listed, lost
    yield "In vain, a year", "", "", "", "", f"{vain.total() / years:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["also", "watch"], help="print just this table")
    parser.add_argument("--binary", type=Path, default=EDDYLINE)
    parser.add_argument("--corpus", type=Path, default=DATA / "r-lists.csv.gz")
    parser.add_argument("--first-seed", type=int, default=501)
    parser.add_argument("--seeds", type=int, default=50)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        replayer, corpus = Replayer(args.binary, Path(work)), read_links(args.corpus)
        if args.only != "watch":
            print_table(also_rows(replayer, corpus))
        if args.only != "also":
            seeds = range(args.first_seed, args.first_seed + args.seeds)
            print_table(watch_rows(replayer, corpus, seeds))


if __name__ == "__main__":
    main()
