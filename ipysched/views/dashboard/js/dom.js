// Makes elements. Text only ever goes in as text nodes and attributes, never as markup.

/**
 * @template {Element} Made
 * @param {Made} element
 * @param {{ [name: string]: string | number }} attributes
 * @param {Child[]} children
 */
function made(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return fill(element, children);
}

/**
 * @template {Element} Parent
 * @param {Parent} parent
 * @param {Child[]} children
 */
export function fill(parent, children) {
  parent.replaceChildren(...children.filter((child) => child !== null && child !== false));
  return parent;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} classes Each is given the prefix "ips-".
 * @param {Child[]} children
 * @param {{ [name: string]: string | number }} attributes
 */
export function el(tag, classes = "", children = [], attributes = {}) {
  const element = made(document.createElement(tag), attributes, children);
  if (classes) element.className = classes.replace(/\S+/g, "ips-$&");
  return element;
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {{ [name: string]: string | number }} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes, children = []) {
  return made(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @param {string} name
 * @param {Child[]} children
 * @param {Child[]} tools They go beside the heading.
 */
export function region(name, children, tools = []) {
  const head = el("div", "head", [el("div", "title", [name]), ...tools]);
  return el("section", "region", [head, ...children], { "aria-label": name });
}

/**
 * Give a region another heading, in the words of the program that it shows.
 * @param {HTMLElement} element
 * @param {string} title
 */
export function retitle(element, title) {
  element.querySelector(".ips-title")?.replaceChildren(title);
}

/**
 * @param {Child[]} children
 * @param {() => void} action
 * @param {{ [name: string]: string }} attributes
 */
export function button(children, action, attributes = {}) {
  const element = el("button", "button", children, { type: "button", ...attributes });
  element.addEventListener("click", action);
  return element;
}

/**
 * @param {string} text
 * @param {() => void} action
 */
export function link(text, action) {
  const element = el("span", "link", [text], { role: "link", tabindex: 0 });
  element.addEventListener("click", action);
  element.addEventListener("keydown", (event) => event.key === "Enter" && action());
  return element;
}

/**
 * @param {string} label
 * @param {[value: string, text: string][]} options
 * @param {(value: string) => void} action
 */
export function choice(label, options, action) {
  const items = options.map(([value, text]) => el("option", "", [text], { value }));
  const element = el("select", "select", items, { "aria-label": label, title: label });
  element.addEventListener("change", () => action(element.value));
  return element;
}

/**
 * Leave a panel out of the whole dashboard while the run has no use for it.
 * @param {HTMLElement} panel
 * @param {boolean} isNeeded
 */
export function need(panel, isNeeded) {
  panel.classList.toggle("ips-unneeded", !isNeeded);
}

/**
 * Bring another panel of the same dashboard into sight.
 * @param {Element} from
 * @param {string} name
 */
export function reveal(from, name) {
  const panel = from.closest(".ips-root")?.querySelector(`[data-panel=${name}]`);
  panel?.scrollIntoView({ block: "nearest" });
}

/**
 * Scroll a box, and nothing round it, so that one of its parts is well in sight.
 * @param {HTMLElement} box
 * @param {HTMLElement | undefined} part
 */
export function scrollWithin(box, part) {
  if (!part) return;
  const [outer, inner] = [box.getBoundingClientRect(), part.getBoundingClientRect()];
  const margin = outer.height / 8;
  if (inner.top < outer.top + margin || inner.bottom > outer.bottom - margin)
    box.scrollTop += (inner.top + inner.bottom - outer.top - outer.bottom) / 2;
}

/** @param {string} text */
export function muted(text) {
  return el("span", "muted", [text]);
}
