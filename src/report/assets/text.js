// Numbers, times and names as the reader sees them. Times are always in UTC.

const whole = d3.format(",");
const threeDigits = d3.format(",.3~r");
const scientific = d3.format(".2~e");

/** A number, whole or to three significant digits. @param {number | null | undefined} value */
export function formatNumber(value) {
  if (value === null || value === undefined || Number.isNaN(value)) return "–";
  if (Number.isInteger(value) || Math.abs(value) >= 100) return whole(Math.round(value));
  return Math.abs(value) < 1e-4 ? scientific(value) : threeDigits(value);
}

/** @param {Cell} cell */
export function formatCell(cell) {
  return typeof cell === "string" ? cell : formatNumber(cell);
}

/** "1 step", "2 steps". @param {number} count @param {string} noun */
export function plural(count, noun) {
  return `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * A format for these times, with no more precision than they need.
 * @param {(string | number)[]} times RFC 3339, or Unix milliseconds.
 */
export function timeFormatFor(times) {
  const all = (/** @type {number} */ ms) => times.every((time) => +new Date(time) % ms === 0);
  const clock = all(86_400_000) ? "" : all(60_000) ? " %H:%M" : " %H:%M:%S";
  const format = d3.utcFormat(`%Y-%m-%d${clock}`);
  return (/** @type {string | number} */ time) => format(new Date(time));
}

/** @param {string | number} time */
export function formatTime(time) {
  return timeFormatFor([time])(time);
}

const ruler = document.createElement("canvas").getContext("2d");

/** The width in pixels of a label in a figure. @param {string} text */
export function textWidth(text) {
  if (!ruler) return text.length * 7;
  if (!ruler.font.startsWith("12px")) {
    ruler.font = `12px ${getComputedStyle(document.documentElement).fontFamily}`;
  }
  return ruler.measureText(text).width;
}

/** The width of the widest label, up to `limit`. @param {string[]} labels @param {number} limit */
export function widest(labels, limit) {
  return Math.ceil(Math.min(limit, d3.max(labels, textWidth) ?? 0));
}

/** As much of a label as fits. @param {string} text @param {number} width */
export function fitText(text, width) {
  if (textWidth(text) <= width) return text;
  const letters = [...text].slice(0, Math.max(1, width / 3));
  while (letters.length > 1 && textWidth(`${letters.join("")}…`) > width) letters.pop();
  return `${letters.join("").replace(/[ ,.]+$/, "")}…`;
}
