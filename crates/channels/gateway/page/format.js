// @ts-check
// Times and numbers, in the browser's locale and time zone.

import { element } from "./dom.js";

export const HOUR_MS = 3_600_000;
export const DAY_MS = 24 * HOUR_MS;

/** @type {(ms: number) => string} */
export const clock = (ms) => new Date(ms).toLocaleTimeString([], { hour: "2-digit", minute: "2-digit" });

/** @type {(ms: number) => string} */
export function day(ms) {
  const date = new Date(ms);
  const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  return date.toLocaleDateString([], { day: "numeric", month: "short", year });
}

/** Never "today", which a page that is left open overnight would get wrong. @type {(ms: number) => string} */
export const moment = (ms) => `${day(ms)}, ${clock(ms)}`;

/** @type {(ms: number) => HTMLElement} */
export function time(ms) {
  const date = new Date(ms);
  return Object.assign(element("time", "", moment(ms)), { dateTime: date.toJSON(), title: date.toLocaleString() });
}

/** @type {(value: number) => string} */
export const number = (value) => value.toLocaleString([], { maximumFractionDigits: 2 });

/** @type {(value: number, noun: string) => string} */
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

/** Joins the parts that there are. @type {(...parts: (string | null | undefined | false | 0)[]) => string} */
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");
