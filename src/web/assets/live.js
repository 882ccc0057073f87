// The service, as the page reaches it.

/** The service sends its status every second, so this long a silence is a lost connection. */
const SILENCE_MS = 6000;
const RETRY_MS = 1000;

/**
 * An address in the API. It is relative to the page, which a proxy may have put under a prefix.
 * @param {string} path @param {Record<string, unknown>} params
 */
function apiUrl(path, params) {
  const url = new URL(`api/${path}`, location.origin + location.pathname);
  for (const [name, value] of Object.entries(params)) url.searchParams.set(name, `${value}`);
  return url;
}

/** @param {string} feed Empty for the unnamed one. @returns {Source} */
export function liveSource(feed) {
  /** @param {string} path @param {Record<string, unknown>} [params] */
  async function get(path, params = {}) {
    const signal = AbortSignal.timeout(30_000);
    const response = await fetch(apiUrl(path, { ...params, feed }), { signal });
    if (response.ok) return response.json();
    const answer = await response.json().catch(() => ({}));
    const message = answer.error ?? `the service answered with status ${response.status}`;
    throw response.status === 404 ? new RangeError(message) : new Error(message);
  }
  return {
    status: () => get("status"),
    flow: () => get("flow"),
    communities: (slice) => get("communities", slice),
    community: (id) => get(`communities/${encodeURIComponent(id)}`),
    actors: (q, slice) => get("actors", { q, ...slice }),
    actor: (actor) => get("actors/", { actor }),
    events: (filter, slice) => get("events", { ...filter, ...slice, brief: true }),
    event: (id) => get(`events/${encodeURIComponent(id)}`),
  };
}

/**
 * Reports each status of a feed, and null when the connection is lost, until it is told to stop.
 * A hidden tab lets go of its connection, because a browser allows only six to one host.
 * @param {string} feed @param {(status: Status | null) => void} report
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
  const lost = () => {
    close();
    after(RETRY_MS, connect);
    report(null);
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
  };
}
