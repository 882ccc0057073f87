// The actor-by-time picture: a row for each actor, coloured at each step by its community.

import { bottomAxis, canvas, columnTicks, label, legend } from "./axes.js";
import { svg } from "./dom.js";
import { OTHERS_PAINT, keyPaints } from "./paint.js";
import { fitText, widest } from "./text.js";
import { tipByPosition } from "./tip.js";

/** The most rows that are named. */
const NAMED_ROWS = 60;

/**
 * Each row's unbroken stretches in one community.
 * @param {ActorTime["cells"]} cells
 */
function stretchesOf(cells) {
  /** @type {{row: number, from: number, to: number, community: number}[]} */
  const stretches = [];
  for (const [row, column, community] of cells.toSorted((a, b) => a[0] - b[0] || a[1] - b[1])) {
    const last = stretches.at(-1);
    if (last?.row === row && last.to === column && last.community === community) last.to += 1;
    else stretches.push({ row, from: column, to: column + 1, community });
  }
  return stretches;
}

/**
 * @param {ActorTime} plot
 * @param {object} [options]
 * @param {(community: number) => string} [options.name]
 * @param {(actor: string) => string} [options.link]
 * @param {number[]} [options.order] The communities that come first, in colours and the legend. By
 *   default, those that fill most of the picture.
 * @returns {Drawing}
 */
export function drawActorTime({ columns, actors, cells }, options = {}) {
  const { name = (community) => `Community ${community}`, link } = options;
  const stretches = stretchesOf(cells);
  const groups = d3.group(stretches, (stretch) => stretch.community);
  const area = (/** @type {typeof stretches} */ group) => d3.sum(group, (s) => s.to - s.from);
  const largest = d3.sort(groups, ([, group]) => -area(group)).map(([community]) => community);
  const paints = keyPaints(options.order ?? largest);
  const paint = (/** @type {number} */ community) => paints.get(community) ?? OTHERS_PAINT;
  const keyed = (options.order ?? d3.sort(largest)).filter((c) => groups.has(c) && paints.has(c));
  /** @type {[string, Paint][]} */
  const entries = keyed.map((community) => [name(community), paint(community)]);
  if (groups.size > keyed.length) entries.push(["Others", OTHERS_PAINT]);
  const named = actors.length <= NAMED_ROWS;

  return (width) => {
    const left = named ? widest(actors, Math.min(220, width / 3)) + 10 : 0;
    const across = (width - left) / Math.max(1, columns.length);
    const down = named ? (actors.length > 1 ? 15 : 36) : Math.min(8, 720 / actors.length);
    const [bottom, thickness] = [down * actors.length, down > 4 ? down * 0.8 : down];
    const x = (/** @type {number} */ column) => left + column * across;

    const bars = [...groups].map(([community, group]) => {
      const boxes = group.map(
        ({ row, from, to }) => `M${x(from)} ${row * down}H${x(to)}v${thickness}H${x(from)}z`,
      );
      return svg("path", { d: boxes.join(""), $fill: paint(community), "fill-opacity": 0.75 });
    });
    const names = (named ? actors : []).map((actor, row) => {
      const text = label(left - 8, row * down + thickness / 2, fitText(actor, left - 10), "end");
      return link ? svg("a", { href: link(actor) }, text) : text;
    });
    const key = legend(entries, bottom + 26, width);
    const ticks = columnTicks(columns, (column) => x(column + 0.5), width);
    const axis = bottomAxis(ticks, 0, bottom, width);
    const picture = canvas(width, bottom + 26 + key.height, axis, bars, names, key.marks);
    tipByPosition(picture, (px, py) => {
      const [row, column] = [Math.floor(py / down), Math.floor((px - left) / across)];
      const at = stretches.find((s) => s.row === row && s.from <= column && column < s.to);
      return at && `${actors[row]}\n${columns[column]}\n${name(at.community)}`;
    });
    return picture;
  };
}
