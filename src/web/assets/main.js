// Starts the page, shows the view that the address names, and keeps it current.

import { embedded, html, refill } from "../../report/assets/dom.js";
import { topBar } from "../../report/assets/panel.js";
import { actorView, searchView } from "./actor.js";
import { archiveSource } from "./archive.js";
import { bridgesView } from "./bridges.js";
import { communityView } from "./community.js";
import { digestView } from "./digest.js";
import { eventView } from "./event.js";
import { alertBanner, connectionLight, retentionNote, showCondition } from "./health.js";
import { showDisconnected, showHealth, showReportLight, showTotals } from "./health.js";
import { liveSource, watchStatus } from "./live.js";
import { overview } from "./overview.js";
import { currentRoute, linkTo, linkWith } from "./route.js";
import { MATCH, matcherOf } from "./search.js";
import { TROUBLED, refreshSlots, slotTrouble } from "./slot.js";

/** How long after a key the page holds still, so that Tab finds its links where they were. */
const KEY_REST_MS = 1000;

/** @type {Map<string, (source: Source, subject: string) => Child>} */
const VIEWS = new Map(
  Object.entries({
    events: eventView,
    communities: communityView,
    actors: actorView,
    search: searchView,
    digest: digestView,
    bridges: bridgesView,
  }),
);

const archive = /** @type {Archive | null} */ (embedded());
const stage = html("main", { tabindex: -1 });
const backLink = html("a", { class: "back" }, "← Overview");
const feedChooser = html("select", {
  "aria-label": "Feeds that this replica holds",
  "data-tip": archive ? null : "Feeds that this replica holds",
  hidden: true,
  change: () => (location.hash = linkTo("", "", feedChooser.value)),
});
const searchBox = html("input", {
  type: "search",
  placeholder: "Find an actor",
  "aria-label": "Find an actor",
  "aria-keyshortcuts": "/",
  spellcheck: "false",
  autocapitalize: "off",
});

/** The feed on show. @type {{feed: string, source: Source, stop: () => void} | undefined} */
let session;
/** The revision on show, or null if it may be out of date. @type {number | null} */
let shownRevision = null;
/** The feeds that have been held since the page was opened. @type {Set<string>} */
const feedsSeen = new Set();
let searchTimer = 0;
let lastKey = -Infinity;

/**
 * The feed to show in place of the unnamed one, which an address without a feed asks for, if there
 * is clearly no such feed. A community's number would mean another community there.
 * @param {Status} status
 */
function feedInstead({ feeds, health }) {
  const { feed, view } = currentRoute();
  const isSettled = archive || (health.phase === "running" && !health.problem);
  return !feed && isSettled && !feedsSeen.has("") && view !== "communities" ? feeds[0] : null;
}

/** Lists the feeds held. @param {string[]} held @param {string} feed The one on show. */
function offerFeeds(held, feed) {
  const options = [...new Set([...held, feed])].map((name) => {
    const words = `${name || "(unnamed feed)"}${held.includes(name) ? "" : " (not held here)"}`;
    return html("option", { value: name, selected: name === feed }, words);
  });
  if (options.map((option) => option.textContent).join("") !== feedChooser.textContent) {
    feedChooser.replaceChildren(...options);
  }
  if (feedChooser.value !== feed) feedChooser.value = feed;
  feedChooser.hidden = !feed && options.length === 1;
}

/** Whether to leave the page as it is: a link that is replaced loses its click, or its turn for Tab. */
function isReaderBusy() {
  const isTyping = performance.now() - lastKey < KEY_REST_MS;
  return stage.querySelector(isTyping ? ".slot :is(:active, :focus)" : ".slot :active") !== null;
}

/** @param {Status | Error} status */
function onStatus(status) {
  if (status instanceof Error) {
    shownRevision = null;
    return showDisconnected(status.message);
  }
  const [feed, held] = [currentRoute().feed ?? "", status.feeds.map((name) => name ?? "")];
  for (const name of held) feedsSeen.add(name);
  const other = feedInstead(status);
  if (other) return location.replace(linkWith({ feed: other }));
  offerFeeds(held, feed);
  showHealth(status.health, !archive);

  const isElsewhere = !held.includes(feed) && (feedsSeen.has(feed) || held.length > 0 || feed);
  const unknown = status.unknown ?? (isElsewhere ? "this replica does not hold this feed" : null);
  if (unknown === null) showTotals(status);
  if (archive) return showReportLight();
  showCondition(status.health, unknown, slotTrouble(stage));
  if (isReaderBusy()) return;
  // While the feed is out of sight, the page keeps what it last knew.
  const revision = unknown === null ? status.revision : null;
  refreshSlots(stage, revision === null || revision === shownRevision ? TROUBLED : "");
  shownRevision = revision;
}

/** @param {string} feed */
function openFeed(feed) {
  shownRevision = null;
  showTotals(null);
  if (!archive) return { feed, source: liveSource(feed), stop: watchStatus(feed, onStatus) };
  const source = archiveSource(archive, feed);
  void source.status().then(onStatus);
  return { feed, source, stop: () => {} };
}

function showRoute() {
  const { view, subject, feed } = currentRoute();
  if (session?.feed !== (feed ?? "")) {
    session?.stop();
    session = openFeed(feed ?? "");
  }
  const show = VIEWS.get(view);
  document.title = archive ? `${archive.title} · eddyline` : "eddyline";
  for (const link of [backLink, document.querySelector(".brand")])
    link?.setAttribute("href", linkTo(""));
  refill(
    stage,
    show ? [backLink, show(session.source, subject)] : overview(session.source, !archive),
  );
  scrollTo(0, 0);
  if (document.activeElement === searchBox) return;
  searchBox.value = view === "search" ? subject : "";
  if (document.activeElement !== feedChooser) stage.focus({ preventScroll: true });
}

/** Shows the matches, adding one entry to the browser's history however much is typed. */
function search() {
  const text = searchBox.value.trim();
  const target = text ? linkTo("search", text) : linkTo("");
  if (currentRoute().view === "search") location.replace(target);
  else location.hash = target;
}

/** Goes straight to the actor if only one matches, or one matches in whole and best. */
async function submitSearch() {
  const text = searchBox.value.trim();
  const found = await session?.source.actors(text, { offset: 0, limit: 2 }).catch(() => null);
  const [best, next = MATCH.none] = found?.items.map(matcherOf(text)) ?? [];
  if (!found || !(best < next)) return search();
  searchBox.blur();
  location.hash = linkTo("actors", found.items[0].actor);
}

searchBox.addEventListener("input", () => {
  clearTimeout(searchTimer);
  searchTimer = setTimeout(search, 150);
});
searchBox.addEventListener("keydown", ({ key }) => {
  const first = stage.querySelector("a.found");
  if (key === "ArrowDown" && first instanceof HTMLElement) first.focus();
  if (key !== "Enter") return;
  clearTimeout(searchTimer);
  void submitSearch();
});
addEventListener("keydown", (event) => {
  lastKey = performance.now();
  if (event.key !== "/" || event.target === searchBox) return;
  event.preventDefault();
  searchBox.focus();
});
addEventListener("hashchange", showRoute);

const subtitle = html("span", { class: "spacer subtitle" }, archive?.title);
const printedTitle = html("p", { class: "on-paper-only section" }, archive?.title);
document.body.append(topBar(feedChooser, subtitle, searchBox, connectionLight));
document.body.append(alertBanner, printedTitle, retentionNote, stage);
showRoute();
