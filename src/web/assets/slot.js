// Parts of the page that keep themselves up to date.
//
// A slot is in one of four states, and no two look alike: loading; showing an answer, even if that
// is "nothing"; failed, with no answer to show; and stale, showing an answer that it could not renew.

import { html, refill } from "../../report/assets/dom.js";
import { emptyNote, pager } from "../../report/assets/panel.js";
import { choice, choose } from "./route.js";

/**
 * An element that shows what `load` gives, and shows it anew when a refresh finds it changed.
 * @template T
 * @param {() => Promise<T>} load Fails with a RangeError if the thing does not exist.
 * @param {(answer: T) => Child} show
 */
export function slot(load, show) {
  const waiting = html("p", { class: "empty loading" }, "Loading…");
  const element = html("div", { class: "slot stack", refresh: () => void update() }, waiting);
  let [shown, busy, again] = ["", false, false];

  /** @param {unknown} error */
  function fail(error) {
    const cause = (error instanceof Error ? error.message : `${error}`).replace(/\.$/, "");
    const words = cause.replace(/`(.*)`/s, "“$1”");
    if (error instanceof RangeError) {
      shown = "";
      return refill(element, emptyNote("Not found: ", words, "."));
    }
    element.dataset.trouble = words;
    element.classList.toggle("stale", Boolean(shown));
    if (!shown) refill(element, html("p", { class: "empty warn" }, `Cannot load this: ${words}.`));
  }

  async function update() {
    if (busy) return void (again = true);
    [busy, again] = [true, false];
    const [outcome] = await Promise.allSettled([load()]);
    delete element.dataset.trouble;
    element.classList.remove("stale");
    try {
      if (outcome.status === "rejected") throw outcome.reason;
      const text = JSON.stringify(outcome.value);
      if (text !== shown) refill(element, show(outcome.value));
      shown = text;
    } catch (error) {
      fail(error);
    }
    busy = false;
    if (again) await update();
  }
  void update();
  return element;
}

/** Refreshes the slots in an element. @param {ParentNode} scope @param {string} [which] A selector. */
export function refreshSlots(scope, which = "") {
  for (const each of scope.querySelectorAll(`.slot${which}`)) {
    each.dispatchEvent(new Event("refresh"));
  }
}

/** Selects the slots whose last request failed. */
export const TROUBLED = "[data-trouble]";

/** Why a slot in an element could not be loaded, if one could not. @param {ParentNode} scope */
export function slotTrouble(scope) {
  return scope.querySelector(`.slot${TROUBLED}`)?.getAttribute("data-trouble") ?? null;
}

/**
 * A slot for a list that comes a page at a time.
 * @template T
 * @param {string} key Under which the address keeps the reader's place in the list.
 * @param {number} limit @param {(slice: Slice) => Promise<Page<T>>} load
 * @param {(items: T[]) => Child} show @param {string} none What to say of an empty list.
 */
export function pagedSlot(key, limit, load, show, none) {
  let offset = Number(/^\d{1,9}$/.exec(choice(key)));
  const frame = html("div");
  const go = (/** @type {number} */ next) => {
    offset = next;
    if (frame.isConnected) choose({ [key]: offset ? `${offset}` : "" });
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
