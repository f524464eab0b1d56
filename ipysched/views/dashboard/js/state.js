// Every queue just before a step begins: the same look-up as `analysis.state.state_at`.

import { ASLEEP, below, NOT_ARRIVED, RUNNING } from "./run.js";

/**
 * @param {Table<"enter" | "leave">} table
 * @param {number} event
 */
function present({ enter, leave }, event) {
  const rows = [];
  for (let row = 0; row < enter.length; row++) {
    if (enter[row] < event && leave[row] >= event) rows.push(row);
  }
  return rows;
}

/**
 * @param {number[]} rows
 * @param {(row: number) => number} keyOf
 */
export function groups(rows, keyOf) {
  /** @type {Map<number, number[]>} */
  const found = new Map();
  for (const row of rows) {
    const key = keyOf(row);
    const group = found.get(key);
    if (group) group.push(row);
    else found.set(key, [row]);
  }
  return found;
}

/**
 * Return each key's last row before an event.
 * @param {Int32Array} events
 * @param {Int32Array} keys
 * @param {number} event
 */
function latest(events, keys, event) {
  /** @type {Map<number, number>} */
  const rows = new Map();
  for (let row = 0; row < events.length && events[row] < event; row++) rows.set(keys[row], row);
  return rows;
}

/**
 * @param {Run} run
 * @param {number} step
 * @param {number} line A row of that step, if locks, channels and prints are wanted just after it.
 */
export function stateAt(run, step, line) {
  const { record } = run;
  const { actors, stays, waits, holds, buffered, priorities, dues, losses, timers } = record;
  const event = run.starts[step];
  const later =
    line < 0 ? event : Math.min(run.rows[line + 1]?.event ?? Infinity, run.starts[step + 1]);

  const priority = actors.priority.slice();
  const inherits = new Set();
  for (const [actor, row] of latest(priorities.event, priorities.actor, event)) {
    priority[actor] = priorities.priority[row];
    if (priorities.inherited[row]) inherits.add(actor);
  }

  /** The steps whose slices are in the middle of their work. */
  const working = [];
  const resting = [];
  for (const actor of actors.order) {
    const span = run.spanAt(actor, event);
    const state = record.spans.state[span];
    if (state === RUNNING) working.push(run.stepOf(record.spans.begin[span]));
    if (state === ASLEEP || state === NOT_ARRIVED) {
      resting.push({ actor, state, due: dues.time[below(dues.span, span)] });
    }
  }

  const waiting = groups(present(waits, later), (row) => waits.resource[row]);
  for (const [resource, rows] of waiting) {
    if (record.resources[resource].byPriority) {
      rows.sort((a, b) => priority[waits.actor[b]] - priority[waits.actor[a]]);
    }
  }

  const outcomes = record.outcomes.length;
  const lost = new Int32Array(record.routes.length * outcomes);
  for (const [route, outcome, count] of record.part?.losses ?? [])
    lost[route * outcomes + outcome] = count;
  for (let row = 0; row < losses.event.length; row++) {
    if (losses.event[row] < event) lost[losses.route[row] * outcomes + losses.outcome[row]]++;
  }

  const prints = below(record.prints.event, later);
  return {
    step,
    line,
    event,
    later,
    priority,
    inherits,
    working,
    resting: resting.sort((a, b) => a.due - b.due),
    queued: present(stays, event),
    waiting,
    holding: groups(present(holds, later), (row) => holds.resource[row]),
    buffered: groups(present(buffered, later), (row) => buffered.resource[row]),
    switches: latest(record.switches.event, record.switches.resource, later),
    levels: latest(record.levels.event, record.levels.resource, later),
    capacities: latest(record.capacities.event, record.capacities.of, later),
    workers: latest(record.workers.event, record.workers.of, event),
    /** By actor, its row of `deadlines`. */
    deadlines: groups(present(record.deadlines, event), (row) => record.deadlines.actor[row]),
    preferences: latest(record.preferences.event, record.preferences.resource, event),
    modes: latest(record.modes.event, record.modes.actor, event),
    notes: latest(record.notes.event, record.notes.actor, event + 1),
    timers: present(timers, event).sort((a, b) => timers.due[a] - timers.due[b]),
    /** How many messages, by route and then by outcome. */
    lost,
    printed: record.prints.text.slice(0, prints).join(""),
  };
}
