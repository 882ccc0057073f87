// Tables.

import { html, refill } from "./dom.js";
import { pager } from "./panel.js";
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
  const parts = [html("thead", {}, line("th", headings)), html("tbody", {}, body)];
  return html("div", { class: "scroll" }, html("table", {}, parts));
}

/** A table that the reader can sort and page through. @param {Table} table */
export function sortableTable({ columns, rows }) {
  const frame = html("div");
  const numeric = columns.map((_, at) => rows.some((row) => typeof row[at] === "number"));

  /** @param {number} by A column, or -1 for the given order. @param {boolean} down @param {number} offset */
  function show(by, down, offset) {
    const compare = down ? d3.descending : d3.ascending;
    const known = rows.filter((row) => row[by] !== null);
    known.sort((a, b) => compare(a[by] ?? 0, b[by] ?? 0) || 0);
    const sorted = [...known, ...rows.filter((row) => row[by] === null)];
    const headings = columns.map((name, at) => {
      const click = () => show(at, at === by ? !down : numeric[at], 0);
      const arrow = at === by && (down ? " ↓" : " ↑");
      return html("button", { click, "aria-label": `Sort by ${name}` }, name, arrow);
    });
    const page = sorted.slice(offset, offset + TABLE_ROWS).map((row) => row.map(formatCell));
    refill(frame, [
      plainTable(headings, page, (at) => numeric[at]),
      pager(offset, TABLE_ROWS, rows.length, (next) => show(by, down, next)),
    ]);
  }
  show(-1, false, 0);
  return frame;
}
