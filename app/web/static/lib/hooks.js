// Hooks for what the user does, and for changes outside the page's own state.

import { useLayoutEffect, useRef, useState } from "./html.js";

/** An event handler `run` that does `work` once at a time. Gives {run, isBusy, error}. */
export function useAction(work) {
  const [state, setState] = useState({ isBusy: false });
  const isRunning = useRef(false);
  async function run(event) {
    event?.preventDefault();
    if (isRunning.current) return;
    isRunning.current = true;
    setState({ isBusy: true });
    try {
      await work(event);
      setState({ isBusy: false });
    } catch (error) {
      setState({ isBusy: false, error });
    }
    isRunning.current = false;
  }
  return { ...state, run };
}

/** Listen for as long as the component is shown. */
export function useEvent(target, type, handle) {
  const newest = useRef();
  newest.current = handle;
  useLayoutEffect(() => {
    const listener = (event) => newest.current(event);
    target.addEventListener(type, listener);
    return () => target.removeEventListener(type, listener);
  }, [target, type]);
}

/** Draw again whenever `source` sends a change event. */
export function useChanges(source) {
  const [, setCount] = useState(0);
  useEvent(source, "change", () => setCount((count) => count + 1));
  return source;
}

const NARROW = matchMedia("(max-width: 40rem)");
export const useIsNarrow = () => useChanges(NARROW).matches;

/** A ref whose element takes the focus when it appears. */
export function useFocus() {
  const ref = useRef();
  useLayoutEffect(() => {
    ref.current?.focus();
  }, []);
  return ref;
}
