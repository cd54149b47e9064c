// Calls to the API. Paths are relative, so that the page also works behind a proxy's prefix.

import { apiKey } from "./key.js";

const UPLOAD_RETRIES = 4;

export class ApiError extends Error {
  /** `status` is 0 when no answer came. `problem` is the server's problem document. */
  constructor(status, body) {
    const problem = problemOf(status, body);
    super(problem.detail + (status === 403 && apiKey.value ? " To enter it, choose “Forget key” above." : ""));
    Object.assign(this, { status, problem });
  }

  /** Whether the same request may succeed later. */
  get isPassing() {
    return [0, 429, 502, 503, 504].includes(this.status);
  }
}

function problemOf(status, body) {
  try {
    return JSON.parse(body);
  } catch {
    return { detail: status ? `The server answered ${status}.` : "The server does not answer." };
  }
}

/** path`jobs/${id}`, with each value kept to one segment. */
export const path = (strings, ...values) => String.raw(strings, ...values.map(encodeURIComponent));

/** An address with a query, less the parameters that are null or undefined. */
export function withQuery(url, query = {}) {
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value !== null && value !== undefined));
  return given.size ? `${url}${url.includes("?") ? "&" : "?"}${given}` : url;
}

/** Call `attempt(headers)`, and again with each new key until the server takes one. */
async function authorized(attempt) {
  for (;;) {
    const key = apiKey.value;
    try {
      return await attempt(key ? { Authorization: `Bearer ${key}` } : {});
    } catch (error) {
      if (error.status !== 401) throw error;
      await apiKey.replace(key);
    }
  }
}

/** The response, as soon as its headers have come. */
export function send(url, { headers, ...request } = {}) {
  return authorized(async (authorization) => {
    const response = await fetch(url, { ...request, headers: { ...authorization, ...headers } }).catch(noAnswer);
    if (!response.ok) throw new ApiError(response.status, await response.text());
    return response;
  });
}

function noAnswer() {
  throw new ApiError(0);
}

export const randomName = () => crypto.getRandomValues(new Uint32Array(4)).join("");

const unanswered = new Map();

/** Post so that a repeat, after the reply was lost, has no second effect. */
export async function postOnce(url, body) {
  const request = JSON.stringify([url, body]);
  if (!unanswered.has(request)) unanswered.set(request, randomName());
  const reply = await sendJson("POST", url, body, { "Idempotency-Key": unanswered.get(request) });
  unanswered.delete(request);
  return reply;
}

async function sendJson(method, url, body = {}, more = {}) {
  const headers = { "Content-Type": "application/json", ...more };
  return (await send(url, { method, headers, body: JSON.stringify(body) })).json().catch(noAnswer);
}

export const get = async (url, query) => (await send(withQuery(url, query))).json().catch(noAnswer);
export const blob = async (url) => (await send(url)).blob().catch(noAnswer);
export const post = (url, body) => sendJson("POST", url, body);
export const patch = (url, body) => sendJson("PATCH", url, body);
export const put = (url, body) => sendJson("PUT", url, body);
export const remove = (url) => send(url, { method: "DELETE" });

/** Send [name, value] pairs as a multipart form, and again while the server has no turn for it. */
export async function upload(url, fields, options = {}) {
  for (let left = UPLOAD_RETRIES; ; left--) {
    try {
      return await sendForm(url, fields, options);
    } catch (error) {
      if (error.status !== 429 || left === 0) throw error;
      await new Promise((resolve) => setTimeout(resolve, 1000 * error.retryAfter));
      if (options.signal?.aborted) throw error;
    }
  }
}

/** `fetch` cannot tell how much has been sent. */
function sendForm(url, fields, { onProgress, signal }) {
  const form = new FormData();
  for (const field of fields) form.append(...field);
  const unsent = JSON.stringify({ detail: "The server does not answer, or a file has changed since you chose it." });
  return authorized((headers) => {
    const [request, { promise, resolve, reject }] = [new XMLHttpRequest(), Promise.withResolvers()];
    request.open("POST", url);
    for (const header of Object.entries(headers)) request.setRequestHeader(...header);
    request.upload.onprogress = (event) => onProgress?.(event.loaded / event.total);
    request.onloadend = () => {
      const { status, responseText } = request;
      if (status >= 200 && status < 300) return resolve(JSON.parse(responseText));
      const retryAfter = Number(request.getResponseHeader("Retry-After")) || 1;
      reject(Object.assign(new ApiError(status, status ? responseText : unsent), { retryAfter }));
    };
    signal?.addEventListener("abort", () => request.abort());
    request.send(form);
    return promise;
  });
}
