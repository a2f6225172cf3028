// @ts-check
// The devices with their state, and a plot of each logged sensor.

import { get } from "./api.js";
import { drawLine } from "./chart.js";
import { badge, element, fill, list, page, select } from "./dom.js";
import { DAY_MS, HOUR_MS, dotted, number, time } from "./format.js";

/** @import { Device, Series, View } from "./types.js" */

/** A limit switches an output off, and a sensor is logged, with no word to the gateway. */
const POLL_MS = 10_000;

/** @type {[string, string][]} */
const PERIODS = [
  [`${HOUR_MS}`, "Last hour"],
  [`${DAY_MS}`, "Last 24 hours"],
  [`${7 * DAY_MS}`, "Last 7 days"],
  [`${30 * DAY_MS}`, "Last 30 days"],
];

/** @type {(fields: URLSearchParams, refreshNow: () => void) => View} */
export function devicesView(_, refreshNow) {
  const devices = list("devices", "No device is declared. Add a section such as [gpio.led] to the config.");
  const plots = list("columns", "No reading was logged in this time.");
  const period = select("Period", PERIODS, `${DAY_MS}`);
  const sensors = element("section", "stack", element("header", "page-head", element("h3", "", "Sensor logs"), period), plots);
  sensors.hidden = true;
  let plottedAt = -Infinity;
  let timer = 0;
  period.onchange = () => {
    plottedAt = -Infinity;
    refreshNow();
  };

  /** @returns {Promise<void>} */
  async function plot() {
    plottedAt = performance.now();
    const until = Date.now();
    const since = until - Number(period.value);
    /** @type {Series[]} */
    const series = (await get("sensors", { since })).series;
    sensors.hidden = false;
    fill(plots, series.map((each) => ({ ...each, since })), (each) => drawSeries(each, since, until));
  }

  /** @type {View["refresh"]} */
  async function refresh({ parts }) {
    clearTimeout(timer);
    timer = setTimeout(() => document.hidden || refreshNow(), POLL_MS);
    fill(devices, (await get("devices")).devices, drawDevice);
    if (parts.includes("sensors") && performance.now() - plottedAt > 3 * POLL_MS) await plot();
  }
  return { node: page("Devices", null, devices, sensors), refresh, pauseMs: 1000 };
}

/** @type {(device: Device) => HTMLElement} */
function drawDevice({ name, family, summary, simulated, state, value, left, last_cut, error }) {
  return element("section", "card device",
    element("header", "", element("h3", "", name), (state !== "unknown" || !value) && badge(state === "on" ? "warn" : "", state)),
    value && element("p", "", value),
    element("p", "dim", dotted(`${family}: ${summary}`, simulated && "simulated")),
    left && element("p", "dim", `Left: ${left}`),
    last_cut && element("p", "callout warn", `Cut off: ${last_cut}`),
    error && element("p", "callout bad", error));
}

/** @type {(series: Series, since: number, until: number) => HTMLElement} */
function drawSeries(series, since, until) {
  const { sensor, quantity, unit, last: [readAt, value] } = series;
  return element("section", "card",
    element("header", "",
      element("div", "", element("h3", "", dotted(sensor, quantity)), element("p", "dim", "Last read ", time(readAt))),
      element("p", "reading", `${number(value)} ${unit}`)),
    drawLine(series, since, until));
}
