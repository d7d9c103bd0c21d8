// Requests to the server. The token stays in the page's query string, so a reload keeps it.

const TOKEN = new URLSearchParams(location.search).get("token");
const TIMEOUT_MILLISECONDS = 30_000;

/** A failed request. `status` is the HTTP status, or 0 if the server did not respond. */
export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** Send `body`, if any, as JSON, and return the parsed response. Throws ApiError. */
export async function sendRequest(method, path, body) {
  const headers = TOKEN ? { Authorization: `Bearer ${TOKEN}` } : {};
  if (body !== undefined) headers["Content-Type"] = "application/json";
  let response, text;
  try {
    const signal = AbortSignal.timeout(TIMEOUT_MILLISECONDS);
    response = await fetch(path, { method, headers, body: JSON.stringify(body), signal });
    text = await response.text();
  } catch {
    throw new ApiError(0, "The server is not responding.");
  }
  const isJson = response.headers.get("Content-Type")?.startsWith("application/json");
  const content = isJson ? JSON.parse(text) : null;
  if (response.ok) return content;
  const message = content?.detail ?? `The server failed with status ${response.status}.`;
  throw new ApiError(response.status, message);
}

/** GET `path` with the query `parameters`, omitting those that are null or undefined. */
export function getJson(path, parameters = {}) {
  const entries = Object.entries(parameters).filter(([, value]) => (value ?? null) !== null);
  return sendRequest("GET", entries.length ? `${path}?${new URLSearchParams(entries)}` : path);
}

export function postJson(path, body = {}) {
  return sendRequest("POST", path, body);
}
