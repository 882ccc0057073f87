// The search for actors, and an actor's view.

import { html } from "../../report/assets/dom.js";
import { distinctPaints } from "../../report/assets/paint.js";
import { figurePanel, panel } from "../../report/assets/panel.js";
import { plainTable } from "../../report/assets/table.js";
import { formatTime } from "../../report/assets/text.js";
import { communityLink, eventsPanel, viewTitle } from "./parts.js";
import { linkTo } from "./route.js";
import { pagedSlot, slot } from "./slot.js";
import { drawMemberships } from "./steps.js";

/** @param {ActorDetail} detail */
function showActor(detail) {
  const { actor, history, steps, leaders } = detail;
  const visited = history.flatMap((move) => move.community ?? []).reverse();
  const paint = distinctPaints(visited);
  const place = (/** @type {number} */ id) => communityLink(id, leaders[id], paint(id));
  const stays = history.flatMap(({ time, community }, at) => {
    const until = history[at + 1] ? formatTime(history[at + 1].time) : "now";
    return community === null ? [] : [[place(community), formatTime(time), until]];
  });
  const { time, community } = history[history.length - 1];
  const now = ["In ", community === null ? "no community" : place(community)];
  const table = plainTable(["Community", "From", "Until"], stays.reverse(), () => false);
  return [
    viewTitle(null, actor, [now, ` since ${formatTime(time)}`]),
    figurePanel("Communities over time", drawMemberships([detail], steps, leaders, visited)),
    panel("Where they have been", table),
  ];
}

/** @param {Source} source @param {string} actor */
export function actorView(source, actor) {
  return [slot(() => source.actor(actor), showActor), eventsPanel(source, { actor })];
}

/** @param {Source} source @param {string} text */
export function searchView(source, text) {
  const row = (/** @type {ActorSummary} */ { actor, history, leaders }) => {
    const { time, community } = history[history.length - 1];
    const link = html("a", { class: "found", href: linkTo("actors", actor) }, actor);
    return [
      link,
      community === null ? "none" : communityLink(community, leaders[community]),
      formatTime(time),
    ];
  };
  const results = pagedSlot(
    20,
    (slice) => source.actors(text, slice),
    (actors) => plainTable(["Actor", "Community", "Since"], actors.map(row), () => false),
    "No one by that name has been in a community within the history.",
  );
  return [viewTitle(null, "Search", `Names that contain “${text}”`), panel("Actors", results)];
}
