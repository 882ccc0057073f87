// Builds elements. Strings always become text nodes, so nothing here can parse markup.

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes Functions are listeners, and `$name` is a style property.
 * @param {Child[]} children
 */
function furnish(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null || value === undefined || value === false) continue;
    if (typeof value === "function") element.addEventListener(name, value);
    else if (!name.startsWith("$")) element.setAttribute(name, value === true ? "" : `${value}`);
    else if (element instanceof HTMLElement || element instanceof SVGElement) {
      element.style.setProperty(name.slice(1), `${value}`);
    }
  }
  adopt(element, children);
  return element;
}

/** @param {Element} parent @param {Child} child */
function adopt(parent, child) {
  if (Array.isArray(child)) for (const each of child) adopt(parent, each);
  else if (child instanceof Node) parent.append(child);
  else if (child || child === 0) parent.append(`${child}`);
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag @param {Attributes} attributes @param {Child[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return furnish(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} K
 * @param {K} tag @param {Attributes} attributes @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Replaces an element's children. If one had the keyboard's focus, its successor gets it.
 * @param {HTMLElement} parent @param {Child} children
 */
export function refill(parent, children) {
  const identity = (/** @type {Element} */ element) =>
    element.getAttribute("href") ?? element.getAttribute("aria-label") ?? element.textContent;
  const focused = document.activeElement;
  const sought = focused && parent.contains(focused) ? identity(focused) : null;
  // Several may lead to one place. Going back to the first of them would keep Tab from getting on.
  const alike = () =>
    [...parent.querySelectorAll("a, button, [tabindex]")].filter((e) => identity(e) === sought);
  const rank = focused && sought !== null ? alike().indexOf(focused) : -1;
  // Figures are drawn after the next layout. Until then, hold the page's length and scroll.
  parent.style.minHeight = `${parent.offsetHeight}px`;
  parent.replaceChildren();
  adopt(parent, children);
  requestAnimationFrame(() =>
    setTimeout(() => {
      parent.style.minHeight = "";
      if (sought === null || document.activeElement !== document.body) return;
      const heir = alike()[rank] ?? alike().at(-1);
      if (heir instanceof HTMLElement || heir instanceof SVGElement) {
        heir.focus({ preventScroll: true });
      }
    }),
  );
}

/** The data that the document was saved with, or null. @returns {unknown} */
export function embedded() {
  return JSON.parse(document.getElementById("data")?.textContent ?? "null");
}
