// Gives the API's answers from the data in a report, which has no server behind it.

import { archiveFlow, withinPeriod } from "./archive-flow.js";
import { packedDigests } from "./digest-source.js";
import { LEADERS } from "./names.js";
import { periodOf } from "./range.js";
import { MATCH, matcherOf } from "./search.js";
import { instant } from "./steps.js";

const TIMELINE_ROWS = 60;
/** The most members that a community's record lists. */
const MEMBER_CAP = 1000;

/** @type {PackedFeed} */
const NO_FEED = {
  feed: null,
  steps: [],
  numbers: [],
  retention: {},
  events: [],
  communities: [],
  actors: [],
  names: [],
};

/** @template T @param {T[]} items @param {Slice} slice @returns {Page<T>} */
function pageOf(items, { offset, limit }) {
  return { total: items.length, items: items.slice(offset, offset + limit) };
}

/** @template T @param {T | undefined} found @param {string} what */
function required(found, what) {
  if (found === undefined) throw new RangeError(`there is no ${what} in this report`);
  return found;
}

/** @param {PackedFeed["communities"][0]} packed */
function unpackCommunity([community, lineage, label, about, members, states]) {
  const share = (/** @type {number | null} */ value) => (value === null ? null : value / 1000);
  const history = states.map(([time, size, na, sc, hi]) => {
    return { time, size, na: na / 1000, sc: share(sc), hi: share(hi) };
  });
  const state = history.findLast(({ size }) => size > 0) ?? history[history.length - 1];
  const meaning = { label: label ?? undefined, about: about ?? undefined };
  return { community, ...state, ...lineage, ...meaning, members, history };
}

/** Where an actor was just before a time. @param {PackedMove[]} moves @param {number} time */
function placeBefore(moves, time) {
  return moves.findLast(([moved]) => moved < time)?.[1];
}

/**
 * Whether an actor carried an event, or was in one of its parts, which list only so many.
 * @param {Told} event @param {string} actor @param {PackedMove[]} moves
 */
function involves({ time, before, after, evidence }, actor, moves) {
  /** @param {Part[]} parts @param {number} until */
  const isIn = (parts, until) =>
    parts.some(
      ({ community, size, members }) =>
        members.includes(actor) ||
        (members.length < size && placeBefore(moves, until) === community),
    );
  const decided = instant(time);
  return evidence.carriers.includes(actor) || isIn(before, decided) || isIn(after, decided + 1);
}

/** @param {Archive} archive @param {string} name Empty for the unnamed feed. @returns {Source} */
export function archiveSource(archive, name) {
  const feed = archive.feeds.find((each) => (each.feed ?? "") === name) ?? NO_FEED;
  const { steps, retention } = feed;
  const events = feed.events.toReversed();
  const shown = new Map(feed.names);
  /** @param {string[]} actors @returns {Names} */
  const namesOf = (actors) => Object.fromEntries(actors.map((of) => [of, shown.get(of) ?? of]));
  const communities = feed.communities.map(unpackCommunity);
  const byId = d3.index(communities, (each) => each.community);
  const living = communities.filter(({ ended }) => ended === null).sort((a, b) => b.size - a.size);
  /** @param {(number | null)[]} ids @param {string[]} [actors] Others to name. @returns {Mentions} */
  const mentions = (ids, actors = []) => {
    const lives = [...new Set(ids)].flatMap((id) => byId.get(id ?? NaN) ?? []);
    const leaders = lives.map((each) => each.members.slice(0, LEADERS));
    return {
      leaders: Object.fromEntries(lives.map((each, at) => [each.community, leaders[at]])),
      labels: Object.fromEntries(lives.map((each) => [each.community, each.label])),
      names: namesOf([...leaders.flat(), ...actors]),
    };
  };

  /** It is built when first needed, since the overview does not. @type {Map<string, PackedMove[]> | undefined} */
  let index;
  const movesOf = (/** @type {string} */ actor) =>
    (index ??= new Map(feed.actors)).get(actor) ?? [];
  const member = (/** @type {string} */ actor) => ({ actor, name: shown.get(actor) });
  const actorNamed = (/** @type {string} */ actor) => {
    const history = movesOf(actor).map(([time, community]) => ({ time, community }));
    return { ...member(actor), history };
  };
  const visited = (/** @type {Actor} */ { history }) => history.map((move) => move.community);
  const actorSummary = (/** @type {string} */ name) => {
    const actor = actorNamed(name);
    return { ...actor, ...mentions(visited(actor)) };
  };
  const communityNumbered = (/** @type {string} */ id) =>
    required(byId.get(/^\d+$/.test(id) ? Number(id) : NaN), `community ${id}`);

  return {
    ...packedDigests(feed.digests),
    status: async () => ({
      health: archive.health,
      revision: 0,
      feeds: archive.feeds.map((each) => each.feed),
      communities: living.length,
      members: d3.sum(feed.actors, ([, moves]) => Number(moves[moves.length - 1][1] !== null)),
      events: events.length,
      time: steps.at(-1) ?? null,
      unknown: null,
      retention,
    }),
    flow: async (range) => archiveFlow(feed, communities, namesOf, range),
    communities: async (slice) => {
      const { total, items } = pageOf(living, slice);
      return { total, items: items.map((each) => ({ ...each, names: namesOf(each.members) })) };
    },
    community: async (id) => {
      const found = communityNumbered(id);
      const kin = (/** @type {"parent" | "heir"} */ tie) =>
        communities.flatMap((other) => (other[tie] === found.community ? other.community : []));
      const timeline = found.members.slice(0, TIMELINE_ROWS).map(actorNamed);
      const [forks, joiners] = [kin("parent"), kin("heir")];
      const related = [
        found.parent,
        found.heir,
        ...forks,
        ...joiners,
        ...timeline.flatMap(visited),
      ];
      return { ...found, ...mentions(related, found.members), forks, joiners, timeline, steps };
    },
    members: async (id, slice) => {
      const { community, members, ended } = communityNumbered(id);
      const end = ended === null ? Infinity : instant(ended);
      const unlisted = (members.length < MEMBER_CAP ? [] : feed.actors).flatMap(([actor, moves]) =>
        placeBefore(moves, end) === community ? actor : [],
      );
      return pageOf([...new Set([...members, ...unlisted.sort()])].map(member), slice);
    },
    actors: async (q, slice) => {
      const match = matcherOf(q);
      const found = feed.actors
        .map(([actor]) => ({ actor, rank: match(member(actor)) }))
        .filter(({ rank }) => rank !== MATCH.none);
      found.sort(
        (a, b) =>
          a.rank - b.rank || a.actor.length - b.actor.length || d3.ascending(a.actor, b.actor),
      );
      const { total, items } = pageOf(found, slice);
      return { total, items: items.map(({ actor }) => actorSummary(actor)) };
    },
    actor: async (actor) => {
      const match = [actorSummary(actor)].find(({ history }) => history.length > 0);
      return { ...required(match, `actor \`${actor}\``), steps };
    },
    events: async ({ type, community, actor, ...range }, slice) => {
      const isWithin = withinPeriod(periodOf(range));
      const isMeant = (/** @type {Part} */ part) => part.community === community;
      const passing = events.filter(
        (event) =>
          isWithin(event.time) &&
          (!type?.length || type.includes(event.type)) &&
          (community === undefined || [...event.before, ...event.after].some(isMeant)) &&
          (actor === undefined || involves(event, actor, movesOf(actor))),
      );
      return pageOf(passing, slice);
    },
    event: async (id) => {
      const match = events.find((event) => event.id === id);
      return required(match, `event \`${id}\``);
    },
  };
}
