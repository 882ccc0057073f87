// Parts of the page that keep themselves up to date.

import { html, refill } from "../../report/assets/dom.js";
import { emptyNote, pager } from "../../report/assets/panel.js";

/**
 * An element that shows what `load` gives, and shows it anew when a refresh finds it changed.
 * If the service cannot be reached, it keeps what it has.
 * @template T
 * @param {() => Promise<T>} load Fails with a RangeError if the thing does not exist.
 * @param {(answer: T) => Child} show
 */
export function slot(load, show) {
  const waiting = html("p", { class: "empty loading" }, "Loading…");
  const element = html("div", { class: "slot stack", refresh: () => void update() }, waiting);
  let [shown, busy, again] = ["", false, false];

  async function update() {
    if (busy) return void (again = true);
    [busy, again] = [true, false];
    try {
      const answer = await load();
      const text = JSON.stringify(answer);
      if (text !== shown) refill(element, show(answer));
      shown = text;
    } catch (error) {
      const missing = error instanceof RangeError;
      if (missing || !shown) {
        const cause = error instanceof Error ? error.message : `${error}`;
        const message = cause.replace(/`(.*)`/s, "“$1”");
        refill(element, emptyNote(missing ? "Not found: " : "Cannot load this: ", message, "."));
        shown = "";
      }
    }
    busy = false;
    if (again) await update();
  }
  void update();
  return element;
}

/** Refreshes every slot in an element. @param {ParentNode} scope */
export function refreshSlots(scope) {
  for (const each of scope.querySelectorAll(".slot")) each.dispatchEvent(new Event("refresh"));
}

/**
 * A slot for a list that comes a page at a time.
 * @template T
 * @param {number} limit @param {(slice: Slice) => Promise<Page<T>>} load
 * @param {(items: T[]) => Child} show @param {string} none What to say of an empty list.
 */
export function pagedSlot(limit, load, show, none) {
  let offset = 0;
  const frame = html("div");
  const go = (/** @type {number} */ next) => {
    offset = next;
    refreshSlots(frame);
  };
  const loadPage = async () => {
    const slice = { offset, limit };
    const page = await load(slice);
    if (page.items.length === 0 && slice.offset > 0) go(0);
    return { ...page, ...slice };
  };
  const list = slot(loadPage, (page) =>
    page.total === 0
      ? emptyNote(none)
      : html("div", {}, show(page.items), pager(page.offset, limit, page.total, go)),
  );
  frame.append(list);
  return frame;
}
