// The rows of the timeline, and what is under the pointer in them.

import { passing, passingActors } from "./filter.js";
import { BLOCKED, below, ENDED, firstWhere, NOT_ARRIVED, RUNNING } from "./run.js";
import { groups } from "./state.js";
import { shortened, whole } from "./text.js";

const REACH = 5; // pixels from which a thin slice can be hit
export const KINDS = 8; // the inks below this are states, and those from it on are kinds of message

/** The lanes that pass a filter: one for each group, each tasklet and agent, or each worker. */
export class Lanes {
  /**
   * @param {View} view
   * @param {string} grouping
   */
  constructor({ run, palette, filter }, grouping) {
    const { record } = run;
    const byWorker = grouping === "workers";
    this.run = run;
    this.byWorker = byWorker;
    const all = byWorker ? workerLanes(run) : actorLanes(run);
    const labels = all.map(({ label }) => label);
    const passed = byWorker ? passing(filter, labels) : passingActors(run, filter);
    /** @type {Lane[]} A filter asks for names, so it opens the groups. */
    this.lanes =
      grouping === "groups" && !filter.trim() ? groupLanes(run, all) : passed.map((n) => all[n]);
    /** True if the lanes show priorities, because these are not all zero. */
    this.ranked =
      !byWorker && (record.actors.priority.some(Boolean) || record.priorities.event.length > 0);
    /** True if arrows for releases and deadlines stand out above and below the bars. */
    this.hasDeadlines = !byWorker && record.deadlines.due.length > 0;
    this.height = this.lanes.length > 10 ? 19 : this.hasDeadlines ? 36 : 26;
    /** The lane of each actor, or -1. */
    this.ofActor = new Int32Array(record.names.length).fill(-1);
    if (!byWorker)
      for (const [lane, { actor, members = [actor] }] of this.lanes.entries())
        for (const member of members) this.ofActor[member] = lane;
    /** What each span is painted with. */
    this.inks = new Uint8Array(record.spans.state);
    const colours = palette.kinds.length - 1;
    const kinds = record.routes.map(({ kind }) => run.kinds.indexOf(kind));
    for (let step = 0; step < run.last; step++) {
      const route = record.slices.route[step];
      if (route >= 0 && kinds[route] >= 0)
        this.inks[record.slices.span[step]] = KINDS + (kinds[route] % colours);
    }
  }

  /**
   * Return the lane in which a step's slice is drawn, or -1.
   * @param {number} step
   */
  ofStep(step) {
    const { run } = this;
    if (step >= run.last) return -1;
    if (!this.byWorker) return this.ofActor[run.actorOf(step)];
    const { begin } = run.record.spans;
    const span = run.record.slices.span[step];
    return this.lanes.findIndex(
      ({ spans }) =>
        spans[firstWhere(0, spans.length, (n) => begin[spans[n]] >= begin[span])] === span,
    );
  }

  /**
   * Return a lane's spans that touch a range of pixels.
   * @param {number} lane
   * @param {Scale} scale
   * @param {number} left
   * @param {number} right
   */
  between(lane, scale, left, right) {
    const { spans, reach } = this.lanes[lane];
    const { record } = this.run;
    const first = firstWhere(0, spans.length, (n) => scale.endOf((reach ?? spans)[n]) >= left);
    const stop = firstWhere(
      first,
      spans.length,
      (n) => scale.x(record.spans.begin[spans[n]]) > right,
    );
    const near = spans.subarray(first, stop);
    return reach ? near.filter((span) => scale.endOf(span) >= left) : near;
  }

  /**
   * Return the span at a pixel, or -1. A slice too thin to aim at wins over its neighbours.
   * @param {number} lane
   * @param {Scale} scale
   * @param {number} x
   */
  hit(lane, scale, x) {
    if (!this.lanes[lane] || x < scale.gutter) return -1;
    const { state, begin } = this.run.record.spans;
    const thin = this.between(lane, scale, x - REACH, x + REACH).find(
      (span) => state[span] === RUNNING && scale.endOf(span) - scale.x(begin[span]) < REACH,
    );
    const under = this.between(lane, scale, x, x);
    const onTop = this.lanes[lane].reach && under.find((span) => state[span] === RUNNING);
    const span = thin ?? onTop ?? under.at(-1) ?? -1;
    return state[span] === ENDED || state[span] === NOT_ARRIVED ? -1 : span;
  }
}

/** @param {Run} run */
function actorLanes({ record }) {
  const { actors, names, spans } = record;
  const rows = new Int32Array(spans.state.length);
  for (let row = 0; row < rows.length; row++) rows[row] = row;
  return Array.from(actors.order, (actor) => ({
    label: names[actor],
    actor,
    spans: rows.subarray(spans.offsets[actor], spans.offsets[actor + 1]),
  }));
}

/**
 * Merge the lanes of each group that shares one. Its members' spans overlap, unlike one's own.
 * @param {Run} run
 * @param {Lane[]} own
 * @returns {Lane[]}
 */
function groupLanes({ record, spanFinish }, own) {
  const { state, begin } = record.spans;
  const shared = groups([...own.keys()], (index) => record.groups.of[own[index].actor]);
  return Array.from(shared, ([group, indexes]) => {
    const label = record.groups.names[group];
    if (indexes.length === 1) return { ...own[indexes[0]], label };
    const spans = Int32Array.from(indexes.flatMap((index) => [...own[index].spans]))
      .filter((span) => state[span] < NOT_ARRIVED)
      .sort((a, b) => begin[a] - begin[b]);
    let latest = spans[0];
    const reach = spans.map((span) => {
      if (spanFinish[span] > spanFinish[latest]) latest = span;
      return latest;
    });
    const members = indexes.map((index) => own[index].actor);
    return { label, actor: members[0], spans, members, reach };
  });
}

/**
 * @param {Run} run
 * @returns {Lane[]}
 */
function workerLanes(run) {
  const { actors, slices, dispatchers } = run.record;
  /** @type {number[][][]} */
  const spans = dispatchers.map(() => []);
  for (let step = 0; step < run.last; step++) {
    const workers = spans[actors.dispatcher[run.actorOf(step)]];
    workers[slices.worker[step]] ??= [];
    workers[slices.worker[step]].push(slices.span[step]);
  }
  return dispatchers.flatMap(({ name, workers }, index) =>
    spans[index].flatMap((rows, worker) => ({
      label: workers > 1 || spans[index].length > 1 ? `${name} ${worker}` : name,
      actor: 0,
      spans: Int32Array.from(rows),
    })),
  );
}

/**
 * Return who did what in a span, and when.
 * @param {Run} run
 * @param {number} span
 */
export function describe(run, span) {
  const { spans, names, states, slices, waits, resources, firstStep, end } = run.record;
  const [begin, finish, actor] = [spans.begin[span], run.spanFinish[span], run.spanActor[span]];
  let doing = states[spans.state[span]];
  if (spans.state[span] === RUNNING) {
    const kind = run.kindOf(slices.route[run.stepOf(begin)]);
    doing = `${kind ? `handling ${shortened(kind, 30)}` : doing}, step ${whole(run.stepOf(begin) + firstStep)}`;
  } else if (spans.state[span] === BLOCKED) {
    const row = below(waits.enter, begin);
    if (waits.enter[row] === begin)
      doing += ` on ${shortened(resources[waits.resource[row]].name, 30)}`;
  }
  const [from, to] = [begin, finish].map((event) => run.clock(run.timeOf(event)));
  const period = from === to ? `at ${from}, for no time` : `from ${from} to ${to}`;
  return { who: names[actor], doing, when: finish === end ? `from ${from} on` : period };
}
