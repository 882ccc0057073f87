#!/usr/bin/env python3
"""Time `eddyline replay`, the whole process, beside DF-Louvain and igraph's Leiden, on one core.

Prints a Markdown table. Linux only. The largest stream takes 2.6 GB of disk.
"""

import argparse
import multiprocessing
import os
import statistics
import tempfile
import time
from pathlib import Path

from common import EDDYLINE
from shapes import GROUPS, Shape, Streams, replay

WINDOW = 1_000_000
BATCH = 1_000
BATCHES = 7


def peer_rates(stream: Path, steps: int) -> tuple[float, float]:
    """Events a second for DF-Louvain, by its own timer, and for Leiden once a step."""
    # Imported here, in a child process, so that their memory does not count as replay's.
    import df_louvain
    import igraph
    import numpy as np
    import pandas as pd

    from streams import read_links

    links = read_links(stream)[["source", "target"]].to_numpy()
    pairs = np.sort(pd.factorize(links.ravel())[0].reshape(-1, 2), axis=1)
    pairs = pairs[pairs[:, 0] != pairs[:, 1]][: 2 * WINDOW]

    # DF-Louvain takes a simple graph. Each batch inserts 1,000 edges and deletes as many.
    edges = pairs[np.sort(np.unique(pairs, axis=0, return_index=True)[1])]
    held, batch = 2 * len(np.unique(pairs[:WINDOW], axis=0)), 2 * BATCH
    arcs = [arc for a, b in edges.tolist() for arc in ((a, b, 1.0), (b, a, 1.0))]
    options, actors = df_louvain.LouvainOptions(repeat=1), int(edges.max()) + 1
    state, timers = df_louvain.run_static_omp_cpp(arcs[:held], actors, options), []
    for start in range(0, BATCHES * batch, batch):
        end = start + held
        changes = arcs[start:end], arcs[start : start + batch], arcs[end : end + batch]
        totals = state.membership, state.vertexWeight, state.communityWeight
        state = df_louvain.run_dynamic_frontier_omp_cpp(*changes, *totals, actors, options)
        timers.append(state.time / 1000)

    began = time.process_time()
    igraph.Graph(edges=pairs[:WINDOW]).community_leiden("modularity")
    return BATCH / statistics.median(timers), len(links) / steps / (time.process_time() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=EDDYLINE)
    parser.add_argument("--work", type=Path, help="where to keep the generated streams")
    parser.add_argument("--runs", type=int, default=5, help="the median run counts")
    args = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

    with tempfile.TemporaryDirectory() as scratch:
        streams = Streams(args.binary, args.work or Path(scratch))
        sizes = {"a tenth": GROUPS // 10, "base": GROUPS, "ten times": GROUPS * 10}
        paths = {
            name: streams.planted(name.replace(" ", "-"), f"--groups {n} --steps 24 --change 0")
            for name, n in sizes.items()
        }
        with multiprocessing.Pool(1) as child:
            df_louvain, leiden = child.apply(peer_rates, (paths["base"], 24))

        print("| | Events | Events a second | ns each | Against DF-Louvain | Peak MiB |")
        print("|---|--:|--:|--:|--:|--:|")

        def row(name: str, events: str, rate: float, peak: str) -> None:
            cells = name, events, f"{rate:,.0f}", f"{1e9 / rate:,.0f}", f"{rate / df_louvain:.2f}×"
            print("|", " | ".join([*cells, peak]), "|", flush=True)

        row("DF-Louvain, base", "", df_louvain, "")
        row("Leiden once a step, base", "", leiden, "")
        for name, path in paths.items():
            shape, out = Shape(name, path.resolve), Path(scratch) / "out"
            runs = [replay(args.binary, shape, out) for _ in range(args.runs)]
            cost = sorted(runs, key=lambda run: run.ns_per_link)[len(runs) // 2]
            row(f"`replay`, {name}", f"{cost.links:,}", 1e9 / cost.ns_per_link, cost.peak_mib)


if __name__ == "__main__":
    main()
