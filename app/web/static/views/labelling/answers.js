// The answers to an audit or a review. Each goes to the server as it is given, and other people's come from there.

import { get, patch } from "../../lib/api.js";
import { useChanges } from "../../lib/hooks.js";
import { useEffect } from "../../lib/html.js";
import { takeDraft, Unsent } from "./unsent.js";

export const NO_CLASS = "none of these";
const [POLL_MS, RETRY_MS, MOST_IN_A_REQUEST] = [3000, 1000, 1000];
// They outlive their view, so that sending goes on after the user has left it.
const opened = new Map();

class Answers extends EventTarget {
  /** The last reply of the route `from`, and the `error` of the last call if it failed. */
  data;
  error;
  saved = new Map();
  /** What the server said of the answers given here. */
  remarks = [];
  /** For each unsent answer, the saved one that was in view when it was given. */
  #saw = new Map();
  #turn = Promise.resolve();
  #retry;

  constructor(routes) {
    super();
    Object.assign(this, routes, { unsent: new Unsent(routes.to) });
  }

  get(id) {
    return this.unsent.has(id) ? this.unsent.get(id) : this.saved.get(id);
  }

  /** Every node's label, sent or not. */
  get all() {
    return new Map([...new Map([...this.saved, ...this.unsent])].filter(([, label]) => label));
  }

  /** A null label takes the answer back. */
  give(id, label) {
    if (!this.unsent.has(id)) this.#saw.set(id, this.saved.get(id) ?? null);
    this.unsent.keep(id, label);
    this.remarks = [];
    this.#changed();
    this.#inTurn(() => this.#send());
  }

  /** Save many [id, label] pairs. A failure is the caller's. */
  async giveAll(pairs) {
    await this.refresh();
    for (let start = 0; start < pairs.length; start += MOST_IN_A_REQUEST) {
      await patch(this.to, { answers: Object.fromEntries(pairs.slice(start, start + MOST_IN_A_REQUEST)) });
    }
    await this.refresh();
  }

  refresh() {
    return this.#inTurn(async () => {
      await this.#send();
      await this.#read();
    });
  }

  /** One call at a time, so that an older reply never undoes a newer answer. */
  #inTurn(work) {
    return (this.#turn = this.#turn.then(async () => {
      clearTimeout(this.#retry);
      try {
        await work();
        this.error = undefined;
      } catch (error) {
        this.error = error;
        const isFinal = [403, 404].includes(error.status);
        if (this.unsent.size > 0 && !isFinal) this.#retry = setTimeout(() => this.refresh(), RETRY_MS);
      }
      this.#changed();
    }));
  }

  async #send() {
    while (this.unsent.size > 0) {
      const [[id, label]] = this.unsent;
      try {
        const saw = this.#saw.has(id) ? { [id]: this.#saw.get(id) } : {};
        this.#note(id, label, await patch(this.to, { answers: { [id]: label }, saw }));
      } catch (error) {
        if (error.status !== 422) throw error;
        this.remarks.push(`The answer for ${id} was not saved. ${error.message}`);
      }
      this.unsent.drop(id, label);
      this.#changed();
    }
  }

  #note(id, label, { clashes, warnings }) {
    const theirs = new Map(Object.entries(clashes)).get(id);
    if (theirs) {
      this.remarks.push(`Someone else had just answered ${id} with “${theirs}”. It stands, unless you answer again.`);
    }
    this.remarks = [...new Set([...this.remarks, ...warnings])];
    this.#saw.set(id, theirs ?? label);
    if (theirs ?? label) this.saved.set(id, theirs ?? label);
    else this.saved.delete(id);
  }

  async #read() {
    const data = await get(this.from);
    const saved = new Map(Object.entries(data.answers ?? {}));
    Object.assign(this, { data, saved });
    takeDraft(this.draft, this.classes, NO_CLASS, (id, label) => saved.has(id) || this.give(id, label));
  }

  #changed() {
    this.dispatchEvent(new Event("change"));
  }
}

/** The answers that are read `from` one route and sent `to` another. They serve as the state of `Loaded`. */
export function useAnswers(routes) {
  if (!opened.has(routes.to)) opened.set(routes.to, new Answers(routes));
  const answers = useChanges(opened.get(routes.to));
  useEffect(() => {
    let [timer, isShown] = [undefined, true];
    async function follow() {
      await answers.refresh();
      if (isShown) timer = setTimeout(follow, POLL_MS);
    }
    follow();
    return () => {
      isShown = false;
      clearTimeout(timer);
      answers.data = undefined;
    };
  }, [answers]);
  return answers;
}
