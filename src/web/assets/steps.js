// Turns changes over time into one column for each step. Silences take no room.

import { drawActorTime } from "../../report/assets/actor-time.js";
import { timeFormatFor } from "../../report/assets/text.js";
import { communityName } from "./parts.js";
import { linkTo } from "./route.js";

/** Names the columns by the ends of their steps. @param {Time[]} steps */
export function stepNames(steps) {
  return steps.map(timeFormatFor(steps));
}

/**
 * Finds the column of a time. The last one takes in the open step.
 * @param {Time[]} steps
 */
export function columnFinder(steps) {
  const ends = steps.slice(0, -1).map((step) => +new Date(step));
  return (/** @type {Time} */ time) => d3.bisectLeft(ends, +new Date(time));
}

/**
 * What held in each column, given the changes in order.
 * @template T
 * @param {Time[]} steps @param {[Time, T][]} changes @param {T} initial
 */
export function perStep(steps, changes, initial) {
  const columnOf = columnFinder(steps);
  const values = steps.map(() => initial);
  for (const [time, value] of changes) values.fill(value, columnOf(time));
  return values;
}

/**
 * The actor-by-time picture of some actors, from the first step at which any had a community.
 * @param {Actor[]} actors @param {Time[]} steps @param {Leaders} leaders
 * @param {number[]} foremost The communities that have first choice of colours.
 */
export function drawMemberships(actors, steps, leaders, foremost) {
  const rows = actors.map(({ history }) => {
    /** @type {[Time, number | null][]} */
    const changes = history.map(({ time, community }) => [time, community]);
    return perStep(steps, changes, null);
  });
  const start = Math.max(
    0,
    steps.findIndex((_, column) => rows.some((row) => row[column] !== null)),
  );
  /** @type {ActorTime["cells"]} */
  const cells = rows.flatMap((places, row) =>
    places.flatMap((place, column) => (place === null ? [] : [[row, column - start, place]])),
  );
  const commonest = d3.groupSort(
    cells,
    (group) => -group.length,
    (cell) => cell[2],
  );
  const names = actors.map(({ actor }) => actor);
  return drawActorTime(
    { columns: stepNames(steps).slice(start), actors: names, cells },
    {
      name: (community) => communityName(community, leaders[community]),
      link: (actor) => linkTo("actors", actor),
      order: [...new Set([...foremost, ...commonest])],
    },
  );
}
