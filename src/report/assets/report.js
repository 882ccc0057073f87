// Shows the report that the document was saved with.

import { drawActorTime } from "./actor-time.js";
import { drawBars } from "./bars.js";
import { drawChart } from "./chart.js";
import { embedded, html } from "./dom.js";
import { drawHeatmap } from "./heatmap.js";
import { emptyNote, figurePanel, panel, tiles, topBar } from "./panel.js";
import { sortableTable } from "./table.js";
import { termList } from "./terms.js";
import { formatCell } from "./text.js";

/** How to draw a plot, unless it is empty. @param {Exclude<Plot, {kind: "table"}>} plot */
function drawingOf(plot) {
  switch (plot.kind) {
    case "chart":
      return drawChart(plot);
    case "bars":
      return plot.groups.length > 0 && plot.series.length > 0 && drawBars(plot);
    case "heatmap":
      return plot.rows.length > 0 && plot.columns.length > 0 && drawHeatmap(plot);
    case "actor_time":
      return plot.cells.length > 0 && drawActorTime(plot);
  }
}

/** @param {Figure} figure */
function showFigure({ title, plot, ...options }) {
  if (plot.kind === "table") return panel(title, sortableTable(plot), options);
  const drawing = drawingOf(plot);
  return drawing
    ? figurePanel(title, drawing, options)
    : panel(title, emptyNote("No data"), options);
}

const report = /** @type {FigureReport} */ (embedded());
const blocks = report.blocks.map((block) => {
  if ("figure" in block) return showFigure(block.figure);
  if ("terms" in block) return panel("Terms", termList(block.terms), { wide: true });
  if ("note" in block) return html("p", { class: "note wide" }, block.note);
  return html("h2", { class: "section wide" }, block.heading);
});
const warnings = report.warnings.map((warning) => html("li", {}, warning));
document.title = `${report.title} · eddyline`;
document.body.append(
  topBar(html("span", { class: "spacer" })),
  html(
    "main",
    {},
    html("div", { class: "title" }, html("h1", {}, report.title), html("p", {}, report.subtitle)),
    warnings.length > 0 && html("ul", { class: "warnings", "aria-label": "Warnings" }, warnings),
    report.facts.length > 0 && tiles(report.facts.map(([name, cell]) => [name, formatCell(cell)])),
    html("div", { class: "grid" }, blocks),
  ),
);
