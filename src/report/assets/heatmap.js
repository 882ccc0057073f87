// A grid of shaded cells.

import { bottomAxis, canvas, columnTicks, label, leftAxis, sideTitle } from "./axes.js";
import { svg } from "./dom.js";
import { shade } from "./paint.js";
import { fitText, formatNumber, widest } from "./text.js";
import { tipByPosition } from "./tip.js";

/** How many shades there are. The cells of one shade are one path, so a large grid stays light. */
const SHADES = 48;

/** @param {Heatmap} heatmap @returns {Drawing} */
export function drawHeatmap({ x_label, y_label, columns, rows, values, domain }) {
  const cells = values.flatMap((line, row) =>
    line.flatMap((value, column) => (value === null ? [] : [{ row, column, value }])),
  );
  const [low = 0, high = 0] = d3.extent([...domain, ...cells.map((cell) => cell.value)]);
  const level = (/** @type {number} */ value) =>
    Math.round(((value - low) / (high - low || 1)) * SHADES) / SHADES;

  return (width) => {
    const left = widest(rows, width / 4) + (y_label ? 30 : 10);
    const across = (width - left) / columns.length;
    const down = Math.min(36, Math.max(1, Math.min(across, 420) / 2, 320 / rows.length));
    const bottom = down * rows.length;
    const x = (/** @type {number} */ column) => left + (column + 0.5) * across;
    const y = (/** @type {number} */ row) => (row + 0.5) * down;
    const gap = Math.min(across, down) > 8 ? 1 : -0.3;

    const square = (/** @type {typeof cells[0]} */ { row, column }) =>
      `M${left + column * across} ${row * down}h${across - gap}v${down - gap}h${gap - across}z`;
    const shaded = d3
      .groups(cells, (cell) => level(cell.value))
      .map(([share, group]) => svg("path", { d: group.map(square).join(""), fill: shade(share) }));
    const numbers = (across >= 44 && down >= 18 ? cells : []).map(({ row, column, value }) => {
      const ink = level(value) > 0.6 ? "#111" : "#fff";
      return label(x(column), y(row), formatNumber(value), "middle", { $fill: ink });
    });

    const everyRow = d3.range(0, rows.length, Math.ceil(16 / down));
    const rowTicks = everyRow.map((row) => /** @type {[number, string]} */ ([y(row), rows[row]]));
    const names = across >= 44 ? columns.map((name) => fitText(name, across - 4)) : null;
    const keyTop = bottom + (x_label ? 50 : 32);
    const keyLeft = width - 160 - widest([formatNumber(high)], 80) - 8;
    const key = d3.range(40).map((step) => {
      const fill = shade(step / 39);
      return svg("rect", { x: keyLeft + step * 4, y: keyTop, width: 4.5, height: 10, fill });
    });
    const picture = canvas(
      width,
      keyTop + 14,
      leftAxis(rowTicks, left, left),
      bottomAxis(
        names?.map((n, at) => [x(at), n]) ?? columnTicks(columns, x, width),
        bottom,
        bottom,
        width,
      ),
      sideTitle(y_label, bottom / 2),
      label((left + width) / 2, bottom + 35, x_label, "middle"),
      [shaded, numbers, key],
      label(keyLeft - 8, keyTop + 5, formatNumber(low), "end"),
      label(keyLeft + 168, keyTop + 5, formatNumber(high)),
    );
    tipByPosition(picture, (px, py) => {
      const [row, column] = [Math.floor(py / down), Math.floor((px - left) / across)];
      const value = values[row]?.[column];
      if (value === undefined) return null;
      return `${formatNumber(value)}\n${y_label} ${rows[row]}\n${x_label} ${columns[column]}`;
    });
    return picture;
  };
}
