// The ties behind an event. Actors stand in the same places before and after, so only ties change.

import { canvas, label } from "../../report/assets/axes.js";
import { svg } from "../../report/assets/dom.js";
import { fitText, plural, widest } from "../../report/assets/text.js";
import { distinctNames, nameOf } from "./names.js";
import { linkTo } from "./route.js";

/** The distance between neighbours, in pixels. */
const ROW = 22;

/**
 * Two facing rows of actors: the first part and the others, or else two halves of the one part.
 * @param {Told} event
 */
function sidesOf({ before, after, evidence }) {
  const parts = after.length >= before.length ? after : before;
  const actors = [...new Set(evidence.ties.flatMap((tie) => tie.actors))].map((name) => {
    const rank = parts.findIndex((part) => part.members.includes(name));
    const [community, place] = [parts[rank]?.community, parts[rank]?.members.indexOf(name) ?? 0];
    return { name, rank: rank < 0 ? parts.length : rank, community, place };
  });
  actors.sort((a, b) => a.rank - b.rank || a.place - b.place);
  const firstPart = actors.filter((actor) => actor.rank === 0).length;
  const opposed = parts.length > 1 && firstPart > 0 && firstPart < actors.length;
  const cut = opposed ? firstPart : Math.ceil(actors.length / 2);
  return [actors.slice(0, cut), actors.slice(cut)];
}

/**
 * @param {Told} event @param {"before" | "after"} period @param {(community: number) => Paint} paint
 * @returns {Drawing}
 */
export function drawNetwork(event, period, paint) {
  const { evidence } = event;
  const sides = sidesOf(event);
  const rate = (/** @type {typeof evidence.ties[0]} */ tie, /** @type {typeof period} */ when) =>
    tie[when] / Math.max(1, evidence[when].steps);
  const busiest = d3.max(evidence.ties, (t) => Math.max(rate(t, "before"), rate(t, "after"))) || 1;
  const ids = sides.flat().map((actor) => actor.name);
  const short = distinctNames(ids, event.names);
  const full = (/** @type {string} */ actor) => nameOf(actor, event.names);

  return (width) => {
    const height = Math.max(200, ROW * Math.max(sides[0].length, sides[1].length) + 16);
    const margin = widest(Object.values(short), Math.min(170, width * 0.24));
    const [cx, cy] = [width / 2, height / 2];
    const reach = Math.min(cx - margin - 14, height * 0.75);
    const nodes = sides.flatMap((actors, side) =>
      actors.map((actor, row) => {
        const level = (2 * (row + 0.5)) / actors.length - 1;
        const out = (side ? 1 : -1) * reach * Math.sqrt(1 - 0.8 * level * level);
        const fill = actor.community === undefined ? "var(--faint)" : paint(actor.community);
        return { ...actor, side, fill, x: cx + out, y: cy + level * (cy - 4) };
      }),
    );
    const byName = d3.index(nodes, (node) => node.name);
    const ties = evidence.ties.map((tie) => {
      const [a, b] = tie.actors.map((name) => byName.get(name));
      if (!a || !b || tie[period] === 0) return null;
      const pull = a.side === b.side ? Math.min(reach * 0.8, 14 + Math.abs(a.y - b.y) * 0.55) : 0;
      const control = [(a.x + b.x) / 2 + (a.side ? -pull : pull), (a.y + b.y) / 2];
      return svg("path", {
        class: "tie",
        d: `M${a.x} ${a.y}Q${control} ${b.x} ${b.y}`,
        $stroke: a.rank === b.rank ? a.fill : "var(--ink)",
        "stroke-width": 0.3 + 2.4 * Math.sqrt(rate(tie, period) / busiest),
        "data-tip": `${full(a.name)} and ${full(b.name)}\n${plural(tie[period], "link")}`,
      });
    });
    const marks = nodes.map(({ name, side, fill, x, y }) => {
      const carrier = evidence.carriers.includes(name);
      return svg(
        "a",
        {
          class: carrier ? "node carrier" : "node",
          href: linkTo("actors", name),
          "data-tip": [...new Set([full(name), name])].join("\n"),
        },
        carrier && svg("circle", { class: "ring", cx: x, cy: y, r: 7.5 }),
        svg("circle", { cx: x, cy: y, r: 5.5, $fill: fill }),
        label(x + (side ? 13 : -13), y, fitText(short[name], margin), side ? "start" : "end"),
      );
    });
    return canvas(width, height, ties, marks);
  };
}
