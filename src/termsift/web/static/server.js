// Talking to termsift. While it cannot be reached, requests wait and are tried again.

const RETRY_MS = 1000;

/** `trouble` is null, "gone" or "replaced" (by a run with another token). It sends "change" events. */
export const connection = Object.assign(new EventTarget(), { trouble: null });

/** The JSON at a route. A list among the parameters repeats its name. */
export async function get(route, parameters, signal) {
  return (await respond(route, parameters, signal)).json();
}

/** The whole response at a route. */
export function respond(route, parameters = {}, signal = null) {
  const pairs = Object.entries(parameters).flatMap(([name, value]) =>
    [value].flat().map((one) => [name, one]),
  );
  return request(`${route}?${new URLSearchParams(pairs)}`, { signal });
}

export async function post(route, body) {
  const options = {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  return (await request(route, options)).json();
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

async function refusal(response) {
  const { detail } = await response.json().catch(() => ({}));
  return new Error(typeof detail === "string" ? detail : `${response.status} ${response.statusText}`);
}
