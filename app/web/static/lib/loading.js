// Hooks that read from the server. A reply to an outdated question is never shown as current.

import { get, withQuery } from "./api.js";
import { useEffect, useMemo, useState } from "./html.js";

const RETRY_MS = 1500;
/** How far each list has been shown, so that Back finds it as it was left. */
const unfolded = new Map();

/**
 * Call `load(signal)` whenever `inputs` change. Gives {data, error, isCurrent, reload}.
 *
 * `keep` shows the old data until the new have come. `delay` waits for the inputs to settle. `again(data)` gives the
 * milliseconds until the next call, or false. While the server is away, it is tried again.
 */
export function useLoad(load, inputs, { keep = false, delay = 0, again = () => false } = {}) {
  const question = useMemo(() => ({}), inputs);
  const [answer, setAnswer] = useState({});
  const [round, setRound] = useState(0);

  useEffect(() => {
    const outdated = new AbortController();
    let timer = setTimeout(attempt, delay);
    async function attempt() {
      let wait;
      try {
        const data = await load(outdated.signal);
        if (outdated.signal.aborted) return;
        setAnswer({ question, data });
        wait = again(data);
      } catch (error) {
        if (outdated.signal.aborted) return;
        const holds = (old) => error.isPassing && old.question === question;
        setAnswer((old) => ({ question, error, data: holds(old) ? old.data : undefined }));
        wait = error.isPassing && RETRY_MS;
      }
      if (wait) timer = setTimeout(attempt, wait);
    }
    return () => {
      outdated.abort();
      clearTimeout(timer);
    };
  }, [question, round]);

  const isCurrent = answer.question === question;
  const { data, error } = isCurrent || keep ? answer : {};
  return { data, error, isCurrent, reload: () => setRound((count) => count + 1) };
}

/** A route's JSON; null where `url` is. */
export function useGet(url, query, options) {
  const address = url ? withQuery(url, query) : null;
  return useLoad(() => address && get(address), [address], options);
}

/** A list route, or another with `next_cursor`, as far as `more()` has asked. `list` names the part that is paged. */
export function usePages(url, query = {}, { list = "items", size = 25, ...options } = {}) {
  const address = withQuery(url, query);
  const wanted = useMemo(() => ({ count: Math.max(size, unfolded.get(address) ?? 0) }), [address]);
  async function load() {
    const items = [];
    let page;
    do {
      const limit = Math.min(wanted.count - items.length, 1000);
      page = await get(url, { ...query, limit, cursor: page?.next_cursor });
      items.push(...page[list]);
    } while (page.next_cursor && items.length < wanted.count);
    return { ...page, [list]: items };
  }
  const state = useLoad(load, [address], options);
  function more() {
    unfolded.set(address, (wanted.count *= 2));
    state.reload();
  }
  return { ...state, more };
}
