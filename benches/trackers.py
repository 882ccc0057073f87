#!/usr/bin/env python3
"""The tables behind `eddyline compare`.

    benches/trackers.py [--data DIR] [speed] [survey] [planted]

speed    the whole command beside a detector from igraph or networkx and Greene's matching in Python
survey   our figures for the AS data, to set beside the survey's Tables III to VI
planted  the six trackers and eddyline's engine, scored on planted streams

The exit status is 1 if the Python matching, given our communities, finds other matches than ours.
"""

import argparse
import json
import random
import statistics
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import igraph
import networkx
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture

from common import DATA, EDDYLINE, measure

SURVEYED = ("greene", "takaffoli", "brodka", "tajeuna")
THETA, DEATH, MIN_SIZE = 0.1, 3, 3  # Greene's defaults.
SEEDS = (101, 102, 103)

Snapshots = list[list[frozenset[str]]]
Summary = dict[str, Any]


def compare(out: Path, *words: object) -> tuple[float, Summary]:
    seconds = measure(EDDYLINE, "compare", *words, "--out", out).seconds
    return seconds, json.loads((out / "summary.json").read_text())


def print_table(header: str, rows: Iterable[Iterable[object]]) -> None:
    print(f"\n| {header} |\n|" + "---|" * (header.count("|") + 1))
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def written_snapshots(out: Path) -> Snapshots:
    files = sorted((out / "steps").glob("*.comm"))
    return [[frozenset(line.split()) for line in f.read_text().splitlines()] for f in files]


def peer_snapshots(file: Path, detector: str) -> Snapshots:
    """In both data sets, each distinct time is one snapshot."""
    random.seed(1)
    links = pd.read_csv(file, dtype={"source": str, "target": str})
    snapshots = []
    for _, rows in links[links.source != links.target].groupby("source_time"):
        pairs = list(zip(rows.source, rows.target, strict=True))
        if detector == "cpm":
            found = networkx.community.k_clique_communities(networkx.Graph(pairs), 4)
        else:
            graph = igraph.Graph.TupleList(pairs).simplify()
            names = graph.vs["name"]
            found = ([names[v] for v in members] for members in graph.community_infomap(trials=1))
        snapshots.append([frozenset(members) for members in found])
    return snapshots


def jaccards(snapshots: Snapshots, reach: int) -> Iterator[tuple[int, tuple[int, int], float]]:
    """(step, earlier community, score) for each overlap within `reach` steps, in order of step."""
    homes: list[dict[str, list[int]]] = []
    for step, communities in enumerate(snapshots):
        homes.append(defaultdict(list))
        for line, members in enumerate(communities):
            if len(members) < MIN_SIZE:
                continue
            for earlier in range(max(0, step - reach), step):
                shared = Counter(i for actor in members for i in homes[earlier].get(actor, ()))
                for i, x in shared.items():
                    yield step, (earlier, i), x / (len(members) + len(snapshots[earlier][i]) - x)
            for actor in members:
                homes[step][actor].append(line)


def greene_matches(snapshots: Snapshots) -> int:
    replaced_at: dict[tuple[int, int], int] = {}
    return sum(
        score > THETA and replaced_at.setdefault(front, step) == step
        for step, front, score in jaccards(snapshots, DEATH)
    )


def speed(data: Path, out: Path) -> None:
    def row(name: str, step: str, detector: str) -> list[object]:
        file = data / f"{name}.csv.gz"
        source = (file, "--step", step, "--detector", detector)
        start = time.perf_counter()
        six, _ = compare(out, *source)
        wall = time.perf_counter() - start
        one, summary = compare(out, *source, "--tracker=greene", f"--threshold={THETA}")
        if summary["trackers"]["greene"]["matches"] != greene_matches(written_snapshots(out)):
            sys.exit(f"{name}, {detector}: Greene's matches differ")
        start = time.process_time()
        greene_matches(peer_snapshots(file, detector))
        peer = time.process_time() - start
        return [name, detector, *(f"{s:.2f}" for s in (wall, six, one, peer)), f"{peer / one:.1f}"]

    cases = [("as733", "1d"), ("dblp-vis-coauthors", "1y")]
    print_table(
        "data | detector | all six, wall s | all six, CPU s | Greene alone, CPU s "
        "| peer, CPU s | peer / Greene alone",
        (row(*case, detector) for case in cases for detector in ("cpm", "infomap")),
    )


def survey(data: Path, out: Path) -> None:
    whole, last = data / "as733.csv.gz", out / "last-20.csv"
    links = pd.read_csv(whole)
    links[links.source_time.isin(links.source_time.unique()[-20:])].to_csv(last, index=False)
    for file, detector in ((whole, "cpm"), (last, "infomap")):
        source = (file, "--step=1d", "--detector", detector, "--tracker", ",".join(SURVEYED))
        _, gaussian = compare(out, *source)
        _, gamma = compare(out, *source, "--threshold=gamma")
        facts = "snapshots actors communities communities_per_snapshot mean_size common_origins"
        print(f"\n{detector}:", ", ".join(f"{key} {gaussian[key]:.5g}" for key in facts.split()))

        scores = [[score] for _, _, score in jaccards(written_snapshots(out), sys.maxsize)]
        cut = KMeans(2, random_state=1).fit(scores).cluster_centers_.mean()
        fit = GaussianMixture(2, tol=1e-8, max_iter=500, random_state=1).fit(scores)
        ours = [curve["mean"] for curve in gaussian["fits"]["jaccard"]["mixture"]["curves"]]
        print(f"Jaccard: 2-means cuts at {cut:.2f}. The Gaussians' means are", end=" ")
        print("{:.2f} and {:.2f}; scikit-learn's,".format(*ours), end=" ")
        print("{:.2f} and {:.2f}.".format(*sorted(fit.means_.ravel())))

        rows = []
        for name in SURVEYED:
            both = [summary["trackers"][name] for summary in (gaussian, gamma)]
            thresholds = [" / ".join(f"{x:.2f}" for x in one["thresholds"]) for one in both]
            quality = [f"{both[0]['on_common_origins'][key]:.3f}" for key in ("apcc", "apnp")]
            rows.append([name, *thresholds, both[0]["quantity"], *quality])
        print_table("tracker | Gaussian | Gamma | quantity | APCC | APNP", rows)


def planted(_data: Path, out: Path) -> None:
    settings = [(step, x) for step in ("1d", "5d") for x in ("gaussian", "published")]
    scores: dict[str, dict[tuple[str, str], list[Summary]]] = defaultdict(lambda: defaultdict(list))
    for seed in SEEDS:
        measure(EDDYLINE, "synth", "planted", "--seed", seed, "--out", out)
        for step, threshold in settings:
            source = (out / "events.jsonl", "--truth", out / "truth.json")
            _, summary = compare(out, *source, "--step", step, "--threshold", threshold)
            for name, tracker in summary["trackers"].items():
                scores[name][step, threshold].append(tracker["score"])
            scores["eddyline"][step, threshold].append(summary["engine_score"])

    def cell(runs: list[Summary]) -> str:
        f1, false = (statistics.mean(run[key] for run in runs) for key in ("f1", "false"))
        return f"{f1:.2f} ({false:,.0f})"

    print_table(
        " | ".join(["F1 (false alerts)", *(f"{step}, {x}" for step, x in settings)]),
        ([name, *map(cell, runs.values())] for name, runs in scores.items()),
    )


def main() -> None:
    tables = {table.__name__: table for table in (speed, survey, planted)}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("tables", nargs="*", default=list(tables))
    args = parser.parse_args()
    if unknown := set(args.tables) - set(tables):
        parser.error(f"no such table: {', '.join(sorted(unknown))}")
    for name in args.tables:
        with tempfile.TemporaryDirectory() as out:
            tables[name](args.data, Path(out))


if __name__ == "__main__":
    main()
