// Starts the page, shows the view that the address names, and keeps it current.

import { embedded, html, refill } from "../../report/assets/dom.js";
import { topBar } from "../../report/assets/panel.js";
import { actorView, searchView } from "./actor.js";
import { archiveSource } from "./archive.js";
import { communityView } from "./community.js";
import { eventView } from "./event.js";
import { alertBanner, connectionLight, showDisconnected, showStatus } from "./health.js";
import { liveSource, watchStatus } from "./live.js";
import { overview } from "./overview.js";
import { currentRoute, linkTo } from "./route.js";
import { refreshSlots } from "./slot.js";

/** @type {Map<string, (source: Source, subject: string) => Child>} */
const VIEWS = new Map(
  Object.entries({
    events: eventView,
    communities: communityView,
    actors: actorView,
    search: searchView,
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
/** The revision and health on show, or null if they may be out of date. @type {string | null} */
let shownRevision = null;
let searchTimer = 0;

/** Lists the feeds held, and moves to the first if the address names none that is. @param {Status} status */
function offerFeeds(status) {
  const held = status.feeds.map((name) => name ?? "");
  const feed = currentRoute().feed ?? "";
  if (!feed && held.length > 0 && !held.includes("")) {
    return location.replace(
      `${location.hash.split("?")[0] || "#/"}?feed=${encodeURIComponent(held[0])}`,
    );
  }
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

/** @param {Status | null} status */
function onStatus(status) {
  if (!status) {
    shownRevision = null;
    return showDisconnected();
  }
  showStatus(status, !archive);
  offerFeeds(status);
  // A service that is not ready refuses queries, so a change of health changes its answers too.
  const revision = `${status.revision} ${status.health.phase} ${status.health.problem}`;
  // A link that is replaced between the press and the release would lose its click.
  if (revision === shownRevision || stage.querySelector("a:active, button:active")) return;
  shownRevision = revision;
  if (!archive) refreshSlots(stage);
}

/** @param {string} feed */
function openFeed(feed) {
  shownRevision = null;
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
  refill(stage, show ? [backLink, show(session.source, subject)] : overview(session.source));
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

/** Goes straight to the actor if only one matches, or one matches exactly. */
async function submitSearch() {
  const text = searchBox.value.trim();
  const found = await session?.source.actors(text, { offset: 0, limit: 1 }).catch(() => null);
  const best = found?.items[0]?.actor;
  if (!best || (found.total > 1 && best.toLowerCase() !== text.toLowerCase())) return search();
  searchBox.blur();
  location.hash = linkTo("actors", best);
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
  if (event.key !== "/" || event.target === searchBox) return;
  event.preventDefault();
  searchBox.focus();
});
addEventListener("hashchange", showRoute);

const subtitle = html("span", { class: "spacer subtitle" }, archive?.title);
document.body.append(topBar(feedChooser, subtitle, searchBox, connectionLight), alertBanner, stage);
showRoute();
