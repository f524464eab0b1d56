// Tasklets, demands and values, as they stand in a queue.

import { el, muted } from "./dom.js";
import { shortened, whole } from "./text.js";

const SHOWN = 24; // of one queue; more than fit

/**
 * @param {string} name
 * @param {string} look A state, or another class.
 * @param {string} note
 */
export function chip(name, look, note = "") {
  const parts = [
    el("span", "name", [shortened(name, 22)]),
    note !== "" && el("span", "note", [note]),
  ];
  return el("span", `chip ${look}`, parts, { title: `${name} ${note}`.trim() });
}

/**
 * Return a labelled row with the front of a queue, and its length, since the rest may not fit.
 * @template Item
 * @param {Child} label
 * @param {Item[]} items
 * @param {(item: Item) => HTMLElement} chipOf
 * @param {{ total?: number, empty?: string, after?: Child }} options
 */
export function queue(
  label,
  items,
  chipOf,
  { total = items.length, empty = "", after = null } = {},
) {
  const chips = items.length ? items.slice(0, SHOWN).map(chipOf) : [muted(empty)];
  return el("div", "queue", [
    el("span", "label", [label]),
    el("span", "chips", chips),
    total > 1 && el("span", "count", [whole(total)], { title: "How many in all" }),
    after,
  ]);
}

/**
 * @param {string} name
 * @param {Child[]} facts
 * @param {Child[]} rows
 */
export function card(name, facts, rows) {
  const title = el("b", "", [shortened(name, 28)], { title: name });
  return el("div", "card", [el("div", "facts", [title, ...facts]), ...rows]);
}

/**
 * Return the colour of a kind of message. Tasklets, and agents' own demands, have the first.
 * @param {View} view
 * @param {string} kind
 */
export function kindColour({ run, palette }, kind) {
  const index = run.kinds.indexOf(kind);
  return palette.kinds[index < 0 ? 0 : 1 + (index % (palette.kinds.length - 1))];
}

/** @param {string} colour */
export function swatch(colour, look = "") {
  const element = el("i", `swatch ${look}`);
  element.style.background = colour;
  return element;
}
