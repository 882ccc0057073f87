// Lines, dots and histograms over two numeric axes.

import { bottomAxis, canvas, label, leftAxis, legend } from "./axes.js";
import { axisOver, scaleFor, sideTitle, ticksFor } from "./axes.js";
import { svg } from "./dom.js";
import { paintOf } from "./paint.js";
import { formatNumber, formatTime, textWidth, widest } from "./text.js";
import { tipByPosition } from "./tip.js";

/** @typedef {{x: number, y: number, size?: number, name?: string}} Point */
/** @typedef {{name: string, mark: Series["mark"], paint: Paint, points: Point[]}} Trace */
/** @typedef {import("./axes.js").Scale} ChartScale */

/** The series with only the points that can be drawn. @param {Chart} chart @returns {Trace[]} */
function tracesOf(chart) {
  /** @param {Axis} axis @param {number | null} value @returns {value is number} */
  const fits = (axis, value) => value !== null && (axis.scale !== "log" || value > 0);
  return chart.series.map(({ name, mark, paint, points, sizes, labels }, index) => ({
    name,
    mark,
    paint: paint ?? paintOf(index + 1),
    points: points.flatMap(([x, y], at) =>
      fits(chart.x, x) && fits(chart.y, y) ? [{ x, y, size: sizes?.[at], name: labels?.[at] }] : [],
    ),
  }));
}

/** Half the width of a histogram's bins. @param {Trace} trace */
function halfBin({ mark, points }) {
  if (mark !== "columns") return 0;
  return (d3.min(d3.pairs(points), ([a, b]) => Math.abs(b.x - a.x)) ?? 1) / 2;
}

/** @param {Trace} trace @param {ChartScale} x @param {ChartScale} y @returns {Child} */
function traceMarks(trace, x, y) {
  const { mark, paint, points } = trace;
  const floor = y.range()[0];
  if (mark === "columns") {
    const half = halfBin(trace);
    const columns = points.map((point) => {
      const [left, right] = [x(point.x - half), x(point.x + half)];
      const width = Math.max(1, right - left - 1);
      return svg("rect", { x: left + 0.5, y: y(point.y), width, height: floor - y(point.y) });
    });
    return svg("g", { $fill: paint, "fill-opacity": 0.7 }, columns);
  }
  const largest = d3.max(points, (point) => point.size) || 1;
  const dot = (/** @type {Point} */ { x: at, y: value, size }) => {
    const r = size === undefined ? 2.5 : 1.5 + 12 * Math.sqrt(size / largest);
    return svg("circle", { cx: x(at), cy: y(value), r });
  };
  if (mark === "dots") {
    const dots = d3.sort(points, (point) => -(point.size ?? 0)).map(dot);
    return svg("g", { class: "dots", $fill: paint, $stroke: paint }, dots);
  }
  const line = d3.line()(points.map((point) => [x(point.x), y(point.y)]));
  const under = line && `${line}V${floor}H${x(points[0].x)}Z`;
  return [
    mark === "area" && svg("path", { d: under, $fill: paint, "fill-opacity": 0.15 }),
    svg("path", { class: mark === "dashed" ? "line dashed" : "line", d: line, $stroke: paint }),
    mark !== "dashed" && points.length <= 16 && svg("g", { $fill: paint }, points.map(dot)),
  ];
}

/**
 * Describes the point nearest to the pointer.
 * @param {Chart} chart @param {Trace[]} traces @param {ChartScale} x @param {ChartScale} y
 */
function nearestPoint(chart, traces, x, y) {
  const all = traces.flatMap((trace) => trace.points.map((point) => ({ trace, point })));
  return (/** @type {number} */ left, /** @type {number} */ top) => {
    const distance = (/** @type {typeof all[0]} */ { trace, point }) =>
      Math.hypot(x(point.x) - left, (y(point.y) - top) * (trace.mark === "dots" ? 1 : 0.1));
    const nearest = d3.least(all, distance);
    if (!nearest || distance(nearest) > 40) return null;
    const { trace, point } = nearest;
    const time = chart.x.scale === "time";
    const where = time ? formatTime(point.x * 1000) : `${chart.x.label}: ${formatNumber(point.x)}`;
    const value = `${chart.y.label ? `${chart.y.label}: ` : ""}${formatNumber(point.y)}`;
    return [point.name ?? trace.name, where, value].filter(Boolean).join("\n");
  };
}

/** @param {Chart} chart @returns {Drawing} */
export function drawChart(chart) {
  const traces = tracesOf(chart);
  const rules = chart.rules ?? [];
  const xs = traces.flatMap((trace) => {
    const half = halfBin(trace);
    return trace.points.flatMap((point) => [point.x - half, point.x + half]);
  });
  const ys = traces.flatMap((trace) => trace.points.map((point) => point.y));
  const filled = traces.some(({ mark }) => mark === "columns" || mark === "area");
  if (filled) ys.push(chart.y.scale === "log" ? (d3.min(ys) ?? 1) / 2 : 0);
  // Large dots on an axis would cover its labels.
  const inset = chart.series.some((series) => series.sizes?.length) ? 12 : 0;
  const [xAxis, yAxis] = [axisOver(chart.x, xs), axisOver(chart.y, ys)];
  const named = traces.filter((trace) => trace.name);

  return (width) => {
    if (xs.length === 0) return canvas(width, 100, label(width / 2, 50, "No data", "middle"));
    const [top, bottom] = [14, chart.height ?? Math.min(280, Math.max(200, width / 2))];
    const y = scaleFor(chart.y, ys, [bottom - inset, top]);
    const yTicks = ticksFor(yAxis, y, bottom / 50);
    const tickNames = yTicks.map((tick) => tick[1]);
    const [left, right] = [widest(tickNames, 90) + (chart.y.label ? 30 : 10), width - 14];
    const x = scaleFor(chart.x, [...xs, ...rules.map((rule) => rule[0])], [left + inset, right]);
    const base = bottom + (chart.x.label ? 44 : 26);
    const key = legend(named.length > 1 ? named.map((t) => [t.name, t.paint]) : [], base, width);
    const ruleMarks = rules.map(([at, text], index) => {
      const flip = x(at) + textWidth(text) + 6 > right;
      const [side, row] = [x(at) + (flip ? -6 : 6), top + 8 + 15 * index];
      return [
        svg("line", { class: "rule", x1: x(at), x2: x(at), y1: top, y2: bottom }),
        label(side, row, text, flip ? "end" : "start", { class: "halo strong" }),
      ];
    });
    // A nested picture clips what lies outside a fixed domain, with room for the dots on its edge.
    const box = { x: left - 14, y: 0, width: right - left + 28, height: bottom + 14 };
    const clipped = svg(
      "svg",
      { ...box, viewBox: Object.values(box).join(" ") },
      traces.map((trace) => traceMarks(trace, x, y)),
    );
    const picture = canvas(
      width,
      base + key.height,
      leftAxis(yTicks, left, right),
      bottomAxis(ticksFor(xAxis, x, (right - left) / 90), top, bottom, width),
      sideTitle(chart.y.label, (top + bottom) / 2),
      label((left + right) / 2, bottom + 35, chart.x.label, "middle"),
      clipped,
      ruleMarks,
      key.marks,
    );
    tipByPosition(picture, nearestPoint(chart, traces, x, y));
    return picture;
  };
}
