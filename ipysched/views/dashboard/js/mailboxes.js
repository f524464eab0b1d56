// Agents' states and limits, and the messages that were lost.

import { card, chip, queue } from "./chips.js";
import { el, muted } from "./dom.js";
import { shortened, whole } from "./text.js";

const MOST = 30;

/** @param {View} view */
export function mailboxes({ run, state }) {
  const { limits, routes, stays, names, outcomes, resources, modes } = run.record;
  const depths = new Int32Array(limits.length);
  for (const row of limits.length ? state.queued : []) {
    const limit = routes[stays.route[row]]?.limit ?? -1;
    if (limit >= 0) depths[limit]++;
  }
  const refused = limits.map(() => new Int32Array(outcomes.length));
  /** @type {HTMLElement[]} */
  const undelivered = [];
  state.lost.forEach((count, index) => {
    if (!count) return;
    const { kind, mailbox, limit, own } = routes[Math.floor(index / outcomes.length)];
    const outcome = index % outcomes.length;
    if (outcomes[outcome].overLimit && limit >= 0) refused[limit][outcome] += count;
    else if (!own && undelivered.length < MOST) {
      const text = `${shortened(kind, 22)} to ${shortened(resources[mailbox].name, 22)}`;
      undelivered.push(el("div", "facts", [text, tally(count, outcomes[outcome].name)]));
    }
  });

  const cards = limits.slice(0, MOST).map(({ agent, kind, most, reaction }, index) => {
    const level = el("span", depths[index] >= most ? "level full" : "level");
    level.style.width = `${Math.min(1, depths[index] / Math.max(1, most)) * 100}%`;
    const what = kind === "object" ? "messages" : shortened(kind, 22);
    return card(
      names[agent],
      [muted(`at most ${whole(most)} ${what}, then ${reaction}`)],
      [
        el("div", "queue", [
          el("span", "label", [`${whole(depths[index])} of ${whole(most)}`]),
          el("span", "gauge", [level]),
          ...[...refused[index]].map(
            (count, outcome) => count > 0 && tally(count, outcomes[outcome].name),
          ),
        ]),
      ],
    );
  });
  /** @param {[actor: number, row: number]} entry */
  const mode = ([actor, row]) => chip(names[actor], "holder", shortened(modes.text[row], 22));
  return [
    ...cards,
    limits.length > MOST && muted(`Not shown: ${whole(limits.length - MOST)} more limits.`),
    modes.text.length > 0 &&
      card("Agents", [], [queue("states", [...state.modes], mode, { empty: "none entered yet" })]),
    undelivered.length > 0 && card("Lost messages", [], undelivered),
  ];
}

/**
 * @param {number} count
 * @param {string} outcome
 */
function tally(count, outcome) {
  return el("span", "tally", [`${whole(count)} ${outcome}`]);
}
