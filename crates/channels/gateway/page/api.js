// @ts-check
// Requests to the gateway.

import { clear, describe, report } from "./problems.js";
import { credential } from "./storage.js";

/** The gateway's refusal, or with status 0, its silence. */
export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @type {(path: string, options: RequestInit, secret: string) => Promise<any>} */
async function request(path, options, secret) {
  // A header is bytes, so a password goes as UTF-8.
  const bytes = String.fromCharCode(...new TextEncoder().encode(secret));
  const headers = new Headers(bytes ? { authorization: `Bearer ${bytes}` } : {});
  const response = await fetch(path, { ...options, headers }).catch(() => null);
  const body = await response?.json().catch(() => null);
  if (!response || !body) throw new Refusal(0, "Tollgate does not answer.");
  if (!response.ok) throw new Refusal(response.status, body.error?.message ?? response.statusText);
  return body;
}

/** Leaves out the fields that are empty. @type {(fields: Record<string, string | number | undefined>) => string} */
export function query(fields) {
  const pairs = Object.entries(fields).filter(([, value]) => value !== undefined && value !== "");
  return pairs.length ? `?${new URLSearchParams(pairs.map(([name, value]) => [name, String(value)]))}` : "";
}

/** Throws a `Refusal`.
 * @type {(path: string, fields?: Record<string, string | number | undefined>, secret?: string) => Promise<any>} */
export const get = (path, fields = {}, secret = credential()) => request(`console/${path}${query(fields)}`, {}, secret);

/** Does what a person asked for. If it is refused, the banner says why, and the result is null.
 * @type {(path: string, body?: object) => Promise<any>} */
export async function post(path, body = {}) {
  clear("action");
  return attempt(request(path, { method: "POST", body: JSON.stringify(body) }, credential()));
}

/** The same for any other work. @type {<T>(work: Promise<T>) => Promise<?T>} */
export async function attempt(work) {
  try {
    return await work;
  } catch (error) {
    report("action", describe(error));
    return null;
  }
}
