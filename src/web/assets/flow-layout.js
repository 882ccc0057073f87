// Decides where the bands of a flow chart run. Each keeps to one height, so the eye can follow it.

import { columnFinder, instant, perStep } from "./steps.js";

/** The bands that have a size at some step, as lanes not yet placed. @param {Flow} flow */
export function lanesOf(flow) {
  const columnOf = columnFinder(flow.steps);
  const final = flow.steps.length - 1;
  /** @type {Lane[]} */
  const lanes = flow.bands.flatMap((band) => {
    const sizes = perStep(flow.steps, band.sizes, 0);
    // One that came and went within a column has that column.
    const [[arrival, size], born] = [band.sizes[0], columnOf(band.since)];
    if (!sizes.some(Boolean) && columnOf(arrival) < final) sizes[columnOf(arrival)] = size;
    const [first, last] = [sizes.findIndex(Boolean), sizes.findLastIndex(Boolean)];
    const isBorn = first > 0 && born === first;
    const isOver = band.ended !== null && instant(band.ended) <= instant(flow.steps[final]);
    return first < 0 ? [] : [{ band, sizes, first, last, isBorn, isOver, y: 0 }];
  });
  /** @param {number | null} community @param {number} column */
  const laneAt = (community, column) =>
    lanes.find((lane) => lane.band.community === community && lane.sizes[column]);
  for (const lane of lanes) {
    if (lane.isBorn) lane.parent = laneAt(lane.band.parent, lane.first - 1);
    if (lane.isOver) lane.heir = laneAt(lane.band.heir, lane.last + 1);
  }
  return lanes;
}

/**
 * Orders lanes from the top, with those that fork or join as near each other as can be.
 * Otherwise the older come first, so that the chart holds still as it grows.
 * @param {Lane[]} lanes
 */
export function orderLanes(lanes) {
  const chains = d3.sort(lanes, (lane) => lane.band.community).map((lane) => [lane]);
  const pairs = chains.flatMap(([lane]) =>
    [lane.parent, lane.heir].flatMap((kin) => (kin ? [[lane, kin]] : [])),
  );
  for (const ends of pairs) {
    const place = (/** @type {Lane} */ lane) => chains.findIndex((chain) => chain.includes(lane));
    const [upper, lower] = d3.sort(ends, place);
    if (place(upper) === place(lower)) continue;
    const [stays, [joins]] = [chains[place(upper)], chains.splice(place(lower), 1)];
    const nearTop = (/** @type {Lane[]} */ chain, /** @type {Lane} */ lane) =>
      chain.indexOf(lane) < (chain.length - 1) / 2;
    const above = nearTop(stays, upper);
    if (nearTop(joins, lower) === above) joins.reverse();
    stays.splice(above ? 0 : stays.length, 0, ...joins);
  }
  return chains.flat();
}

/**
 * Stacks lanes in order, each as high as those above it allow. Returns the height that they take.
 * @param {Lane[]} lanes @param {(lane: Lane) => Room} room
 * @param {(lane: Lane) => boolean} sinks Which lanes then go as low as those below them allow.
 */
export function stackLanes(lanes, room, sinks) {
  const top = lanes[0]?.sizes.map(() => 0) ?? [];
  for (const lane of lanes) {
    const needs = room(lane);
    lane.y = d3.max(needs, (need, column) => need && top[column] + need[0]) ?? 0;
    needs.forEach((need, column) => need && (top[column] = lane.y + need[1]));
  }
  const height = d3.max(top) ?? 0;
  const bottom = top.map(() => height);
  for (const lane of lanes.toReversed()) {
    const needs = room(lane);
    if (sinks(lane))
      lane.y = d3.min(needs, (need, column) => need && bottom[column] - need[1]) ?? 0;
    needs.forEach((need, column) => need && (bottom[column] = lane.y - need[0]));
  }
  return height;
}
