// Matches names as people type them, by the rules of src/web/search.rs.

/** How well a name matches, best first. */
export const MATCH = { exact: 0, whole: 1, part: 2, none: 3 };

/** Without the trimmings of an address, unless that is all that it has. @param {string} text */
export function bareName(text) {
  return text.replace(/^(https?:\/\/)?(mailto:)?(www\.)?|\/+$/gi, "") || text;
}

/** In capitals and without accents. @param {string} text */
function foldName(text) {
  const letters = text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "");
  return letters.toUpperCase().replace(/[ØŁĐ]/g, (letter) => "OLD"["ØŁĐ".indexOf(letter)]);
}

/** How well an actor matches a text, by either of its names. @param {string} text */
export function matcherOf(text) {
  const typed = text.trim();
  const sought = foldName(bareName(typed));
  const match = (/** @type {string} */ name) => {
    const folded = foldName(name);
    if (!folded.includes(sought)) return MATCH.none;
    if (name === typed) return MATCH.exact;
    return bareName(folded) === sought ? MATCH.whole : MATCH.part;
  };
  return (/** @type {Member} */ { actor, name }) =>
    Math.min(match(actor), name ? match(name) : MATCH.none);
}
