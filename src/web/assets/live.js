// The service, as the page reaches it.

import { liveDigests } from "./digest-source.js";

/** The service sends its status every second, so this long a silence is a lost connection. */
const SILENCE_MS = 6000;
const RETRY_MS = 1000;
/** A browser may ask for the password at each refusal, so those are retried seldom. */
const REFUSED_RETRY_MS = 30_000;

/**
 * An address in the API. It is relative to the page, which a proxy may have put under a prefix.
 * @param {string} path @param {Record<string, unknown>} params
 */
function apiUrl(path, params) {
  // A proxy may also serve the page at the prefix without its last slash.
  const url = new URL(`${location.origin}${location.pathname.replace(/\/$/, "")}/api/${path}`);
  for (const [name, value] of Object.entries(params)) url.searchParams.set(name, `${value}`);
  return url;
}

/** The token that the browser holds is not the service's. */
class Refusal extends Error {}

/** @param {URL} url @param {number} patience In milliseconds. */
async function ask(url, patience = 30_000) {
  const signal = AbortSignal.timeout(patience);
  const response = await fetch(url, { signal }).catch(async () => {
    // A browser holds a request back while it asks for the password, but not one without any.
    const bare = {
      credentials: /** @type {const} */ ("omit"),
      signal: AbortSignal.timeout(RETRY_MS),
    };
    const answer = signal.aborted ? await fetch(url, bare).catch(() => null) : null;
    if (answer?.status === 401) return answer;
    throw new Error("the service cannot be reached");
  });
  const isText = /^text\/(markdown|csv)/.test(response.headers.get("content-type") ?? "");
  if (response.ok) return isText ? response.text() : response.json();
  if (response.status === 401) {
    throw new Refusal(
      "the service no longer accepts this token; reload the page to give the new one",
    );
  }
  const { error } = await response.json().catch(() => ({}));
  // A proxy's own 404 does not say that the thing is missing.
  if (error && response.status === 404) throw new RangeError(error);
  throw new Error(
    error ?? `the service, or a proxy before it, answered with status ${response.status}`,
  );
}

/** @param {string} feed Empty for the unnamed one. @returns {Source} */
export function liveSource(feed) {
  /** @param {string} path @param {Record<string, unknown>} [params] */
  const get = (path, params = {}) => ask(apiUrl(path, { ...params, feed }));
  return {
    ...liveDigests(get),
    status: () => get("status"),
    flow: (range) => get("flow", range),
    communities: (slice) => get("communities", slice),
    community: (id) => get(`communities/${encodeURIComponent(id)}`),
    members: (id, slice) => get(`communities/${encodeURIComponent(id)}/members`, slice),
    actors: (q, slice) => get("actors", { q, ...slice }),
    actor: (actor) => get("actors/", { actor }),
    events: (filter, slice) => get("events", { ...filter, ...slice, brief: true }),
    event: (id) => get(`events/${encodeURIComponent(id)}`),
  };
}

/**
 * Reports each status of a feed, or why there is none, until it is told to stop.
 * A hidden tab lets go of its connection, because a browser allows only six to one host.
 * @param {string} feed @param {(status: Status | Error) => void} report
 * @returns {() => void} Stops it.
 */
export function watchStatus(feed, report) {
  /** @type {EventSource | undefined} */
  let stream;
  let timer = 0;
  const after = (/** @type {number} */ ms, /** @type {() => void} */ action) => {
    clearTimeout(timer);
    timer = setTimeout(action, ms);
  };
  const close = () => {
    clearTimeout(timer);
    stream?.close();
  };
  // A stream does not say why it failed, so a plain request finds out. It also serves for a proxy
  // that holds streams back.
  const lost = async () => {
    close();
    const failed = stream;
    const outcome = await ask(apiUrl("status", { feed }), SILENCE_MS).catch((error) => error);
    if (stream !== failed) return;
    after(outcome instanceof Refusal ? REFUSED_RETRY_MS : RETRY_MS, connect);
    report(outcome);
  };
  function connect() {
    close();
    if (document.hidden) return;
    after(SILENCE_MS, lost);
    stream = new EventSource(apiUrl("status/stream", { feed }));
    stream.onerror = lost;
    stream.onmessage = (message) => {
      after(SILENCE_MS, lost);
      report(JSON.parse(message.data));
    };
  }
  document.addEventListener("visibilitychange", connect);
  connect();
  return () => {
    document.removeEventListener("visibilitychange", connect);
    close();
    stream = undefined;
  };
}
