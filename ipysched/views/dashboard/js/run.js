// Look-ups in a record.

import { clock } from "./text.js";

export const RUNNING = 0;
export const READY = 1;
export const BLOCKED = 2;
export const ASLEEP = 3;
export const PARKED = 4;
export const IDLE = 5;
export const NOT_ARRIVED = 6;
export const ENDED = 7;

/**
 * Return the first index in a range at which a test holds. It must hold from there on.
 * @param {number} low
 * @param {number} high
 * @param {(index: number) => boolean} holds
 */
export function firstWhere(low, high, holds) {
  let [first, stop] = [low, high];
  while (first < stop) {
    const middle = (first + stop) >>> 1;
    if (holds(middle)) stop = middle;
    else first = middle + 1;
  }
  return first;
}

/**
 * Return how many of these rising numbers are below a value.
 * @param {ArrayLike<number>} sorted
 * @param {number} value
 */
export function below(sorted, value) {
  return firstWhere(0, sorted.length, (index) => sorted[index] >= value);
}

/**
 * Return the decimals that show a gap in time to two figures: three at least, and at most the
 * clock's own nine.
 * @param {number} gap
 */
function digitsFor(gap) {
  return Math.max(3, Math.min(9, 1 + Math.ceil(-Math.log10(gap) - 1e-6)));
}

export class Run {
  /** @param {RunRecord} record */
  constructor(record) {
    this.record = record;
    const { begin, offsets } = record.spans;
    /** The last step is the end of the run, at which no slice begins. */
    this.last = record.slices.span.length;
    this.spanActor = new Int32Array(begin.length);
    this.spanFinish = new Int32Array(begin.length);
    this.spanFinish.set(begin.subarray(1));
    for (let actor = 0; actor + 1 < offsets.length; actor++) {
      if (offsets[actor] === offsets[actor + 1]) continue;
      this.spanActor.fill(actor, offsets[actor], offsets[actor + 1]);
      this.spanFinish[offsets[actor + 1] - 1] = record.end;
    }
    /** The event with which each step begins. */
    this.starts = new Int32Array(this.last + 1).fill(record.end);
    for (let step = 0; step < this.last; step++) {
      this.starts[step] = begin[record.slices.span[step]];
    }
    /** The first event and step to show, and what Python adds to a step's number. */
    this.begin = record.part?.begin ?? 0;
    this.first = below(this.starts, this.begin);
    this.skipped = record.part ? record.firstStep : 0;
    /** The lines that ran, if they were recorded. */
    this.rows = record.interleaving?.rows ?? [];
    /** It is a program of threads and asyncio's tasks, with no tasklet or agent. */
    const { order, isReal } = record.actors;
    this.isReal = order.length > 0 && order.every((actor) => isReal[actor]);
    let least = Infinity;
    for (let at = 1; at < record.times.length; at++)
      least = Math.min(least, record.times[at] - record.times[at - 1]);
    /** The most decimals that `clock` gives to any of the run's times. */
    this.mostDigits = digitsFor(least);
    /** The kinds of message, which each have a colour. */
    this.kinds = [...new Set(record.routes.filter((r) => r.agent && !r.own).map((r) => r.kind))];
  }

  /** @param {number} event */
  timeOf(event) {
    return this.record.times[this.record.moment[event]];
  }

  /**
   * Write a time with enough decimals to tell it from the run's moments on either side.
   * @param {number} time
   */
  clock(time) {
    const { times } = this.record;
    const at = below(times, time);
    const gaps = [at - 1, at, at + 1].map((near) => Math.abs(times[near] - time) || Infinity);
    return clock(time, digitsFor(Math.min(...gaps)));
  }

  /**
   * Return the last step to have begun by an event, or -1.
   * @param {number} event
   */
  stepOf(event) {
    return below(this.starts, event + 1) - 1;
  }

  /**
   * Return how many lines had run when a step began.
   * @param {number} step
   */
  linesBefore(step) {
    return firstWhere(0, this.rows.length, (row) => this.rows[row].step >= step);
  }

  /** @param {number} step */
  actorOf(step) {
    return step < this.last ? this.spanActor[this.record.slices.span[step]] : 0;
  }

  /**
   * Return an actor's span just before an event, or -1 if it was not yet made.
   * @param {number} actor
   * @param {number} event
   */
  spanAt(actor, event) {
    const { begin, offsets } = this.record.spans;
    const next = firstWhere(offsets[actor], offsets[actor + 1], (span) => begin[span] >= event);
    return next > offsets[actor] ? next - 1 : -1;
  }

  /**
   * Return the kind of message on a route, or "" for none.
   * @param {number} route
   */
  kindOf(route) {
    return route >= 0 ? this.record.routes[route].kind : "";
  }

  /**
   * Return why a step's slice runs, in pieces. The odd ones are what filled the template.
   * @param {number} step
   */
  sentence(step) {
    const { slices, names, templates, numbers, resources, outside } = this.record;
    /** @type {{ [slot: string]: string }} */
    const slots = {
      name: names[this.actorOf(step)],
      band: `p${slices.priority[step]}`,
      ...Object.fromEntries(numbers.map((column, n) => [`n${n}`, clock(column[step])])),
      time: clock(this.timeOf(this.starts[step])),
      other: names[slices.other[step]] || outside,
      via: resources[slices.via[step]]?.name ?? "",
      kind: this.kindOf(slices.route[step]),
    };
    const pieces = templates[slices.template[step]].split(/\{(\w+)\}/);
    return pieces.map((piece, index) => (index % 2 ? (slots[piece] ?? `{${piece}}`) : piece));
  }
}
