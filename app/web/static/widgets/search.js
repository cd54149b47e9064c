// Searching a list. The address holds the search, and the list is found at its place after Back.

import { html, useLayoutEffect, useState } from "../lib/html.js";
import { noteQuery } from "../lib/route.js";
import { binder, Field, Input } from "./form.js";

const scrolled = new Map();

/** Gives the `filters`, which start as the address's query, and `bind` for their controls. */
export function useFilters(query) {
  const [filters, setFilters] = useState(query);
  useLayoutEffect(() => setFilters(query), [query]);
  function change(update) {
    noteQuery(update(filters));
    setFilters(update);
  }
  return { filters, bind: binder(filters, change) };
}

export function usePlace(name, isShown) {
  useLayoutEffect(() => {
    if (!isShown) return;
    scrollTo(0, scrolled.get(name) ?? scrollY);
    const note = () => scrolled.set(name, scrollY);
    addEventListener("click", note, { capture: true });
    return () => removeEventListener("click", note, { capture: true });
  }, [isShown]);
}

export const Search = ({ bind }) =>
  html`<${Field} label="Search"><${Input} type="search" placeholder="Name, tag or id" ...${bind("search")} /><//>`;
