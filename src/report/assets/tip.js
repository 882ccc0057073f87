// The one tooltip. Any element with `data-tip` shows it, under the pointer or on focus.

import { html } from "./dom.js";

const tip = html("div", { class: "tip", role: "tooltip", hidden: true });

/** @param {string | null | undefined} text @param {number} x @param {number} y */
function showTip(text, x, y) {
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  if (!tip.isConnected) document.body.append(tip);
  const left = Math.min(x + 14, document.documentElement.clientWidth - tip.offsetWidth - 8);
  const above = y + tip.offsetHeight + 24 > innerHeight;
  tip.style.left = `${Math.max(8, left)}px`;
  tip.style.top = `${above ? y - tip.offsetHeight - 12 : y + 16}px`;
}

/** @param {Event} event */
function tipOf({ target }) {
  return target instanceof Element ? target.closest("[data-tip]")?.getAttribute("data-tip") : null;
}

/**
 * Gives a figure a tooltip that depends on where the pointer is.
 * @param {SVGElement} figure
 * @param {(x: number, y: number) => string | null | undefined} describe
 */
export function tipByPosition(figure, describe) {
  figure.addEventListener("pointermove", (event) => {
    figure.setAttribute("data-tip", describe(...d3.pointer(event, figure)) ?? "");
  });
}

addEventListener("pointermove", (event) => showTip(tipOf(event), event.clientX, event.clientY));
addEventListener("focusin", (event) => {
  const box = document.querySelector(":focus-visible")?.getBoundingClientRect();
  showTip(box && tipOf(event), box?.left ?? 0, box?.bottom ?? 0);
});
for (const type of ["scroll", "hashchange", "focusout", "keydown"]) {
  addEventListener(type, () => showTip(null, 0, 0));
}
