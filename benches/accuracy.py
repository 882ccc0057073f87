#!/usr/bin/env python3
"""Score `eddyline replay` beside a do-it-yourself tracker, for docs/accuracy.md."""

import argparse
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median

import peer
import streams
from common import DATA, EDDYLINE, Row, print_table
from scoring import KINDS, Said, Score, agreement, read_output, score
from streams import Stream

PLANTED = {
    "base": "",
    "messages": "--messages",
    "many": "--groups 300 --steps 80",
    "noisy": "--inside 0.6",
    "sparse": "--rate 0.5",
    "sizes 10 to 150, rate 0.5": "--sizes 10 150 --rate 0.5",
    "sizes 10 to 150, rate 6": "--sizes 10 150 --rate 6 --groups 20",
}
QUIET = {"quiet": "--change 0", "quiet, 2% turnover": "--change 0 --turnover 0.02"}
GROUPED = {"highschool2013": 3_600, "workplace2015": 7_200, "r-sigs": 7_776_000}
SHUFFLED = ("email-eu-core", "enron", "r-devel")


@dataclass(frozen=True)
class Bench:
    binary: Path
    data: Path
    work: Path
    seeds: range
    peers: bool

    def ours(self, stream: Stream, sensitivity: float = 1) -> Said:
        out = self.work / "out"
        flags = ["--step", f"{stream.step}s", "--sensitivity", str(sensitivity), "--out", str(out)]
        command = [str(self.binary), "replay", str(stream.path), *flags]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return read_output(out, stream)

    def trackers(self, stream: Stream) -> list[Said]:
        """What eddyline says and, if they are wanted, the plain peer and the tuned peer."""
        tunings = (False, True) if self.peers else ()
        return [self.ours(stream), *(peer.track(stream, tuned) for tuned in tunings)]

    def scores(self, cases: Iterable[Stream], deadline: int = 15) -> list[list[Score]]:
        """For each tracker: the score on each stream."""
        rows = [[score(said, case, deadline) for said in self.trackers(case)] for case in cases]
        return [list(column) for column in zip(*rows, strict=True)]

    def planted(self, flags: str) -> Iterator[Stream]:
        for seed in self.seeds:
            yield streams.planted(self.binary, self.work / "in", f"{flags} --seed {seed}")

    def shuffled(self, name: str) -> Iterator[Stream]:
        for seed in self.seeds:
            yield streams.shuffled(self.data / f"{name}.csv.gz", self.work / "in.csv", seed)


def f1(scores: list[Score]) -> str:
    return f"{mean(score.f1 for score in scores):.3f}"


def false(scores: list[Score]) -> str:
    return f"{mean(score.false for score in scores):.1f}"


def delays(scores: list[Score], kinds: Iterable[str] = KINDS) -> str:
    pooled = ([delay for score in scores for delay in score.delays[kind]] for kind in kinds)
    return " / ".join(f"{median(steps):g}" if steps else "–" for steps in pooled)


def planted_rows(bench: Bench) -> Iterator[Row]:
    yield "Stream", "F1", "Delay", "Peer F1, plain", "Peer F1, tuned", "Peer delay, tuned"
    for name, flags in PLANTED.items():
        ours, *peers = bench.scores(bench.planted(flags))
        yield name, f1(ours), delays(ours), *map(f1, peers), *map(delays, peers[1:])


def traffic_rows(bench: Bench) -> Iterator[Row]:
    yield "Links for each actor and step", "F1", "Delay"
    for before, after in ((5, 0.5), (0.5, 5), (1.5, 0.15), (0.15, 1.5)):
        whole = bench.planted(f"--rate {max(before, after)}")
        cases = (streams.thinned(case, bench.work / "in.csv", after < before) for case in whole)
        scores = [score(bench.ours(case), case) for case in cases]
        yield f"{before}, then {after}", f1(scores), delays(scores)


def calm_rows(bench: Bench) -> Iterator[Row]:
    yield "Stream", "False alerts", "Peer, plain", "Peer, tuned"
    for name, flags in QUIET.items():
        yield name, *map(false, bench.scores(bench.planted(flags)))
    for name in SHUFFLED:
        yield f"{name}, shuffled", *map(false, bench.scores(bench.shuffled(name)))


def group_rows(bench: Bench) -> Iterator[Row]:
    yield "Stream", "ARI", "Peer, plain", "Peer, tuned"
    for name, step in GROUPED.items():
        stream = streams.real(bench.data, name, step)
        yield name, *(f"{agreement(said, stream):.3f}" for said in bench.trackers(stream))


def spliced_rows(bench: Bench) -> Iterator[Row]:
    yield "Stream", "Found", "Unmatched", "Delay", "Peer found, plain", "Peer found, tuned"
    for name, step in GROUPED.items():
        source = streams.real(bench.data, name, step)
        cases = (
            streams.spliced(source, bench.work / "in.csv", seed, rewire)
            for seed in bench.seeds
            for rewire in (False, True)
        )
        columns = bench.scores(cases, deadline=10)
        found = [f"{sum(s.found for s in c)} of {sum(s.planted for s in c)}" for c in columns]
        unmatched = sum(score.false for score in columns[0])
        yield name, found[0], unmatched, delays(columns[0], KINDS[:3]), *found[1:]


def curve_rows(bench: Bench) -> Iterator[Row]:
    yield "Sensitivity", "F1, sparse", "Delay, sparse", "False, quiet sparse", "False, shuffled"
    for sensitivity in (0.25, 0.5, 1, 2, 4, 10):
        sparse, quiet, shuffled = (
            [score(bench.ours(case, sensitivity), case) for case in cases]
            for cases in (
                bench.planted(PLANTED["sparse"]),
                bench.planted("--rate 0.5 --change 0"),
                (case for name in SHUFFLED for case in bench.shuffled(name)),
            )
        )
        yield sensitivity, f1(sparse), delays(sparse), false(quiet), false(shuffled)


TABLES = {
    "planted": planted_rows,
    "traffic": traffic_rows,
    "calm": calm_rows,
    "groups": group_rows,
    "spliced": spliced_rows,
    "curve": curve_rows,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=TABLES, help="print just this table")
    parser.add_argument("--binary", type=Path, default=EDDYLINE)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--first-seed", type=int, default=501)
    parser.add_argument("--no-peers", action="store_true", help="they take most of the time")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        seeds = range(args.first_seed, args.first_seed + 5)
        bench = Bench(args.binary, args.data, Path(work), seeds, not args.no_peers)
        for name in [args.only] if args.only else TABLES:
            print_table(TABLES[name](bench))


if __name__ == "__main__":
    main()
