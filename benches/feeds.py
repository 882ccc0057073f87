#!/usr/bin/env python3
"""Times `feed mail` beside Python's mailbox, and `feed blogs` beside feedparser.

Usage: benches/feeds.py [--real DIR] [--megabytes N]

DIR may hold gzipped mboxes and a folder `feeds`, which are timed as well as generated files.
Times are CPU seconds, the best of three. eddyline's include starting the process, sorting, and
writing the records. The peers' cover parsing alone, and mailbox parses only the headers.
"""

import argparse
import gzip
import mailbox
import random
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from email.parser import BytesHeaderParser
from email.utils import formatdate, getaddresses, parsedate_tz
from functools import partial
from html import escape
from pathlib import Path

import feedparser

from common import EDDYLINE, measure

START = 1_600_000_000
REPEATS = 3
SENTENCE = "The patch fixes the build on one platform and breaks the tests on two others."


def mails(bare: bool) -> Iterator[str]:
    """A list's archive without end. A bare mail has four short headers and no text."""
    rng = random.Random(1)
    for number in range(1 << 40):
        author, when = f"person{rng.randrange(5000)}@example.org", START + 30 * number
        parents = [f"<m{max(0, number - rng.randrange(1, 500))}@example.org>" for _ in range(3)]
        head = (
            f"From {author} {time.asctime(time.gmtime(when))}\nFrom: A Person <{author}>\n"
            f"Date: {formatdate(when + rng.randrange(9000))}\n"
            f"Message-ID: <m{number}@example.org>\nIn-Reply-To: {parents[-1]}\n"
        )
        if bare:
            yield head + "\n"
            continue
        hop = f"Received: from a.example.org\n\tby b.example.org; {formatdate(when + 9000)}\n"
        yield (
            f"{head}{hop * 4}References: {' '.join(parents)}\nSubject: Re: the build\n"
            f"To: Dev <dev@example.org>\nCc: person{rng.randrange(5000)}@example.org\n"
            "List-Id: <dev.example.org>\nList-Post: <mailto:dev@example.org>\nPrecedence: list\n"
            "Content-Type: text/plain\n\n" + f"> {SENTENCE}\n" * rng.randrange(5, 80) + "\n"
        )


def write_mbox(path: Path, megabytes: int, bare: bool) -> Path:
    with path.open("w") as file:
        left, source = megabytes * 10**6, mails(bare)
        while left > 0:
            left -= file.write(next(source))
    return path


def write_blogroll(folder: Path, blogs: int = 200, posts: int = 20) -> list[Path]:
    rng = random.Random(1)

    def paragraph() -> str:
        url = f"https://blog{rng.randrange(2 * blogs)}.example/{rng.randrange(posts)}"
        return f'<p>{SENTENCE * 4} <a href="{url}">More</a>.</p>'

    paths = [folder / f"{blog}.xml" for blog in range(blogs)]
    for blog, path in enumerate(paths):
        home = f"https://blog{blog}.example"
        items = "".join(
            f"<item><title>Post {post}</title><link>{home}/{post}</link><guid>{home}/{post}</guid>"
            f"<pubDate>{formatdate(START + rng.randrange(10**7))}</pubDate><description>"
            f"{escape(''.join(paragraph() for _ in range(6)))}</description></item>"
            for post in range(posts)
        )
        path.write_text(f'<rss version="2.0"><channel><link>{home}</link>{items}</channel></rss>')
    return paths


def ours(kind: str, paths: list[Path]) -> tuple[float, float, int]:
    """CPU seconds, peak MiB, and the records written."""
    with tempfile.TemporaryFile() as lines:
        usage = measure(EDDYLINE, "feed", kind, *paths, "--stdout", "--log", "warn", stdout=lines)
        lines.seek(0)
        records = sum(1 for _ in lines)
    if records == 0:
        raise SystemExit(f"feed {kind} wrote no records")
    return usage.seconds, usage.peak_mib, records


def read_mail(paths: list[Path]) -> None:
    parser = BytesHeaderParser()
    for box in map(mailbox.mbox, paths):
        for key in box.iterkeys():
            mail = parser.parsebytes(box.get_bytes(key).partition(b"\n\n")[0])
            getaddresses([str(mail.get(field, "")) for field in ("From", "To", "Cc")])
            parsedate_tz(mail["Date"])


def read_blogs(paths: list[Path]) -> None:
    for path in paths:
        feedparser.parse(path.read_bytes())


def cpu_seconds(work: Callable[[], None]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def compare(name: str, kind: str, paths: list[Path]) -> None:
    peer, read = ("mailbox", read_mail) if kind == "mail" else ("feedparser", read_blogs)
    seconds, _, records = min(ours(kind, paths) for _ in range(REPEATS))
    theirs = min(cpu_seconds(partial(read, paths)) for _ in range(REPEATS))
    size = sum(path.stat().st_size for path in paths) / 1e6
    print(
        f"| {name} | {size:.1f} | {records:,} | {seconds:.3f} | {peer} | {theirs:.2f} "
        f"| {theirs / seconds:.0f}× |",
        flush=True,
    )


def main() -> None:
    options = argparse.ArgumentParser(usage=__doc__)
    options.add_argument("--real", type=Path)
    options.add_argument("--megabytes", type=int, default=1000, help="for the test of memory")
    args = options.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        mbox = folder / "mbox"
        # Memory comes first: a child's peak starts from the size of its parent.
        print("| mbox | MB | mails | CPU s | peak MiB |\n|---|--:|--:|--:|--:|")
        for label, bare in [("whole mails", False), ("bare headers", True)]:
            seconds, peak, records = ours("mail", [write_mbox(mbox, args.megabytes, bare)])
            print(f"| {label} | {args.megabytes:,} | {records:,} | {seconds:.1f} | {peak:.0f} |")
        print("\n| input | MB | records | eddyline s | peer | peer s | ratio |")
        print("|---|--:|--:|--:|---|--:|--:|")
        compare("generated list", "mail", [write_mbox(mbox, 50, bare=False)])
        compare("generated blogroll", "blogs", write_blogroll(folder))
        if args.real:
            for archive in sorted(args.real.glob("*.mbox.gz")):
                with gzip.open(archive) as packed, mbox.open("wb") as unpacked:
                    shutil.copyfileobj(packed, unpacked)
                compare(archive.stem, "mail", [mbox])
            # feedparser reads no JSON, and OPML would make eddyline fetch what it lists.
            feeds = [p for p in args.real.glob("feeds/*") if p.suffix not in (".json", ".opml")]
            compare(f"{len(feeds)} real feeds", "blogs", sorted(feeds))


if __name__ == "__main__":
    main()
