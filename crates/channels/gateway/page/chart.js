// @ts-check
// Bar and line charts. The drawing stretches with the page, and its labels are ordinary text that does not.

import { element, svg } from "./dom.js";
import { count, day, moment, number } from "./format.js";

/** @import { Point, Series } from "./types.js" */

const WIDTH = 1000;
const HEIGHT = 100;
/** A pause in the readings of this many times the usual one breaks the line. */
const GAP = 4;

/**
 * @param {{label: string, top: string, bottom: string, from: string, to: string}} words
 * @param {SVGElement[]} shapes
 * @returns {HTMLElement}
 */
function frame({ label, top, bottom, from, to }, shapes) {
  const grid = svg("path", { class: "grid", d: [0, HEIGHT / 2, HEIGHT].map((y) => `M0 ${y}H${WIDTH}`).join("") });
  const attributes = { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", role: "img", "aria-label": label };
  /** @type {(classes: string, ...ends: string[]) => HTMLElement} */
  const axis = (classes, ...ends) => element("div", classes, ...ends.map((end) => element("span", "", end)));
  return element("div", "chart", axis("y", top, bottom), svg("svg", attributes, grid, ...shapes), axis("x", from, to));
}

/** @type {(days: {day: string, tokens: number}[]) => HTMLElement} */
export function drawBars(days) {
  const top = Math.max(1, ...days.map(({ tokens }) => tokens));
  const names = days.map((entry) => day(new Date(`${entry.day}T12:00`).getTime()));
  const lines = days.map(({ tokens }, index) => `${names[index]}: ${count(tokens, "token")}`);
  const step = WIDTH / days.length;
  const bars = days.map(({ tokens }, index) => {
    const height = tokens ? Math.max(1, (tokens / top) * HEIGHT) : 0;
    const shape = { class: "bar", x: (index + 0.18) * step, y: HEIGHT - height, width: step * 0.64, height };
    return svg("rect", shape, svg("title", {}, lines[index]));
  });
  return frame({ label: lines.join("; "), top: number(top), bottom: "0", from: names[0], to: names[names.length - 1] }, bars);
}

/** The line is the mean, and the band around it keeps the extremes, so that a spike is not averaged away.
 * @type {(series: Series, since: number, until: number) => HTMLElement} */
export function drawLine({ quantity, unit, points }, since, until) {
  const low = Math.min(...points.map((point) => point.low));
  const high = Math.max(...points.map((point) => point.high));
  /** @type {(time: number, value: number) => string} */
  const at = (time, value) => {
    const x = Math.min(1, Math.max(0, (time - since) / (until - since))) * WIDTH;
    const y = high === low ? HEIGHT / 2 : ((high - value) / (high - low)) * HEIGHT;
    return `${x.toFixed(1)} ${y.toFixed(1)}`;
  };
  const shapes = unbroken(points).flatMap((run) => {
    const edge = [...run.map((it) => at(it.time, it.high)), ...run.map((it) => at(it.time, it.low)).reverse()];
    return [
      svg("path", { class: "band", d: `M${edge.join("L")}z` }),
      svg("path", { class: "line", d: `M${run.map((it) => at(it.time, it.mean)).join("L")}h0` }),
    ];
  });
  const label = `${quantity}, between ${number(low)} and ${number(high)} ${unit}`;
  return frame({ label, top: number(high), bottom: number(low), from: moment(since), to: moment(until) }, shapes);
}

/** @type {(points: Point[]) => Point[][]} */
function unbroken(points) {
  const pauses = points.slice(1).map((point, index) => point.time - points[index].time);
  const usual = [...pauses].sort((a, b) => a - b)[pauses.length >> 1];
  /** @type {Point[][]} */
  const runs = [];
  points.forEach((point, index) => {
    if (index === 0 || pauses[index - 1] > GAP * usual) runs.push([]);
    runs[runs.length - 1].push(point);
  });
  return runs;
}
