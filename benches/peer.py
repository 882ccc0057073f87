"""What a careful user would build instead: igraph's Leiden on a window, then Greene's matching."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator

import igraph
import numpy as np
import numpy.typing as npt

from scoring import Said
from streams import Change, Stream, read_links

WINDOW = 10  # steps with traffic
MIN_SIZE = 5
JACCARD = 0.3
MISSES = 3

Group = frozenset[str]


def estimate_resolution(edges: npt.NDArray[np.int64], label: npt.NDArray[np.int64]) -> float:
    """Newman's 2016 estimate."""
    inside = 2 * int(np.sum(label[edges[:, 0]] == label[edges[:, 1]]))
    expected = float(np.sum(np.bincount(label[edges.ravel()]) ** 2.0)) / edges.size
    within = inside / expected
    between = max((edges.size - inside) / max(edges.size - expected, 1e-9), 1e-3)
    return max(1.0, float((within - between) / np.log(within / between)))


def snapshots(stream: Stream, tuned: bool) -> Iterator[tuple[int, list[Group]]]:
    """The end of each step with traffic, and the communities of the window then."""
    links = read_links(stream.path).query("source != target")
    names, codes = np.unique(links[["source", "target"]].to_numpy(str), return_inverse=True)
    steps, rank = np.unique(links.source_time.to_numpy() // stream.step, return_inverse=True)
    resolution = 1.0
    for at, step in enumerate(steps):
        window = codes.reshape(-1, 2)[(rank <= at) & (rank > at - WINDOW)]
        actors, edges = np.unique(window.ravel(), return_inverse=True)
        graph = igraph.Graph(len(actors), edges.reshape(-1, 2))
        found = graph.community_leiden("modularity", resolution=resolution)
        if tuned:
            resolution = estimate_resolution(edges.reshape(-1, 2), np.array(found.membership))
        groups = [frozenset(names[actors[members]].tolist()) for members in found]
        yield int(step + 1) * stream.step, groups


def match(
    fronts: list[tuple[Group, int]], found: list[Group]
) -> tuple[list[tuple[str, Group]], list[tuple[Group, int]]]:
    """One step's events, and the fronts for the next, each with its count of misses."""
    home = {actor: at for at, members in enumerate(found) for actor in members}
    sources: Counter[int] = Counter()
    events, kept = [], []
    for front, misses in fronts:
        shared: dict[int, int] = defaultdict(int)
        for actor in filter(home.__contains__, front):
            shared[home[actor]] += 1
        heirs = [at for at, n in shared.items() if n > JACCARD * len(front | found[at])]
        sources.update(heirs)
        if len(heirs) > 1:
            events.append(("split", front))
        elif not heirs and misses + 1 >= MISSES:
            events.append(("dissolve", front))
        elif not heirs:
            kept.append((front, misses + 1))
    for at, members in enumerate(found):
        if sources[at] != 1:
            events.append(("merge" if sources[at] else "form", members))
    return events, kept + [(members, 0) for members in found]


def track(stream: Stream, tuned: bool) -> Said:
    """At resolution 1 or, if `tuned`, at one estimated anew at each step."""
    random.seed(1)
    said = Said([], [])
    fronts: list[tuple[Group, int]] = []
    for end, found in snapshots(stream, tuned):
        for members in found:
            label = len(said.memberships)
            said.memberships.extend((end, actor, label) for actor in members)
        events, fronts = match(fronts, [members for members in found if len(members) >= MIN_SIZE])
        step = (end - stream.epoch) // stream.step - 1
        said.events.extend(Change(kind, step, actors) for kind, actors in events)
    return said
