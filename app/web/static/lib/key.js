// The API key. A request that the server refuses waits here for another key, so no form loses what it holds.

const STORED = "gerdq.key";

class ApiKey extends EventTarget {
  /** While a key is wanted: its promise, and whether the server refused an earlier one. */
  asking = null;

  get value() {
    return sessionStorage.getItem(STORED);
  }

  /** Resolves once there is a key to try in place of `refused`. */
  replace(refused) {
    if (!this.asking && this.value === refused) {
      sessionStorage.removeItem(STORED);
      this.asking = { ...Promise.withResolvers(), wasRefused: refused !== null };
      this.dispatchEvent(new Event("change"));
    }
    return this.asking?.promise;
  }

  give(key) {
    sessionStorage.setItem(STORED, key);
    this.asking.resolve();
    this.asking = null;
    this.dispatchEvent(new Event("change"));
  }

  forget() {
    sessionStorage.removeItem(STORED);
    location.reload();
  }
}

export const apiKey = new ApiKey();
