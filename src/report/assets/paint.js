// Colours for series and communities. theme.css gives their values, for light and dark.

/** How many there are. Each is most like the one that is half of this away. */
const PAINTS = 8;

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

/** From 0 to 1, dark to light, so that it reads in grey too. These are five stops of viridis. */
export const shade = d3.interpolateRgbBasis([
  "#440154",
  "#3b528b",
  "#21918c",
  "#5ec962",
  "#fde725",
]);
