// The feed's totals and the service's health, which follow each status.

import { html, refill } from "../../report/assets/dom.js";
import { tiles } from "../../report/assets/panel.js";
import { formatNumber, formatTime } from "../../report/assets/text.js";

/** How many statuses the rate of records is taken over. */
const RATE_SPAN = 5;

/** @type {Record<Health["phase"], [words: string, tone: string, note?: string]>} */
const PHASES = {
  starting: ["Starting", "warn", "The service is connecting, and reading its saved state."],
  running: ["Live", "good"],
  standby: [
    "Standing by",
    "warn",
    "This replica is a spare, so it holds no feed and shows nothing.",
  ],
};

export const connectionLight = html("span", { class: "light", role: "status" }, "Connecting");
export const alertBanner = html("p", { class: "banner", role: "alert", hidden: true });
export const totalsRow = html("div");
export const healthRow = html("div", { class: "health" });

/** @type {[ms: number, records: number][]} */
let readings = [];

/** @param {number} records */
function recordsPerSecond(records) {
  const earlier = readings.filter(([, count]) => count <= records).slice(-RATE_SPAN);
  readings = [...earlier, [performance.now(), records]];
  const seconds = (performance.now() - readings[0][0]) / 1000;
  return seconds > 0.5 ? Math.round(((records - readings[0][1]) / seconds) * 10) / 10 : null;
}

/** Changes an element only if its words differ, so a screen reader is not told twice. @param {HTMLElement} element @param {string} words */
function say(element, words) {
  if (element.textContent !== words) element.textContent = words;
  element.hidden = !words;
}

/** @param {string} words @param {string} tone @param {string} warning */
function showConnection(words, tone, warning) {
  connectionLight.className = `light ${tone}`;
  alertBanner.className = `banner ${tone}`;
  say(connectionLight, words);
  say(alertBanner, warning);
}

export function showDisconnected() {
  const warning = "The service cannot be reached, so this page may be out of date. Trying again…";
  showConnection("Disconnected", "bad", warning);
  healthRow.classList.add("stale");
}

/** @param {Status} status @param {boolean} live Whether there is a service, or only a report. */
export function showStatus({ health, communities, members, events, time }, live) {
  const [words, tone, note] = health.problem
    ? ["In trouble", "bad", health.problem]
    : PHASES[health.phase];
  if (live) showConnection(words, tone, note ?? "");
  else showConnection("Report", "", "");
  const totals = tiles([
    ["Communities", formatNumber(communities)],
    ["Actors in them", formatNumber(members)],
    ["Recent events", formatNumber(events)],
    ["Last step (UTC)", time === null ? "–" : formatTime(time)],
  ]);
  const rejected = html(
    "span",
    { class: health.rejected > 0 && "warn" },
    formatNumber(health.rejected),
  );
  const service = live
    ? tiles([
        ["Records a second", formatNumber(recordsPerSecond(health.records))],
        ["Waiting", formatNumber(health.lag)],
        ["Rejected", rejected],
      ])
    : tiles([
        ["Records", formatNumber(health.records)],
        ["Rejected", rejected],
      ]);
  healthRow.classList.remove("stale");
  if (totals.textContent !== totalsRow.textContent) refill(totalsRow, totals);
  if (service.textContent !== healthRow.textContent) refill(healthRow, service);
}
