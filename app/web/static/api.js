// Calls to the API. Paths are relative, so that the page also works behind a proxy's prefix.

const KEY = "gerdq.key";
export const apiKey = {
  get: () => sessionStorage.getItem(KEY),
  set: (key) => sessionStorage.setItem(KEY, key),
  forget: () => sessionStorage.removeItem(KEY),
};

export class ApiError extends Error {
  /** `status` is 0 when no answer came. */
  constructor(status, body) {
    super(detailOf(status, body));
    this.status = status;
  }
}

function detailOf(status, body) {
  try {
    return JSON.parse(body).detail;
  } catch {
    return status ? `The server answered ${status}.` : "The server does not answer, or a chosen file has changed.";
  }
}

const authorization = () => (apiKey.get() ? { Authorization: `Bearer ${apiKey.get()}` } : {});

/** path`jobs/${id}`, with each value kept to one segment. */
export const path = (strings, ...values) => String.raw(strings, ...values.map(encodeURIComponent));

async function send(url, { headers, ...request } = {}) {
  const response = await fetch(url, { ...request, headers: { ...authorization(), ...headers } }).catch(() => {
    throw new ApiError(0);
  });
  if (!response.ok) throw new ApiError(response.status, await response.text());
  return response;
}

export async function get(url, query = {}) {
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value !== null && value !== undefined));
  return (await send(given.size ? `${url}?${given}` : url)).json();
}

export async function post(url, body = {}) {
  const headers = { "Content-Type": "application/json" };
  return (await send(url, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

export const remove = (url) => send(url, { method: "DELETE" });
export const blob = async (url) => (await send(url)).blob();

/** Send [name, value] pairs as a multipart form. `fetch` cannot tell how much has been sent. */
export function upload(url, fields, { onProgress, signal } = {}) {
  const form = new FormData();
  for (const field of fields) form.append(...field);
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", url);
    for (const header of Object.entries(authorization())) request.setRequestHeader(...header);
    request.upload.onprogress = (event) => onProgress?.(event.loaded / event.total);
    request.onloadend = () => {
      const { status, responseText } = request;
      if (status >= 200 && status < 300) resolve(JSON.parse(responseText));
      else reject(new ApiError(status, responseText));
    };
    signal?.addEventListener("abort", () => request.abort());
    request.send(form);
  });
}
