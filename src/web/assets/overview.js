// The first view: the flow chart, the events and the largest communities.

import { html } from "../../report/assets/dom.js";
import { emptyNote, figurePanel, panel } from "../../report/assets/panel.js";
import { plainTable } from "../../report/assets/table.js";
import { formatNumber, formatTime } from "../../report/assets/text.js";
import { formatShare } from "./community.js";
import { drawFlow } from "./flow.js";
import { healthRow, totalsRow } from "./health.js";
import { GLYPHS, communityLink, eventList } from "./parts.js";
import { pagedSlot, slot } from "./slot.js";

const HISTORY_STEPS = 100;

/** The types of event that the reader has chosen; none means all. @type {Set<EventKind>} */
const chosenKinds = new Set();

/** @param {Flow} flow */
function flowPanel(flow) {
  const title = "Communities over time";
  if (flow.steps.length === 0 || flow.bands.length === 0) {
    const why = flow.steps.length
      ? "No community has been confirmed yet. That takes a few steps of links among the same actors."
      : "No step has closed yet. One closes when a record from a later step arrives.";
    return panel(title, emptyNote(why));
  }
  const chosen =
    flow.total > flow.bands.length &&
    `These are ${flow.bands.length} of ${formatNumber(flow.total)}: the latest to change, and the largest. `;
  const caption = [
    flow.steps.length >= HISTORY_STEPS && `The last ${HISTORY_STEPS} steps. `,
    chosen,
    "A band is as wide as its community, and a mark is an event. ",
    "Bands that join with no mark drifted together without raising one.",
  ];
  return figurePanel(title, drawFlow(flow), { caption });
}

/** @param {Source} source */
function filteredEvents(source) {
  const list = () => eventList(source, { type: [...chosenKinds] }, 12);
  let shown = list();
  const buttons = /** @type {EventKind[]} */ (Object.keys(GLYPHS)).map((kind) => {
    const button = html(
      "button",
      { class: kind, "aria-pressed": `${chosenKinds.has(kind)}` },
      kind,
    );
    button.addEventListener("click", () => {
      if (!chosenKinds.delete(kind)) chosenKinds.add(kind);
      button.ariaPressed = `${chosenKinds.has(kind)}`;
      shown.replaceWith((shown = list()));
    });
    return button;
  });
  const filters = html("div", { class: "filters", role: "group", "aria-label": "Types" }, buttons);
  return panel("Events", [filters, shown]);
}

/** @param {Source} source */
function communitiesPanel(source) {
  const row = (/** @type {Summary} */ { community, members, size, since, na, sc, hi }) => [
    communityLink(community, members),
    formatNumber(size),
    ...[na, sc, hi].map(formatShare),
    formatTime(since),
  ];
  const headings = ["Community", "Members", "NA", "SC", "HI", "Since"];
  const list = pagedSlot(
    10,
    source.communities,
    (communities) => plainTable(headings, communities.map(row), (column) => column > 0),
    "There is no community now.",
  );
  return panel("Communities now", list);
}

/** @param {Source} source */
export function overview(source) {
  const main = [totalsRow, slot(source.flow, flowPanel), communitiesPanel(source)];
  return html(
    "div",
    { class: "overview" },
    html("h1", { class: "unseen" }, "Overview"),
    html("div", { class: "stack" }, main),
    html("div", { class: "stack" }, healthRow, filteredEvents(source)),
  );
}
