// Naming a class that the job does not know.

import { html, useRef, useState } from "../../lib/html.js";
import { Field, Input } from "../../widgets/form.js";
import { NO_CLASS } from "../labelling/answers.js";
import { folded } from "../labelling/choices.js";

/** The classes that the answers add. They keep their order while the view is open, so that their keys stay the same. */
export function useNewClasses(known, answers) {
  const { current: added } = useRef(new Set());
  const used = new Set(answers.all.values());
  for (const label of used) if (label !== NO_CLASS && !known.includes(label)) added.add(label);
  return [...added].filter((label) => used.has(label));
}

export function NewClass({ classes, onAnswer }) {
  const [name, setName] = useState("");
  function onSubmit(event) {
    event.preventDefault();
    const same = [...classes, NO_CLASS].find((each) => folded(each) === folded(name));
    onAnswer(same ?? name.normalize().trim());
    setName("");
    // The next key is then an answer, and not the start of another name.
    document.activeElement.blur();
  }
  return html`
    <form class="row bottom" onSubmit=${onSubmit}>
      <${Field} label="Or name a new class">
        <${Input} required pattern=".*\\S.*" maxlength="200" value=${name} onValue=${setName} />
      <//>
      <button>Add</button>
    </form>
  `;
}
