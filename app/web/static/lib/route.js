// The address after the #, which says what the page shows.

import { withQuery } from "./api.js";
import { useEffect, useState } from "./html.js";

function decoded(segment) {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

function current() {
  const [place, query] = location.hash.split("?");
  return {
    place,
    segments: place.split("/").slice(1).map(decoded),
    query: Object.fromEntries(new URLSearchParams(query)),
  };
}

/** `#/jobs/7/accept?recall=0.9` gives the `segments` ["jobs", "7", "accept"] and the `query` {recall: "0.9"}. */
export function useRoute() {
  const [route, setRoute] = useState(current);
  useEffect(() => {
    const follow = () => setRoute(current());
    addEventListener("hashchange", follow);
    follow();
    return () => removeEventListener("hashchange", follow);
  }, []);
  return route;
}

export function go(place, query) {
  location.hash = withQuery(place, query);
}

/** Change the query, without a step in the history. */
export function setQuery(query) {
  location.replace(withQuery(current().place, query));
}

/** Write what the view already shows into the query, for a reload or a shared link. */
export function noteQuery(query) {
  history.replaceState(null, "", withQuery(current().place, query));
}
