"""Where things are, and how the benchmarks measure a command."""

import os
import subprocess
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO

ROOT = Path(__file__).resolve().parent.parent
EDDYLINE = ROOT / "target/release/eddyline"
DATA = ROOT.parent / "shared/data"

Row = Iterable[object]


@dataclass(frozen=True)
class Usage:
    """The CPU time, user and system, and the peak memory of a whole process."""

    seconds: float
    peak_mib: float  # A child starts with its parent's peak.


def measure(
    *words: object,
    stdout: IO[bytes] | int = subprocess.DEVNULL,
    env: Mapping[str, str] | None = None,
) -> Usage:
    """Runs a command with `env` added to its variables. If it fails, so does the benchmark."""
    command = [str(word) for word in words]
    variables = {**os.environ, **(env or {})}
    with subprocess.Popen(command, stdout=stdout, stderr=subprocess.PIPE, env=variables) as process:
        assert process.stderr
        complaint = process.stderr.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{' '.join(command)} failed: {complaint}")
    return Usage(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def print_table(rows: Iterable[Row]) -> None:
    """Prints Markdown, a row at a time. The first row is the header."""
    for at, row in enumerate(rows):
        cells = list(map(str, row))
        print("|", " | ".join(cells), "|", flush=True)
        if at == 0:
            print("|---" + "|--:" * (len(cells) - 1) + "|")
    print()
