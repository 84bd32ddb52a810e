// Calls to the REST API. The key lives in this tab alone, and no cookie is used.

const KEY = "vitrify.key";

export const key = {
  get: () => sessionStorage.getItem(KEY),
  set: (text) => sessionStorage.setItem(KEY, text),
  forget: () => sessionStorage.removeItem(KEY),
};

/** A refusal, with its RFC 9457 problem. `status` is 0 if no answer came. */
export class ApiError extends Error {
  constructor(status, problem) {
    super(problem.detail);
    this.status = status;
    this.problem = problem;
  }

  get mayPass() {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

/** A tag for templates: each value stays one segment of the path. */
export function path(parts, ...values) {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

export function query(values) {
  const given = Object.entries(values).filter(([, value]) => value != null && value !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

export function get(route, values = {}) {
  return send(route + query(values), { signal: AbortSignal.timeout(15_000) });
}

export function post(route, body = {}) {
  return send(route, { method: "POST", body: body instanceof FormData ? body : JSON.stringify(body) });
}

export async function download(route, name) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await send(route, {}, "blob"));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

async function send(route, options, reader = "json") {
  const headers = { Authorization: `Bearer ${key.get()}` };
  let response;
  try {
    response = await fetch(`v1/${route}`, { ...options, headers, cache: "no-store" });
    if (response.ok) return await response[reader]();
  } catch {
    throw new ApiError(0, { detail: "the service does not answer" });
  }
  const unread = { detail: `the service answered with status ${response.status}` };
  const error = new ApiError(response.status, await response.json().catch(() => unread));
  if (response.status === 401) dispatchEvent(new Event("key-refused"));
  throw error;
}
