// A community's view: its members, history and measures.

import { drawChart } from "../../report/assets/chart.js";
import { html } from "../../report/assets/dom.js";
import { distinctPaints, paintOf } from "../../report/assets/paint.js";
import { figurePanel, panel, tiles } from "../../report/assets/panel.js";
import { formatNumber, formatTime } from "../../report/assets/text.js";
import { actorChips, communityLink, eventsPanel, leadersOf, swatch, viewTitle } from "./parts.js";
import { slot } from "./slot.js";
import { drawMemberships, perStep } from "./steps.js";

/** @param {number | null} share */
export function formatShare(share) {
  return share === null ? "–" : share.toFixed(2);
}

/** The charts of its size and its measures at each step of its life. @param {CommunityDetail} detail */
function historyPanels({ community, history, steps, ended }) {
  /** @type {[Time, State | null][]} */
  const changes = history.map((state) => [state.time, state]);
  const states = perStep(steps, changes, null).flatMap((state, column) => {
    const time = +new Date(steps[column]);
    return state && (ended === null || time <= +new Date(ended)) ? [{ ...state, time }] : [];
  });
  /** @param {string} name @param {(state: State) => number | null} value @returns {Series} */
  const series = (name, value) => {
    return { name, mark: "line", points: states.map((state) => [state.time / 1000, value(state)]) };
  };
  /** @param {Series[]} all @param {Axis["domain"]} domain @param {number} height */
  const chart = (all, domain, height) => {
    const [x, y] = [{ label: "" }, { label: "", domain }];
    return drawChart({
      x: { ...x, scale: "time" },
      y: { ...y, scale: "linear" },
      series: all,
      height,
    });
  };
  const size = series("Members", (state) => state.size);
  const measures = /** @type {const} */ (["na", "sc", "hi"]).map((key) =>
    series(key.toUpperCase(), (state) => (state.size ? state[key] : null)),
  );
  return [
    figurePanel("Size", chart([{ ...size, mark: "area", paint: paintOf(community) }], null, 192)),
    figurePanel("NA, SC and HI", chart(measures, [0, 1], 170)),
  ];
}

/** @param {CommunityDetail} detail */
function showCommunity(detail) {
  const { community, members, size, ended, heir, leaders, timeline, steps } = detail;
  const foremost = heir === null ? [community] : [community, heir];
  const paint = distinctPaints(foremost);
  const about = [
    `Community ${community} · since ${formatTime(detail.since)}`,
    ended !== null && ` · ended ${formatTime(ended)}`,
    heir !== null && [
      ", when most of its members went to ",
      communityLink(heir, leaders[heir], paint(heir)),
    ],
  ];
  const shown =
    timeline.length < size ? `its ${timeline.length} most active members` : "its members";
  const picture = figurePanel(
    "Actors by time",
    drawMemberships(timeline, steps, leaders, foremost),
    { wide: true, caption: `Where ${shown} belonged at each step.` },
  );
  const roll = panel(ended === null ? "Members" : "Last members", actorChips(members, size), {
    wide: true,
    caption: "Most active first.",
  });
  return [
    viewTitle(swatch(paintOf(community)), leadersOf(members) || `Community ${community}`, about),
    tiles([
      ["Members", formatNumber(size), ended === null ? "now" : "before it ended"],
      ["Node activity (NA)", formatShare(detail.na), "how often members come back"],
      ["Self-citation (SC)", formatShare(detail.sc), "links from a member to itself"],
      ["Homogeneity (HI)", formatShare(detail.hi), "how evenly members send links"],
    ]),
    html("div", { class: "grid" }, historyPanels(detail), picture, roll),
  ];
}

/** @param {Source} source @param {string} id */
export function communityView(source, id) {
  return [
    slot(() => source.community(id), showCommunity),
    /^\d{1,15}$/.test(id) && eventsPanel(source, { community: Number(id) }),
  ];
}
