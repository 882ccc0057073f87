// Grouped bars.

import { canvas, label, leftAxis, legend, sideTitle } from "./axes.js";
import { axisOver, scaleFor, ticksFor } from "./axes.js";
import { svg } from "./dom.js";
import { paintOf } from "./paint.js";
import { fitText, formatNumber, widest } from "./text.js";

/** @param {Bars} bars @returns {Drawing} */
export function drawBars({ label: title, groups, series }) {
  const values = [0, ...series.flatMap(([, each]) => each.map((value) => value ?? 0))];
  const axis = axisOver({ label: title, scale: "linear" }, values);
  return (width) => {
    const [top, bottom] = [20, 260];
    const y = scaleFor(axis, values, [bottom, top]);
    const ticks = ticksFor(axis, y, 5);
    const tickNames = ticks.map((tick) => tick[1]);
    const left = widest(tickNames, 90) + 30;
    const pitch = (width - left) / groups.length;
    const thickness = Math.min(56, (pitch * 0.8) / series.length);
    const middle = (/** @type {number} */ group) => left + (group + 0.5) * pitch;

    const numbered = widest(values.map(formatNumber), Infinity) <= thickness;
    const marks = series.map(([name, each], index) =>
      each.map((value, group) => {
        if (value === null) return null;
        const x = middle(group) + (index - series.length / 2) * thickness;
        const [text, head] = [formatNumber(value), Math.min(y(value), y(0))];
        const box = { x, y: head, width: Math.max(1, thickness - 2), rx: 2 };
        const tip = `${name}\n${groups[group]}: ${text}`;
        const height = Math.max(1, Math.abs(y(value) - y(0)));
        return [
          svg("rect", { ...box, height, $fill: paintOf(index + 1), "data-tip": tip }),
          numbered && label(x + box.width / 2, head - 9, text, "middle"),
        ];
      }),
    );
    const longest = widest(groups, 110);
    const slanted = longest > pitch - 6;
    const names = groups.map((name, group) => {
      const transform = `translate(${middle(group)} ${bottom + 14}) rotate(${slanted ? -40 : 0})`;
      const text = fitText(name, slanted ? longest : pitch - 6);
      const crowded = group % Math.ceil(18 / pitch) > 0;
      return !crowded && label(0, 0, text, slanted ? "end" : "middle", { transform });
    });
    const base = bottom + 26 + (slanted ? longest * 0.65 : 0);
    const entries = series.length > 1 ? series : [];
    const key = legend(
      entries.map(([name], index) => [name, paintOf(index + 1)]),
      base,
      width,
    );
    const frame = [leftAxis(ticks, left, width), sideTitle(title, (top + bottom) / 2)];
    return canvas(width, base + key.height, frame, marks, names, key.marks);
  };
}
