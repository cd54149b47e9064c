// Building elements. Strings only ever become text nodes, so users' text cannot turn into markup.

const SVG = "http://www.w3.org/2000/svg";
const isPresent = (value) => value !== null && value !== undefined && value !== false;

function build(element, tag, [first, ...rest]) {
  const hasAttributes = first?.constructor === Object;
  for (const name of tag.split(".").slice(1)) element.classList.add(name);
  for (const [name, value] of Object.entries(hasAttributes ? first : {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (isPresent(value)) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, hasAttributes ? rest : [first, ...rest]);
}

/** h("p.muted", {id: "x"}, ...children); the attributes may be left out. */
export const h = (tag, ...rest) => build(document.createElement(tag.split(".")[0]), tag, rest);
export const svg = (tag, ...rest) => build(document.createElementNS(SVG, tag.split(".")[0]), tag, rest);

/** Replace an element's children. Focus moves to the new child with the same `data-key`, if there is one. */
export function fill(element, ...children) {
  const key = element.contains(document.activeElement) ? document.activeElement.dataset.key : undefined;
  element.replaceChildren(...children.flat(Infinity).filter(isPresent));
  if (key !== undefined) element.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
  return element;
}
