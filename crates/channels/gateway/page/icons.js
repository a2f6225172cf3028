// @ts-check
// Line drawings, on a grid of 24.

import { svg } from "./dom.js";

/** @type {Record<string, string>} */
const PATHS = {
  overview: "M4 4h7v9H4zM15 4h5v5h-5zM15 13h5v7h-5zM4 17h7v3H4z",
  chats: "M4 5h16v11H10l-4 4v-4H4z",
  log: "M9 6h11M9 12h11M9 18h11M4.5 6h.01M4.5 12h.01M4.5 18h.01",
  changes: "M6 3h9l4 4v14H6zM12.5 8v5M10 10.5h5M10 17h5",
  schedules: "M12 3a9 9 0 1 0 .01 0zM12 7v5l3 2",
  devices: "M7 7h10v10H7zM10 3v4M14 3v4M10 17v4M14 17v4M3 10h4M3 14h4M17 10h4M17 14h4",
  approvals: "M12 3l8 3v6c0 4-3 7.5-8 9-5-1.5-8-5-8-9V6zM9 12l2 2 4-4",
  ran: "M5 12.5l4.5 4.5L19 7.5",
  blocked: "M12 4a8 8 0 1 0 .01 0zM6.5 6.5l11 11",
  failed: "M6 6l12 12M18 6L6 18",
  running: "M12 4a8 8 0 1 1-8 8",
  unknown: "M9 9a3 3 0 1 1 4.5 2.6c-1 .6-1.5 1.2-1.5 2.4M12 18h.01",
  contradicted: "M12 4l9 16H3zM12 10v4M12 17h.01",
  verdict: "M9 3h6M10 3v6l-5 10a1.4 1.4 0 0 0 1 2h12a1.4 1.4 0 0 0 1-2L14 9V3M7.5 15h9",
  changed: "M4 20l1-4L16 5l3 3L8 19z",
  note: "M12 11v6M12 7h.01",
  back: "M14 6l-6 6 6 6",
};

/** @type {(name: string) => SVGElement} */
export function icon(name) {
  const attributes = { class: `icon ${name}-icon`, viewBox: "0 0 24 24", "aria-hidden": "true" };
  return svg("svg", attributes, svg("path", { d: PATHS[name] ?? PATHS.note }));
}
