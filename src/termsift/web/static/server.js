// Talking to termsift. While it cannot be reached, requests wait and are tried again.

import { setting } from "./storage.js";
import { language, say } from "./words.js";

const RETRY_MS = 1000;
const CAUSES = {
  changed: "labelling.error_changed",
  no_text: "labelling.error_no_text",
  no_class: "labelling.error_no_class",
  class_exists: "labelling.error_class_exists",
  bad_name: "labelling.error_bad_name",
  nothing_to_undo: "labelling.nothing_to_undo",
  undo_blocked: "labelling.error_undo_blocked",
  not_written: "labelling.error_not_written",
  too_few_labels: "labelling.error_too_few_labels",
};

/** The name that was given in this browser, which a team's server takes with every request. */
export const labeller = setting("labeller") || null;
const identity = labeller ? { labeller } : {};

/** `trouble` is null, "gone" or "replaced" (by a run with another token). It sends "change" events. */
export const connection = Object.assign(new EventTarget(), { trouble: null });

/** The JSON at a route. A list among the parameters repeats its name. */
export async function get(route, parameters, signal) {
  return (await respond(route, parameters, signal)).json();
}

/** The whole response at a route. */
export function respond(route, parameters = {}, signal = null) {
  const pairs = Object.entries({ ...identity, ...parameters }).flatMap(([name, value]) =>
    [value].flat().map((one) => [name, one]),
  );
  return request(`${route}?${new URLSearchParams(pairs)}`, { signal });
}

/** The JSON answer to a write. It has a random key, so the server carries it out once if it is sent again. */
export async function post(route, body) {
  const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const options = {
    method: "POST",
    headers: { "Content-Type": "application/json", "Idempotency-Key": key },
    body: JSON.stringify(body),
  };
  return (await request(labeller ? `${route}?${new URLSearchParams(identity)}` : route, options)).json();
}

export function report(trouble) {
  if (trouble === connection.trouble) return;
  connection.trouble = trouble;
  connection.dispatchEvent(new Event("change"));
}

export function pause(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** The response. A refusal is thrown, with the server's own message. */
async function request(url, options) {
  for (;;) {
    const response = await fetch(url, options).catch(() => null);
    options.signal?.throwIfAborted();
    report(response === null ? "gone" : response.status === 403 ? "replaced" : null);
    if (!connection.trouble) return response.ok ? response : Promise.reject(await refusal(response));
    await pause(RETRY_MS);
  }
}

/** An error in the page's language. The server's own message is in English, and says more. */
async function refusal(response) {
  const { detail, cause } = await response.json().catch(() => ({}));
  const english = typeof detail === "string" ? detail : `${response.status} ${response.statusText}`;
  const words = language === "en" ? english : say(CAUSES[cause] ?? "labelling.error", { detail: english });
  return new Error(words, { cause });
}
