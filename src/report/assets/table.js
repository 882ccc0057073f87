// Tables.

import { html, refill } from "./dom.js";
import { pager } from "./panel.js";
import { explained, termTip } from "./terms.js";
import { formatCell } from "./text.js";

const TABLE_ROWS = 20;

/**
 * @param {Child[]} headings @param {Child[][]} rows
 * @param {(column: number) => boolean} numeric Which columns are set to the right.
 */
export function plainTable(headings, rows, numeric) {
  /** @param {"th" | "td"} tag @param {Child[]} cells */
  const line = (tag, cells) =>
    html(
      "tr",
      {},
      cells.map((cell, column) => html(tag, { class: numeric(column) && "number" }, cell)),
    );
  const body = rows.map((row) => line("td", row));
  const parts = [html("thead", {}, line("th", headings.map(explained))), html("tbody", {}, body)];
  return html("div", { class: "scroll" }, html("table", {}, parts));
}

/** Gives a column's fractions the same decimals, so that they line up. @param {Cell[]} cells */
function columnFormat(cells) {
  const numbers = cells.filter((cell) => typeof cell === "number").map(Math.abs);
  const largest = d3.max(numbers) ?? 0;
  if (numbers.every(Number.isInteger) || largest < 0.01) return formatCell;
  const fixed = d3.format(`,.${largest <= 1 ? 3 : largest < 100 ? 2 : 1}f`);
  return (/** @type {Cell} */ cell) => (typeof cell === "number" ? fixed(cell) : formatCell(cell));
}

/**
 * Shows a column's cells, with its best marked. Numbers that read the same are equal, and where all
 * are equal none is best.
 * @param {Cell[]} cells @param {Table["best"][0]} best
 * @returns {(cell: Cell) => Child}
 */
function columnCells(cells, best) {
  const format = columnFormat(cells);
  const numbers = cells.filter((cell) => typeof cell === "number");
  if (!best || new Set(numbers.map(format)).size < 2) return format;
  const winner = format((best === "highest" ? d3.max(numbers) : d3.min(numbers)) ?? null);
  return (cell) => (format(cell) === winner ? html("strong", {}, winner) : format(cell));
}

/** A table that the reader can sort and page through. @param {Table} table */
export function sortableTable({ columns, rows, best }) {
  const frame = html("div");
  const numeric = columns.map((_, at) => rows.every((row) => typeof row[at] !== "string"));
  const formats = columns.map((_, at) =>
    columnCells(
      rows.map((row) => row[at]),
      best[at],
    ),
  );

  /** @param {number} by A column, or -1 for the given order. @param {boolean} down @param {number} offset */
  function show(by, down, offset) {
    const compare = down ? d3.descending : d3.ascending;
    const known = rows.filter((row) => row[by] !== null);
    known.sort((a, b) => compare(a[by] ?? 0, b[by] ?? 0) || 0);
    const sorted = [...known, ...rows.filter((row) => row[by] === null)];
    const headings = columns.map((name, at) => {
      const click = () => show(at, at === by ? !down : numeric[at], 0);
      const arrow = at === by && (down ? " ↓" : " ↑");
      const term = { class: termTip(name) && "term", "data-tip": termTip(name) };
      return html("button", { click, "aria-label": `Sort by ${name}`, ...term }, name, arrow);
    });
    const page = sorted
      .slice(offset, offset + TABLE_ROWS)
      .map((row) => row.map((cell, at) => formats[at](cell)));
    refill(frame, [
      plainTable(headings, page, (at) => numeric[at]),
      pager(offset, TABLE_ROWS, rows.length, (next) => show(by, down, next)),
    ]);
  }
  show(-1, false, 0);
  return frame;
}
