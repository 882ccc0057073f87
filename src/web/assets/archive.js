// Gives the API's answers from the data in a report, which has no server behind it.

const TIMELINE_ROWS = 60;

/** @type {PackedFeed} */
const NO_FEED = {
  feed: null,
  flow: { steps: [], total: 0, bands: [], events: [] },
  events: [],
  communities: [],
  actors: [],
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
function unpackCommunity([community, since, heir, members, states]) {
  const share = (/** @type {number | null} */ value) => (value === null ? null : value / 1000);
  const history = states.map(([time, size, na, sc, hi]) => {
    return { time, size, na: na / 1000, sc: share(sc), hi: share(hi) };
  });
  const latest = history[history.length - 1];
  const state = history.findLast(({ size }) => size > 0) ?? latest;
  const ended = latest.size > 0 ? null : latest.time;
  return { community, ...state, members, since, ended, heir, history };
}

/** @param {PackedFeed["actors"][0]} packed @returns {Actor} */
function unpackActor([actor, moves]) {
  return { actor, history: moves.map(([time, community]) => ({ time, community })) };
}

/** @param {Told} event @param {EventFilter} filter */
function passes(event, { type, community, actor }) {
  const parts = [...event.before, ...event.after];
  const named = [event.evidence.carriers, ...parts.map((part) => part.members)];
  return (
    (!type?.length || type.includes(event.type)) &&
    (community === undefined || parts.some((part) => part.community === community)) &&
    (actor === undefined || named.some((names) => names.includes(actor)))
  );
}

/** @param {Archive} archive @param {string} name Empty for the unnamed feed. @returns {Source} */
export function archiveSource(archive, name) {
  const feed = archive.feeds.find((each) => (each.feed ?? "") === name) ?? NO_FEED;
  const { steps } = feed.flow;
  const events = feed.events.toReversed();
  const communities = feed.communities.map(unpackCommunity);
  const living = communities.filter(({ ended }) => ended === null).sort((a, b) => b.size - a.size);
  const leaders = Object.fromEntries(communities.map((each) => [each.community, each.members]));
  const actorsNamed = (/** @type {string[]} */ names) => {
    const sought = new Set(names);
    const found = new Map(feed.actors.filter(([actor]) => sought.has(actor)));
    return names.map((actor) => unpackActor([actor, found.get(actor) ?? []]));
  };
  return {
    status: async () => ({
      health: archive.health,
      revision: 0,
      feeds: archive.feeds.map((each) => each.feed),
      communities: living.length,
      members: d3.sum(feed.actors, ([, moves]) => Number(moves[moves.length - 1][1] !== null)),
      events: events.length,
      time: steps.at(-1) ?? null,
    }),
    flow: async () => feed.flow,
    communities: async (slice) => pageOf(living, slice),
    community: async (id) => {
      const match = communities.find(({ community }) => `${community}` === id);
      const found = required(match, `community ${id}`);
      const timeline = actorsNamed(found.members.slice(0, TIMELINE_ROWS));
      return { ...found, timeline, steps, leaders };
    },
    actors: async (q, slice) => {
      const sought = q.trim().toLowerCase();
      const found = feed.actors.filter(([actor]) => actor.toLowerCase().includes(sought));
      found.sort(([a], [b]) => a.length - b.length || d3.ascending(a, b));
      const { total, items } = pageOf(found, slice);
      return { total, items: items.map((packed) => ({ ...unpackActor(packed), leaders })) };
    },
    actor: async (actor) => {
      const match = actorsNamed([actor]).find(({ history }) => history.length > 0);
      return { ...required(match, `actor \`${actor}\``), steps, leaders };
    },
    events: async (filter, slice) => {
      const passing = events.filter((event) => passes(event, filter));
      return pageOf(passing, slice);
    },
    event: async (id) => {
      const match = events.find((event) => event.id === id);
      return required(match, `event \`${id}\``);
    },
  };
}
