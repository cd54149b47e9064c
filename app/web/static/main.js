// Shows the view that the address names. A view is an async function from its place to its elements.

import { apiKey } from "./api.js";
import { fill, h } from "./dom.js";
import { graphView } from "./views/graph.js";
import { homeView } from "./views/home.js";
import { jobView } from "./views/job.js";
import { jobsView } from "./views/jobs.js";
import { keyView } from "./views/key.js";
import { button, card, heading, notice } from "./widgets.js";

const main = document.querySelector("main");
const forgetKey = document.querySelector("#forget-key");
let current;

function viewAt([section, id, ...rest], signal) {
  if (section === "graphs" && id) return graphView(id);
  if (section === "jobs") return id ? jobView(id, rest, signal) : jobsView();
  return homeView(signal);
}

function failure(error) {
  if (error.status === 401) return keyView(show);
  const title = error.status === 404 ? "Not found" : "That did not work";
  return card(null, heading(title), notice("bad", error.message), h("div", button("Try again", show)));
}

async function show() {
  const isFirst = !current;
  current?.abort();
  const { signal } = (current = new AbortController());
  main.ariaBusy = "true";
  let view;
  try {
    view = await viewAt(location.hash.split("/").slice(1).map(decodeURIComponent), signal);
  } catch (error) {
    view = failure(error);
  }
  if (signal.aborted) return;
  fill(main, h("div.stack", view)).ariaBusy = null;
  forgetKey.hidden = !apiKey.get();
  document.title = `${main.querySelector("h1").textContent} – GERDQ`;
  scrollTo(0, 0);
  const wanted = main.querySelector("[data-focus]");
  if (wanted) wanted.focus({ preventScroll: true });
  else if (!isFirst && !main.contains(document.activeElement)) main.querySelector("h1").focus();
}

forgetKey.addEventListener("click", () => {
  apiKey.forget();
  show();
});
addEventListener("hashchange", show);
show();
