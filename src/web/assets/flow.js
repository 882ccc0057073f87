// The flow chart: communities as bands, as wide as their size, which join, fork and end.

import { bottomAxis, canvas, columnTicks, label } from "../../report/assets/axes.js";
import { svg } from "../../report/assets/dom.js";
import { paintOf } from "../../report/assets/paint.js";
import { fitText, formatTime, plural, textWidth, widest } from "../../report/assets/text.js";
import { tipByPosition } from "../../report/assets/tip.js";
import { lanesOf, orderLanes, stackLanes } from "./flow-layout.js";
import { GLYPHS, communityName } from "./parts.js";
import { linkTo } from "./route.js";
import { columnFinder, stepNames } from "./steps.js";

/** The least length, in pixels, of a bend into or out of another band. */
const BEND = 44;
/** The most length of the name over a band that has ended. */
const EPITAPH = 190;

/** A cut across a band. @typedef {[x: number, middle: number, thickness: number]} Section */

/**
 * What is needed to draw the lanes at one width.
 * @typedef {object} Geometry
 * @property {(column: number) => number} x
 * @property {(size: number) => number} thickness
 * @property {number} right Where living bands stop.
 * @property {number} bend How many columns a bend takes.
 * @property {(lane: Lane, column: number) => Lane | undefined} parentOf
 * @property {(lane: Lane, column: number) => Lane | undefined} heirOf
 */

/** @type {d3.Area<Section>} */
const outline = d3.area();
outline.curve(d3.curveBumpX);
outline.y0(([, y, thickness]) => y - thickness / 2).y1(([, y, thickness]) => y + thickness / 2);

/** @param {Lane} lane */
function laneName({ band }) {
  return communityName(band.community, band.members);
}

/** The first and last column of each stretch in which a lane exists. @param {Lane} lane */
function spellsOf({ sizes }) {
  const columns = d3.range(sizes.length).filter((column) => sizes[column]);
  const starts = columns.filter((column) => !sizes[column - 1]);
  return d3.zip(
    starts,
    columns.filter((column) => !sizes[column + 1]),
  );
}

/** One unbroken stretch of a band. @param {Lane} lane @param {number[]} spell @param {Geometry} geometry */
function spellPath(lane, [from, to], { x, thickness, right, bend, parentOf, heirOf }) {
  const own = (/** @type {number} */ column) => thickness(lane.sizes[column]);
  /**
   * Where the band meets the near edge of another, or else its own tip.
   * @param {Lane | undefined} other @param {number} column @param {number} breadth
   * @returns {Section}
   */
  const meeting = (other, column, breadth) => {
    if (!other?.sizes[column]) return [x(column), lane.y, 0];
    const whole = thickness(other.sizes[column]);
    const part = Math.min(breadth, whole);
    return [x(column), other.y + (Math.sign(lane.y - other.y) * (whole - part)) / 2, part];
  };
  const [parent, heir] = [parentOf(lane, from), heirOf(lane, to + 1)];
  const spare = Math.min(bend - 1, Math.floor((to - from) / (parent && heir ? 2 : 1)));
  const columns = d3.range(from + (parent ? spare : 0), to - (heir ? spare : 0) + 1);
  /** @type {Section[]} */
  const sections = columns.map((column) => [x(column), lane.y, own(column)]);
  // A band that forked a moment ago bends in the room after the last column.
  if (parent && spare < bend - 1 && to + 1 === lane.sizes.length) sections.length = 0;
  sections.unshift(from === 0 ? [0, lane.y, own(0)] : meeting(parent, from - 1, own(from)));
  sections.push(
    to + 1 < lane.sizes.length ? meeting(heir, to + 1, own(to)) : [right, lane.y, own(to)],
  );
  return outline(sections);
}

/** @param {Lane} lane @param {Geometry} geometry @param {string[]} names Of the columns. */
function bandMark(lane, geometry, names) {
  const { x } = geometry;
  const spells = spellsOf(lane);
  const pauses = d3.pairs(spells, ([, to], [from]) => `M${x(to + 1)} ${lane.y}H${x(from - 1)}`);
  const paint = paintOf(lane.band.community);
  const href = linkTo("communities", lane.band.community);
  const mark = svg(
    "a",
    { class: "band", href, tabindex: -1, "aria-hidden": "true", $fill: paint, $stroke: paint },
    svg("path", { d: spells.map((spell) => spellPath(lane, spell, geometry)).join("") }),
    pauses.length > 0 && svg("path", { class: "dashed", d: pauses.join("") }),
  );
  tipByPosition(mark, (left) => {
    const column = d3.leastIndex(names.keys(), (each) => Math.abs(x(each) - left)) ?? 0;
    return `${laneName(lane)}\n${names[column]}: ${plural(lane.sizes[column], "member")}`;
  });
  return mark;
}

/**
 * The name of a band that has ended: inside it if there is room, and otherwise beside it.
 * @param {Lane} lane @param {boolean} below Keeps it clear of a bend that goes up.
 * @param {Geometry} geometry
 */
function epitaph(lane, below, { x, thickness, right, bend, parentOf }) {
  /** @param {number} left @param {number} length */
  const placed = (left, length) => {
    const text = fitText(laneName(lane), Math.min(EPITAPH, length));
    const covers = (/** @type {number} */ column) =>
      x(column + 1) > left && x(column - 1) < left + textWidth(text);
    const under = lane.sizes.filter((_, column) => covers(column)).map(thickness);
    return { text, x: left, covers, under };
  };
  const start = x(lane.first) + (parentOf(lane, lane.first) ? BEND : 0);
  const straight = x(lane.last - bend) - start;
  const inside = placed(start + 4, straight);
  if (straight > 80 && Math.min(...inside.under) >= 16) return { ...inside, dy: 0 };
  const length = Math.min(EPITAPH, Math.max(48, right / 4), textWidth(laneName(lane)));
  const beside = placed(Math.max(10, Math.min(start, right - length)), length);
  return { ...beside, dy: (below ? 1 : -1) * (Math.max(0, ...beside.under) / 2 + 9) };
}

/** A link to an event, on its band. @param {Brief} event @param {number} x @param {number} y */
function eventMark({ id, type, headline, time }, x, y) {
  const tip = `${headline}\n${formatTime(time)}`;
  return svg(
    "a",
    { class: `mark ${type}`, href: linkTo("events", id), "aria-label": tip, "data-tip": tip },
    svg("circle", { cx: x, cy: y, r: 9 }),
    svg("path", { d: GLYPHS[type], transform: `translate(${x - 6} ${y - 6}) scale(0.75)` }),
  );
}

/** Finds the lanes that a lane comes out of and goes into. @param {Flow} flow @param {Lane[]} lanes */
function kinship(flow, lanes) {
  const columnOf = columnFinder(flow.steps);
  const byId = d3.index(lanes, (lane) => lane.band.community);
  const byColumn = d3.group(flow.events, (event) => columnOf(event.time));
  const laneOf = (/** @type {Part[]} */ parts) =>
    parts.map((part) => byId.get(part.community)).find(Boolean);
  /** @param {"before" | "after"} side @param {"before" | "after"} other */
  const across = (side, other) => (/** @type {Lane} */ lane, /** @type {number} */ column) => {
    const holds = (/** @type {Brief} */ event) =>
      event[side].some((part) => part.community === lane.band.community);
    return laneOf(byColumn.get(column)?.find(holds)?.[other] ?? []);
  };
  const [parentOf, mergedInto] = [across("after", "before"), across("before", "after")];
  const heirOf = (/** @type {Lane} */ lane, /** @type {number} */ column) =>
    mergedInto(lane, column) ?? (column > lane.last ? byId.get(lane.band.heir ?? -1) : undefined);
  return { byColumn, laneOf, parentOf, heirOf };
}

/** @param {Flow} flow @returns {Drawing} */
export function drawFlow(flow) {
  const lanes = orderLanes(lanesOf(flow), flow);
  const names = stepNames(flow.steps);
  const final = names.length - 1;
  const { byColumn, laneOf, parentOf, heirOf } = kinship(flow, lanes);
  const living = lanes.filter((lane) => lane.last === final);
  const fullest = d3.max(names, (_, column) => d3.sum(lanes, (lane) => lane.sizes[column])) ?? 1;
  const largest = d3.max(lanes, (lane) => d3.max(lane.sizes)) ?? 1;
  const perMember = Math.min(340 / fullest, 84 / largest);
  const thickness = (/** @type {number} */ size) => size && Math.max(2, size * perMember);

  return (width) => {
    const gutter = widest(living.map(laneName), Math.min(230, width * 0.3));
    const right = width - gutter - 14;
    const pitch = (right - BEND / 2) / names.length;
    const x = (/** @type {number} */ column) => (column + 0.5) * pitch;
    const bend = Math.ceil(BEND / pitch);
    const geometry = { x, thickness, right, bend, parentOf, heirOf };

    const kin = (/** @type {Lane} */ lane) =>
      heirOf(lane, lane.last + 1) ?? parentOf(lane, lane.first);
    const leansUp = (/** @type {Lane} */ lane) =>
      lanes.indexOf(kin(lane) ?? lane) < lanes.indexOf(lane);
    const epitaphs = new Map(
      lanes
        .filter((lane) => lane.last < final)
        .map((lane) => [lane, epitaph(lane, leansUp(lane), geometry)]),
    );
    /** @param {Lane} lane @returns {Room} */
    const room = (lane) => {
      const name = epitaphs.get(lane);
      return lane.sizes.map((size, column) => {
        const half = Math.max(9, thickness(size) / 2 + 3);
        if (name?.covers(column)) return [Math.max(half, 9 - name.dy), Math.max(half, 9 + name.dy)];
        return lane.first - 1 <= column && column <= lane.last + 1 ? [half, half] : null;
      });
    };
    const height = stackLanes(lanes, room, (lane) => Boolean(kin(lane)) && !leansUp(lane));

    const labels = lanes.map((lane) => {
      const name = epitaphs.get(lane);
      const text = name
        ? label(name.x, lane.y + name.dy, name.text, "start", {
            class: name.dy !== 0 && "halo ended",
          })
        : label(right + 10, lane.y, fitText(laneName(lane), gutter));
      const href = linkTo("communities", lane.band.community);
      // A name between two bands takes a dot of its own band's colour.
      const dot =
        name &&
        name.dy !== 0 &&
        svg("circle", {
          cx: name.x - 6,
          cy: lane.y + name.dy,
          r: 3,
          $fill: paintOf(lane.band.community),
        });
      return svg("a", { href, "data-tip": laneName(lane) }, dot, text);
    });
    const marks = [...byColumn].map(([column, events]) =>
      events.map((event) => {
        const lane = laneOf(
          event.type === "split" ? event.before : [...event.after, ...event.before],
        );
        return lane && eventMark(event, Math.max(10, x(column)), lane.y);
      }),
    );
    const bands = lanes.map((lane) => bandMark(lane, geometry, names));
    const axis = bottomAxis(columnTicks(names, x, width), 0, height + 4, width);
    return canvas(width, height + 30, axis, bands, labels, marks);
  };
}
