// What figures have in common: a canvas, axes and a legend.

import { svg } from "./dom.js";
import { fitText, formatNumber, textWidth, widest } from "./text.js";

/** @typedef {d3.ScaleContinuousNumeric<number, number>} Scale */
/** @typedef {[position: number, label: string][]} Ticks */

/** @param {number} width @param {number} height @param {Child[]} children */
export function canvas(width, height, ...children) {
  return svg("svg", { width, height, viewBox: `0 0 ${width} ${height}` }, children);
}

/**
 * A line of text, centred on `y`.
 * @param {number} x @param {number} y @param {string} text
 * @param {"start" | "middle" | "end"} [anchor] @param {Attributes} [more]
 */
export function label(x, y, text, anchor = "start", more = {}) {
  return svg("text", { x, y, dy: "0.35em", "text-anchor": anchor, ...more }, text);
}

/**
 * A scale over `values`, or over the axis's own domain.
 * @param {Axis} axis @param {number[]} values @param {[number, number]} range @returns {Scale}
 */
export function scaleFor(axis, values, range) {
  const [low = 1, high = 1] = axis.domain ?? d3.extent(values);
  const scale = axis.scale === "log" ? d3.scaleLog() : d3.scaleLinear();
  scale.domain([low, high > low ? high : low + (Math.abs(low) || 1)]).range(range);
  return axis.domain || axis.scale === "time" ? scale : scale.nice();
}

/**
 * The axis, with no ticks between whole numbers if it follows values that are all whole.
 * @param {Axis} axis @param {number[]} values @returns {Axis}
 */
export function axisOver(axis, values) {
  return { ...axis, whole: !axis.domain && values.every(Number.isInteger) };
}

/** @param {Axis} axis @param {Scale} scale @param {number} count @returns {Ticks} */
export function ticksFor(axis, scale, count) {
  if (axis.scale === "time") {
    const dates = d3.scaleUtc().domain(scale.domain().map((seconds) => seconds * 1000));
    const name = (/** @type {Date} */ date) => {
      if (d3.utcDay(date) < date)
        return d3.utcFormat(date.getUTCSeconds() ? "%H:%M:%S" : "%H:%M")(date);
      return d3.utcFormat(d3.utcMonth(date) < date ? "%-d %b" : "%b %Y")(date);
    };
    return dates.ticks(count).map((date) => [scale(+date / 1000), name(date)]);
  }
  const named = scale.tickFormat(count);
  const possible = (/** @type {number} */ value) => !axis.whole || Number.isInteger(value);
  const values = scale.ticks(count).filter((value) => named(value) !== "" && possible(value));
  const exact = d3.format(",.6~r");
  const name = (/** @type {number} */ value) => (value < 1e-4 ? formatNumber : exact)(value);
  return values.map((value) => [scale(value), name(value)]);
}

/**
 * Ticks for as many of these columns as have room for their names, counting from the last that has.
 * @param {string[]} names @param {(column: number) => number} x @param {number} width
 * @returns {Ticks}
 */
export function columnTicks(names, x, width) {
  const length = widest(names, 160);
  const every = Math.ceil((length + 28) / (x(1) - x(0)));
  const last = names.findLastIndex((_, column) => x(column) + length / 2 < width + 16);
  const shown = d3.range(last, -1, -Math.max(1, every));
  return shown.map((column) => [x(column), names[column]]);
}

/**
 * Labels under `bottom`, each kept within `width`, with grid lines from `top`. If they would
 * touch, some are left out.
 * @param {Ticks} ticks @param {number} top @param {number} bottom @param {number} width
 * @returns {SVGGElement}
 */
export function bottomAxis(ticks, top, bottom, width) {
  const crowded = d3
    .pairs(ticks)
    .some(
      ([[a, one], [b, other]]) => Math.abs(b - a) < (textWidth(one) + textWidth(other)) / 2 + 3,
    );
  if (crowded)
    return bottomAxis(
      ticks.filter((_, at) => at % 2 === 0),
      top,
      bottom,
      width,
    );
  const marks = ticks.map(([x, text]) => {
    const half = textWidth(text) / 2;
    const middle = Math.max(half, Math.min(width - half, x));
    return [
      svg("line", { x1: x, x2: x, y1: top, y2: bottom + 4 }),
      Math.abs(middle - x) < 24 && label(middle, bottom + 15, text, "middle"),
    ];
  });
  return svg("g", { class: "axis" }, marks);
}

/** Labels before `left`, with grid lines. @param {Ticks} ticks @param {number} left @param {number} right */
export function leftAxis(ticks, left, right) {
  const marks = ticks.map(([y, text]) => [
    svg("line", { x1: left, x2: right, y1: y, y2: y }),
    label(left - 8, y, fitText(text, left - 8), "end"),
  ]);
  return svg("g", { class: "axis" }, marks);
}

/** The name of a vertical axis, at the left edge. @param {string} text @param {number} y */
export function sideTitle(text, y) {
  return label(0, 0, text, "middle", { transform: `translate(7 ${y}) rotate(-90)` });
}

/**
 * A legend that starts at `top` and wraps at `width`, with the height that it takes.
 * @param {[name: string, paint: Paint][]} entries @param {number} top @param {number} width
 */
export function legend(entries, top, width) {
  let [x, y] = [0, top + 12];
  const marks = entries.map(([name, paint]) => {
    const text = fitText(name, Math.min(260, width - 20));
    const length = textWidth(text) + 16;
    if (x > 0 && x + length > width) [x, y] = [0, y + 20];
    const start = x;
    x += length + 18;
    const swatch = svg("rect", { x: start, y: y - 5, width: 10, height: 10, rx: 2, $fill: paint });
    return [swatch, label(start + 16, y, text)];
  });
  return { marks, height: entries.length ? y + 10 - top : 0 };
}
