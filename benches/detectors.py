#!/usr/bin/env python3
"""Each detector of `eddyline analyze` beside its peer, on the same graph: time and result.

    benches/detectors.py [--data DIR] [--seed N] [ALGORITHM...]

Both sides run on one thread. The peer's time is the CPU time of its call. Ours is an upper bound on
the same: the detector's wall time, or the whole command's CPU time if that is less.
The exit status is 1 if a result is over 1% worse than the peer's or, for CPM, not the same.
"""

import argparse
import json
import random
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import igraph
import markov_clustering
import networkx
import numpy as np
import pandas as pd
import scipy.sparse

from common import DATA, EDDYLINE, measure

RUNS = 5
PATIENCE = 3.0  # Seconds after which a measurement is not repeated.

Cover = frozenset[frozenset[int]]
Call = Callable[[], object]


@dataclass(frozen=True)
class Case:
    name: str
    file: Path
    graph: igraph.Graph  # Its vertices are named "actor time", as in nodes.csv.
    algorithms: tuple[str, ...]


@dataclass(frozen=True)
class Run:
    seconds: float
    cover: Cover
    whole: float = 0.0


def as_cover(communities: object) -> Cover:
    if isinstance(communities, igraph.VertexDendrogram):
        communities = communities.as_clustering()
    assert isinstance(communities, list | igraph.VertexClustering)
    return frozenset(frozenset(members) for members in communities)


def peer(algorithm: str, graph: igraph.Graph) -> tuple[str, Call]:
    """The peer's name, and its call, with the graph already in its own form."""
    if algorithm == "cpm":
        simple = networkx.Graph(graph.get_edgelist())
        return "networkx", lambda: list(networkx.community.k_clique_communities(simple, 4))
    if algorithm == "markov":
        matrix = scipy.sparse.csr_matrix(graph.get_adjacency_sparse(), dtype=float)
        return "markov_clustering", lambda: markov_clustering.get_clusters(
            markov_clustering.run_mcl(matrix)
        )
    calls: dict[str, Call] = {
        "louvain": graph.community_multilevel,
        "leiden": lambda: graph.community_leiden("modularity"),
        "girvan-newman": graph.community_edge_betweenness,
        "walktrap": graph.community_walktrap,
        "infomap": graph.community_infomap,
    }
    return "igraph", calls[algorithm]


def run_peer(call: Call) -> Run:
    start = time.process_time()
    found = call()
    return Run(time.process_time() - start, as_cover(found))


def run_ours(algorithm: str, case: Case, out: Path) -> Run:
    command = [EDDYLINE, "analyze", case.file, "--step=1y", f"--algorithm={algorithm}"]
    with tempfile.TemporaryFile() as log:
        whole = measure(*command, "--out", out, stdout=log, env={"RAYON_NUM_THREADS": "1"}).seconds
        log.seek(0)
        printed = log.read().decode()
    summary = json.loads((out / "summary.json").read_text())
    assert summary["temporal_nodes"] == case.graph.vcount()
    assert summary["distinct_links"] == case.graph.ecount()
    nodes = pd.read_csv(out / "nodes.csv", dtype=str).dropna()
    index = {name: vertex for vertex, name in enumerate(case.graph.vs["name"])}
    vertices = (nodes.actor + " " + nodes.time).map(index)
    cover = as_cover([members for _, members in vertices.groupby(nodes.community)])
    return Run(min(float(re.findall(r"detection: (\S+)", printed)[0]), whole), cover, whole)


def repeat(run: Callable[[], Run]) -> list[Run]:
    runs = [run()]
    while len(runs) < RUNS and sum(run.seconds for run in runs) < PATIENCE:
        runs.append(run())
    return runs


def objective(algorithm: str, graph: igraph.Graph, cover: Cover) -> float:
    """Bits for Infomap, the number of communities for CPM, and otherwise modularity."""
    if algorithm == "cpm":
        return len(cover)
    labels = np.zeros(graph.vcount(), dtype=int)
    for label, members in enumerate(sorted(cover, key=min)):
        labels[list(members)] = label
    if algorithm != "infomap":
        return float(graph.modularity(labels.tolist()))

    def entropy(weights: np.ndarray) -> float:
        shares = weights[weights > 0] / (2 * graph.ecount())
        return float(-(shares * np.log2(shares)).sum())

    ends = labels[np.array(graph.get_edgelist())]
    volumes = np.bincount(ends.ravel(), minlength=len(cover))
    cuts = np.bincount(ends[ends[:, 0] != ends[:, 1]].ravel(), minlength=len(cover))
    index = entropy(cuts) - entropy(cuts.sum(keepdims=True))
    return index + entropy(cuts) + entropy(np.array(graph.degree())) - entropy(cuts + volumes)


def compare(algorithm: str, case: Case, out: Path) -> bool:
    """Prints one row, and returns whether the results agree."""
    name, call = peer(algorithm, case.graph)
    sides = repeat(lambda: run_ours(algorithm, case, out)), repeat(lambda: run_peer(call))
    ours, theirs = (min(run.seconds for run in runs) for runs in sides)
    score, goal = (
        statistics.median(objective(algorithm, case.graph, run.cover) for run in runs)
        for runs in sides
    )
    same = sides[0][0].cover == sides[1][0].cover
    close = score <= goal * 1.01 if algorithm == "infomap" else score >= goal * 0.99
    size = f"{case.name} ({case.graph.vcount():,}, {case.graph.ecount():,})"
    result = "the same" if same else f"{score:.4f} / {goal:.4f}"
    print(f"| {algorithm} | {size} | {name} | {ours:.3g} | {theirs:.3g} |", end=" ")
    print(f"{theirs / max(ours, 1e-4):.1f} | {result} |", flush=True)
    if (algorithm, case.name) == ("louvain", "aan-authors"):
        whole = min(run.whole for run in sides[0])
        print(
            f"| the whole command | {size} | {name}'s call | {whole:.3g} | {theirs:.3g} |", end=" "
        )
        print(f"{theirs / whole:.1f} | |")
    return same or (close and algorithm != "cpm")


def static(name: str, pairs: list[tuple[int, int]], folder: Path, *algorithms: str) -> Case:
    """A simple graph as links of one instant. Edges are in eddyline's order, which breaks ties."""
    edges = sorted({(min(pair), max(pair)) for pair in pairs if pair[0] != pair[1]})
    file = folder / f"{name}.csv"
    pd.DataFrame(edges, columns=["source", "target"]).assign(source_time=0).to_csv(
        file, index=False
    )
    graph = igraph.Graph.TupleList((f"{a} 0", f"{b} 0") for a, b in edges)
    return Case(name, file, graph, algorithms)


def citations(file: Path, *algorithms: str) -> Case:
    """The temporal graph of a file whose times are the starts of years."""
    rows = pd.read_csv(file)
    citing = rows.source + " " + rows.source_time.astype(str)
    cited = rows.target + " " + rows[["source_time", "target_time"]].min(axis=1).astype(str)
    links = sorted({(a, b) for a, b in zip(citing, cited, strict=True) if a != b})
    return Case(file.name.split(".")[0], file, igraph.Graph.TupleList(links), algorithms)


def planted(groups: int, size: int, degree: int) -> list[tuple[int, int]]:
    """Four links in five stay inside their group."""
    nodes = groups * size
    sources = [random.randrange(nodes) for _ in range(nodes * degree // 2)]
    return [
        (
            a,
            a - a % size + random.randrange(size)
            if random.random() < 0.8
            else random.randrange(nodes),
        )
        for a in sources
    ]


def cases(data: Path, folder: Path) -> Iterator[Case]:
    fast = ("louvain", "leiden", "infomap")
    yield static("planted-small", planted(8, 50, 6), folder, "girvan-newman", "walktrap", "markov")
    yield static("planted", planted(200, 25, 14), folder, *fast, "walktrap", "cpm", "markov")
    if not data.is_dir():
        print(f"skipped the real graphs: {data} is absent", file=sys.stderr)
        return

    def pairs(name: str, first_step: bool = False) -> list[tuple[int, int]]:
        rows = pd.read_csv(data / f"{name}.csv.gz")
        rows = rows[rows.source_time == rows.source_time.min()] if first_step else rows
        ends = pd.factorize(rows[["source", "target"]].to_numpy().ravel())[0]
        return [(a, b) for a, b in ends.reshape(-1, 2).tolist()]

    yield static("enron", pairs("enron"), folder, "girvan-newman", "cpm", "markov")
    yield static("as733", pairs("as733", first_step=True), folder, *fast, "walktrap", "cpm")
    yield static("dblp", pairs("dblp-vis-coauthors"), folder, *fast, "walktrap", "cpm")
    yield citations(data / "aan-authors.csv.gz", *fast)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("algorithms", nargs="*")
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    random.seed(args.seed)
    print("| detector | graph (nodes, edges) | peer | ours, s | peer, s | ratio | ours / peer |")
    print("|---|---|---|--:|--:|--:|---|")
    with tempfile.TemporaryDirectory() as folder:
        agreed = [
            compare(algorithm, case, Path(folder) / "out")
            for case in cases(args.data, Path(folder))
            for algorithm in case.algorithms
            if algorithm in (args.algorithms or case.algorithms)
        ]
    return 0 if all(agreed) else 1


if __name__ == "__main__":
    sys.exit(main())
