// Colours for series and communities. theme.css gives their values, for light and dark.

/** How many there are. Each is most like the one that is half of this away. */
const PAINTS = 8;

/** How many more a figure with a key has. They differ from the rest mostly in lightness. */
const KEY_ONLY_PAINTS = 4;

/** The colour of the communities that a key has no room for. */
export const OTHERS_PAINT = "var(--paint-others)";

/** The colour of a series or community by its number. @param {number} index */
export function paintOf(index) {
  return `var(--paint-${index % PAINTS})`;
}

/**
 * Colours for communities that appear together. Each has its usual colour, unless an earlier one
 * took it, or one like it, and another is still free.
 * @param {Iterable<number>} communities
 * @returns {(community: number) => Paint}
 */
export function distinctPaints(communities) {
  /** @type {Map<number, number>} */
  const chosen = new Map();
  for (const community of new Set(communities)) {
    if (chosen.size === PAINTS) break;
    const hues = chosen.size < PAINTS / 2 ? PAINTS / 2 : PAINTS;
    const taken = new Set([...chosen.values()].map((index) => index % hues));
    let index = community % PAINTS;
    while (taken.has(index % hues)) index = (index + 1) % PAINTS;
    chosen.set(community, index);
  }
  return (community) => paintOf(chosen.get(community) ?? community);
}

/**
 * Colours for a key: each of the first communities has its own, for as long as they last.
 * @param {number[]} communities
 * @returns {Map<number, Paint>}
 */
export function keyPaints(communities) {
  const usual = distinctPaints(communities);
  const keyed = communities.slice(0, PAINTS + KEY_ONLY_PAINTS);
  return new Map(keyed.map((each, at) => [each, at < PAINTS ? usual(each) : `var(--paint-${at})`]));
}

/** From 0 to 1, dark to light, so that it reads in grey too. These are five stops of viridis. */
export const shade = d3.interpolateRgbBasis([
  "#440154",
  "#3b528b",
  "#21918c",
  "#5ec962",
  "#fde725",
]);
