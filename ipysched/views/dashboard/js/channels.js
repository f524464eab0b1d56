// Everything that can be waited for: channels, locks, mailboxes, sleeps and timers.

import { card, chip, queue } from "./chips.js";
import { el, fill, muted, need, region, retitle } from "./dom.js";
import { mailboxes } from "./mailboxes.js";
import { ASLEEP, NOT_ARRIVED } from "./run.js";
import { clock, counted, shortened, whole } from "./text.js";

const ALL = 12; // with more resources than this, those with nobody waiting are left out
const UNNAMED = 4; // the same, for those that have no name, as channels for one reply
const MOST = 30;
/** @type {{ [preference: string]: string }} */
const PREFERENCES = {
  receiver: "prefers receivers",
  sender: "prefers senders",
  none: "no preference",
  "schedule all": "schedules all",
};
const ELSEWHERE = ["mailbox", "record"]; // roles that have no card of a lock's kind
const TURNS = ["fair", "prefers readers", "prefers writers"];

/** @param {View} view */
export function channels(view) {
  const body = el("div", "cards");
  const element = region("Channels", [body], [muted("and all else that is waited for")]);
  /** @type {Set<number>} The states in which anyone ever waits for the clock. */
  let rests;
  view.watch(
    () => [view.run],
    () => {
      const { run } = view;
      const { dues, spans } = run.record;
      const longest = run.record.names.reduce((most, name) => Math.max(most, name.length), 0);
      body.style.setProperty("--ips-name", `${Math.min(longest, 22)}ch`);
      rests = new Set();
      for (const span of dues.span) {
        const lasts =
          run.spanFinish[span] > spans.begin[span] + 2 || run.spanFinish[span] === run.record.end;
        if (lasts || spans.state[span] === ASLEEP) rests.add(spans.state[span]);
      }
      const { resources, limits, modes, losses, timers } = run.record;
      const lists = [limits, modes.text, losses.event, timers.due, run.record.part?.losses ?? []];
      retitle(element, run.isReal ? "Locks, queues" : "Channels");
      const waitedFor = resources.some(({ role }) => !ELSEWHERE.includes(role));
      need(element, waitedFor || rests.size > 0 || lists.some(({ length }) => length > 0));
    },
  );
  view.watch(
    () => [view.state],
    () => {
      const cards = [...resources(view), ...mailboxes(view), clockCard(view, rests)];
      fill(body, cards.some(Boolean) ? cards : [muted("No channel, lock or timer has been used.")]);
    },
  );
  return element;
}

/** @param {View} view */
function resources(view) {
  const { resources } = view.run.record;
  const { waiting, holding, buffered } = view.state;
  const all = [...resources.keys()].filter((index) => !ELSEWHERE.includes(resources[index].role));
  const room = (/** @type {number} */ n) =>
    resources[n].name.split("#")[0] === resources[n].role ? UNNAMED : ALL;
  const busy = all.filter(
    (n) => all.length <= room(n) || waiting.has(n) || holding.has(n) || buffered.has(n),
  );
  const cards = busy
    .slice(0, MOST)
    .map((n) => (resources[n].role === "channel" ? channel : lock)(view, n));
  const rest = [
    busy.length > MOST && `${whole(busy.length - MOST)} more in use`,
    all.length > busy.length && `${whole(all.length - busy.length)} empty`,
  ].filter(Boolean);
  return [...cards, rest.length > 0 && muted(`Not shown: ${rest.join(" and ")}.`)];
}

/**
 * @param {View} view
 * @param {number} index
 */
function channel({ run, state }, index) {
  const { resources, waits, names, buffered, texts, preferences } = run.record;
  const { name, size, buffers, preference } = resources[index];
  const waiting = state.waiting.get(index) ?? [];
  const senders = waiting.filter((row) => waits.sends[row]);
  const receivers = waiting.filter((row) => !waits.sends[row]);
  const waiter = (/** @type {number} */ row) => chip(names[waits.actor[row]], "blocked");
  const values = state.buffered.get(index) ?? [];
  const value = (/** @type {number} */ row) => chip(texts[buffered.text[row]] ?? "…", "value");
  const balance = senders.length - receivers.length;
  const closed = isOn(run, state, index) && el("span", "tag", ["closed"]);
  const facts = [
    muted(PREFERENCES[preferences.text[state.preferences.get(index) ?? -1] ?? preference]),
    closed,
    el(
      "span",
      "balance",
      [`balance ${balance > 0 ? "+" : balance ? "−" : ""}${whole(Math.abs(balance))}`],
      {
        title: "Waiting senders, less waiting receivers",
      },
    ),
  ];
  const bound = size ? ` of ${whole(size)}` : "";
  const after = el("span", "quota", [whole(values.length) + bound]);
  return card(name, run.isReal ? [muted("queue"), closed] : facts, [
    buffers && queue("buffer", values, value, { total: 0, empty: "empty", after }),
    senders.length > 0 && queue("senders", senders, waiter),
    receivers.length > 0 && queue("receivers", receivers, waiter),
    !waiting.length && queue("waiting", [], waiter, { empty: "nobody" }),
  ]);
}

/**
 * Anything else that is waited for: what it is, how it stands, and who waits.
 * @param {View} view
 * @param {number} index
 */
function lock(view, index) {
  const { resources, waits, names } = view.run.record;
  const { name, role } = resources[index];
  const resized = view.run.record.capacities.value[view.state.capacities.get(index) ?? -1];
  const what = kindOf({ ...resources[index], size: resized ?? resources[index].size });
  /** @param {number} row */
  const waiter = (row) => chip(names[waits.actor[row]], "blocked", wish(role, waits.ask[row]));
  const title = el("b", "", [shortened(name, 28)], { title: `${name}: ${what}` });
  const waiting = view.state.waiting.get(index) ?? [];
  const line = queue(waiting.length ? "waiting" : "", waiting, waiter);
  if (waits.ask[waiting[0]]) line.style.flexBasis = "100%"; // what they ask for needs the room
  // A plain lock with a short name, such as a fork, takes one line.
  const brief = what === "lock" && name.length <= 7;
  return el("div", "card lock", [
    el("span", brief ? "facts" : "facts above", [title, what !== "lock" && muted(what)]),
    standing(view, index, waiting.length),
    line,
  ]);
}

/** @param {ResourceInfo} resource */
function kindOf({ role, size, setting, inherits, ceiling }) {
  if (role === "semaphore") return counted(size, "permit");
  if (role === "pool") return `pool of ${counted(size, "thread")}`;
  if (role === "rwlock") return `read-write lock, ${TURNS[setting]}`;
  const rules = [inherits && "inherits", ceiling !== null && `ceiling p${ceiling}`];
  return rules.filter(Boolean).join(", ") || role;
}

/**
 * Return what a waiter asks for, where there is more than one thing to ask.
 * @param {string} role
 * @param {number} ask
 */
function wish(role, ask) {
  if (!ask) return "";
  if (role === "rwlock") return ask > 0 ? "to read" : "to write";
  return `${ask > 0 ? "to put" : "to get"} ${clock(Math.abs(ask), 3)}`;
}

/**
 * Return the row with a resource's own state.
 * @param {View} view
 * @param {number} index
 * @param {number} waiting How many do.
 */
function standing({ run, state }, index, waiting) {
  const { resources, holds, levels, names } = run.record;
  const { role, size, setting } = resources[index];
  const say = (/** @type {Child[]} */ ...parts) => el("span", "queue", parts);
  if (role === "event") return say(isOn(run, state, index) ? "set" : "not set");
  if (["condition", "future", "call"].includes(role))
    return waiting === 0 && say(muted("nobody waits"));
  if (role === "barrier" && isOn(run, state, index)) return say(el("span", "tally", ["broken"]));
  if (role === "barrier")
    return say(`${whole(waiting)}${setting ? ` of ${whole(setting)}` : ""} here`);
  if (role === "container" || role === "store") {
    const value = levels.value[state.levels.get(index) ?? -1];
    if (value === undefined) return say(muted("not used yet"));
    if (!size) return say(`level ${clock(value, 3)}`);
    const level = el("span", "level");
    level.style.width = `${(100 * value) / size}%`;
    return say(`${clock(value, 3)} of ${clock(size, 3)}`, el("span", "gauge", [level]));
  }
  const holders = state.holding.get(index) ?? [];
  const ask = holds.ask[holders[0]];
  const label = ask > 0 ? "reading" : ask < 0 ? "writing" : holders.length ? "held by" : "free";
  return queue(label, holders, (row) => chip(names[holds.actor[row]], "holder"));
}

/**
 * Say whether a channel is closed, an event set, or a barrier broken.
 * @param {Run} run
 * @param {State} state
 * @param {number} index
 */
function isOn(run, state, index) {
  return run.record.switches.on[state.switches.get(index) ?? -1] === 1;
}

/**
 * @param {View} view
 * @param {Set<number>} rests
 */
function clockCard({ run, state }, rests) {
  const { names, timers, routes, resources } = run.record;
  /**
   * @param {string} label
   * @param {number} wanted
   * @param {string} word
   */
  const resting = (label, wanted, word) => {
    const items = state.resting.filter((item) => item.state === wanted);
    /** @param {(typeof items)[0]} item */
    const chipOf = ({ actor, due }) =>
      chip(names[actor], "asleep", Number.isNaN(due) ? "" : `${word} ${run.clock(due)}`);
    return (
      (rests.has(wanted) || items.length > 0) && queue(label, items, chipOf, { empty: "nobody" })
    );
  };
  /** @param {number} row */
  const timer = (row) => {
    const { kind, mailbox } = routes[timers.route[row]];
    return chip(
      kind,
      "asleep",
      `to ${shortened(resources[mailbox].name, 22)} at ${run.clock(timers.due[row])}`,
    );
  };
  const rows = [
    resting("asleep", ASLEEP, "until"),
    resting("to arrive", NOT_ARRIVED, "at"),
    timers.due.length > 0 && queue("timers", state.timers, timer, { empty: "none" }),
  ];
  return (
    rows.some(Boolean) && card("Clock", [muted(`at ${run.clock(run.timeOf(state.event))}`)], rows)
  );
}
