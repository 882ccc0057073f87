// The furniture of a page: its bar, tiles, panels and pagers.

import { html, svg } from "./dom.js";
import { explained } from "./terms.js";
import { formatNumber } from "./text.js";

/** What a saved figure needs from the style sheet. */
const SAVED_STYLES = [
  ...["fill", "fill-opacity", "opacity", "font-size", "font-weight", "paint-order"],
  ...["stroke", "stroke-width", "stroke-opacity", "stroke-dasharray", "stroke-linecap"],
];

/** The width of a figure on a sheet of A4 or US Letter, in pixels. */
const PRINTED_WIDTH = 690;

/** How to draw each figure's frame at a width. @type {WeakMap<Element, (width?: number) => void>} */
const redrawings = new WeakMap();

/** @param {number} [width] By default, the width that each has on the screen. */
function redrawFigures(width) {
  for (const frame of document.querySelectorAll(".figure")) redrawings.get(frame)?.(width);
}

// Printing lays the page out anew, but tells no observer of sizes.
addEventListener("beforeprint", () => redrawFigures(PRINTED_WIDTH));
addEventListener("afterprint", () => redrawFigures());

/** A line icon on a grid of 16. @param {string} path */
export function icon(path) {
  const attributes = { class: "icon", viewBox: "0 0 16 16", "aria-hidden": "true" };
  return svg("svg", attributes, svg("path", { d: path }));
}

/**
 * @param {string} label @param {string} path @param {() => void} action
 * @param {boolean} [idle] It would do nothing, but keeps the focus.
 */
function iconButton(label, path, action, idle = false) {
  const state = { "aria-label": label, "data-tip": label, "aria-disabled": `${idle}` };
  return html("button", { class: "tool", ...state, click: () => idle || action() }, icon(path));
}

/** Switches between light and dark. The choice lasts where the browser lets a page store it. */
function themeButton() {
  const root = document.documentElement;
  const remember = (/** @type {(store: Storage) => void} */ use) => {
    try {
      use(localStorage);
    } catch {
      // Storage is blocked, so the choice lasts as long as the page.
    }
  };
  remember((store) => (root.dataset.theme = store.getItem("eddyline-theme") ?? ""));
  const toggle = () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const theme = (root.dataset.theme || system) === "dark" ? "light" : "dark";
    root.dataset.theme = theme;
    remember((store) => store.setItem("eddyline-theme", theme));
  };
  const halves = "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2v12M8 5h5M8 8h6M8 11h5";
  return iconButton("Switch between light and dark", halves, toggle);
}

/** The bar at the top of every page. @param {Child[]} children */
export function topBar(...children) {
  const logo = svg(
    "svg",
    { viewBox: "0 0 24 24", "aria-hidden": "true" },
    svg("path", { d: "M2 19c10 0 8-7 20-7", $stroke: "var(--paint-2)" }),
    svg("path", { d: "M2 5c10 0 8 7 20 7", $stroke: "var(--paint-1)" }),
  );
  const brand = html("a", { class: "brand", href: "#" }, logo, "eddyline");
  return html("header", { class: "bar" }, brand, children, themeButton());
}

/** A row of headline values. @param {[label: string, value: Child, hint?: string][]} facts */
export function tiles(facts) {
  const items = facts.map(([label, value, hint]) =>
    html(
      "div",
      { class: "tile" },
      html("dt", {}, explained(label)),
      html("dd", { class: typeof value === "string" && value.length > 11 && "long" }, value),
      hint && html("dd", { class: "hint" }, hint),
    ),
  );
  return html("dl", { class: "tiles" }, items);
}

/**
 * @param {string} title @param {Child} body
 * @param {{caption?: Child, tools?: Child, wide?: boolean}} [options]
 */
export function panel(title, body, { caption, tools, wide } = {}) {
  return html(
    "section",
    { class: wide ? "panel wide" : "panel", "aria-label": title },
    html("header", {}, html("h2", {}, title), tools),
    body,
    caption && html("p", { class: "caption" }, caption),
  );
}

/** Stands where there is nothing to show. @param {Child[]} words */
export function emptyNote(...words) {
  return html("p", { class: "empty" }, words);
}

/**
 * A panel whose picture is drawn again when its width changes, and can be saved.
 * @param {string} title @param {Drawing} draw @param {{caption?: Child, wide?: boolean}} [options]
 */
export function figurePanel(title, draw, options = {}) {
  const frame = html("div", { class: "figure" });
  let drawn = 0;
  // It watches a strip of no height, because drawing changes the frame's own size.
  const strip = html("div");
  const redraw = (width = strip.clientWidth) => {
    if (width === drawn) return;
    drawn = width;
    const picture = draw(drawn);
    picture.setAttribute("role", picture.querySelector("a") ? "group" : "img");
    picture.setAttribute("aria-label", title);
    frame.replaceChildren(picture);
  };
  redrawings.set(frame, redraw);
  const observer = new ResizeObserver(() => (strip.isConnected ? redraw() : observer.disconnect()));
  observer.observe(strip);
  const save = () => saveFigure(title, frame.querySelector("svg"));
  const tools = iconButton("Save as SVG", "M8 2v8M4.5 7 8 10.5 11.5 7M3 14h10", save);
  return panel(title, [strip, frame], { ...options, tools });
}

/**
 * Downloads a picture in the light theme's colours, since it is bound for a paper or a slide.
 * @param {string} title @param {Element | null} picture
 */
function saveFigure(title, picture) {
  const copy = picture?.cloneNode(true);
  if (!picture || !(copy instanceof Element)) return;
  picture.classList.add("on-paper");
  const twins = [copy, ...copy.querySelectorAll("*")];
  [picture, ...picture.querySelectorAll("*")].forEach((element, index) => {
    const [style, twin] = [getComputedStyle(element), twins[index]];
    for (const name of SAVED_STYLES) twin.setAttribute(name, style.getPropertyValue(name));
    for (const name of ["class", "style", "href", "data-tip"]) twin.removeAttribute(name);
  });
  const { fontFamily, backgroundColor } = getComputedStyle(picture);
  copy.setAttribute("font-family", fontFamily);
  copy.prepend(svg("rect", { width: "100%", height: "100%", fill: backgroundColor }));
  picture.classList.remove("on-paper");
  // XML has no way to write most control characters, which a name may hold.
  const text = new XMLSerializer().serializeToString(copy).replace(/\p{Cc}/gu, " ");
  const href = URL.createObjectURL(new Blob([text], { type: "image/svg+xml" }));
  html("a", { href, download: `${title.toLowerCase().replace(/[^\p{L}\d]+/gu, "-")}.svg` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/**
 * Moves through a list, if it has more than one page.
 * @param {number} offset @param {number} limit @param {number} total
 * @param {(offset: number) => void} go
 */
export function pager(offset, limit, total, go) {
  if (offset === 0 && total <= limit) return null;
  const end = Math.min(total, offset + limit);
  return html(
    "nav",
    { class: "pager", "aria-label": "Pages" },
    `${formatNumber(offset + 1)}–${formatNumber(end)} of ${formatNumber(total)}`,
    iconButton("Previous page", "M10 3 5 8l5 5", () => go(Math.max(0, offset - limit)), !offset),
    iconButton("Next page", "m6 3 5 5-5 5", () => go(end), end === total),
  );
}
