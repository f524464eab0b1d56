// For each dispatcher: who runs, and who queues in what order.

import { card, chip, kindColour, queue, swatch } from "./chips.js";
import { el, fill, muted, need, region, retitle } from "./dom.js";
import { groups } from "./state.js";
import { clock, counted, shortened, whole } from "./text.js";

const DISPATCHERS = 30;

/** @param {View} view */
export function bands(view) {
  const body = el("div", "cards");
  const element = region("Priority bands", [body], [muted("the front is on the left")]);
  /** @type {Int32Array} For each dispatcher, a bit for each band that it ever uses. */
  let used;
  view.watch(
    () => [view.run],
    () => {
      const { stays, actors, dispatchers } = view.run.record;
      used = new Int32Array(dispatchers.length);
      for (const actor of actors.order)
        used[actors.dispatcher[actor]] |= 1 << actors.priority[actor];
      for (let row = 0; row < stays.actor.length; row++) {
        used[actors.dispatcher[stays.actor[row]]] |= 1 << stays.priority[row];
      }
      if (!actors.order.length) used[0] = 1;
      // A thread has a worker of its own, and a pool's calls queue for the pool.
      for (const [n, { thread, calls }] of dispatchers.entries()) if (thread || calls) used[n] = 0;
      need(element, used.some(Boolean));
      retitle(element, view.run.isReal ? "Event loop" : "Priority bands");
    },
  );
  view.watch(
    () => [view.state, view.palette],
    () => {
      const { stays, actors } = view.run.record;
      const queued = groups(view.state.queued, (row) => actors.dispatcher[stays.actor[row]]);
      const all = [...used.keys()].filter((index) => used[index]);
      const cards = all
        .slice(0, DISPATCHERS)
        .map((n) => dispatcher(view, n, used[n], queued.get(n) ?? []));
      const rest = all.length - cards.length;
      fill(body, [...cards, rest > 0 && muted(`And ${counted(rest, "more dispatcher")}.`)]);
    },
  );
  return element;
}

/**
 * @param {View} view
 * @param {number} index
 * @param {number} used
 * @param {number[]} rows
 */
function dispatcher(view, index, used, rows) {
  const { run, state, step } = view;
  const { stays, actors, slices, dispatchers } = run.record;
  const info = dispatchers[index];
  const here = (/** @type {number} */ slice) => actors.dispatcher[run.actorOf(slice)] === index;
  const running = [...state.working, ...(step < run.last ? [step] : [])].filter(here);
  running.sort((a, b) => slices.worker[a] - slices.worker[b]);
  const lastName = shortened(run.record.names[run.actorOf(Math.max(0, step - 1))], 22);
  const workers = queue(
    "running",
    running,
    (slice) =>
      entry(
        view,
        run.actorOf(slice),
        slices.route[slice],
        slice === step ? "running now" : "running",
      ),
    { empty: view.justRan && here(step - 1) ? `${lastName} has just run` : "nobody" },
  );
  workers.classList.add("ips-workers");
  const count = run.record.workers.value[state.workers.get(index) ?? -1] ?? info.workers;
  const facts = [
    muted(info.loop ? "an event loop" : info.policy),
    count > 1 && muted(`· ${counted(count, "worker")}`),
  ];
  if (!info.banded || (info.loop && used === 1))
    return card(info.name, facts, [workers, band(view, "queue", rows, false)]);

  let picked = info.captions.some(Boolean) ? Math.min(step, run.last - 1) : -1;
  while (picked >= 0 && !here(picked)) picked--;
  const byBand = groups(rows, (row) => state.priority[stays.actor[row]]);
  const shown = [7, 6, 5, 4, 3, 2, 1, 0].filter((p) => used & (1 << p) || byBand.has(p));
  const lines = shown.map((p) => {
    const turn = picked >= 0 && slices.priority[picked] === p;
    const caption = info.captions[p];
    const quota = !!caption && el("span", turn ? "quota turn" : "quota", [caption]);
    const label = el("span", "band", [swatch(view.palette.bands[p], "dot"), `p${p}`]);
    return band(view, label, byBand.get(p) ?? [], quota);
  });
  return card(info.name, facts, [workers, ...lines]);
}

/**
 * Demands of one kind for one agent that stand together are one chip, with their number.
 * @param {View} view
 * @param {Child} label
 * @param {number[]} rows
 * @param {Child} quota
 */
function band(view, label, rows, quota) {
  const { actor, route, leave } = view.run.record.stays;
  const picked = (/** @type {number} */ row) =>
    view.step < view.run.last && leave[row] === view.state.event;
  /** @type {{ row: number, count: number }[]} */
  const together = [];
  for (const row of rows) {
    const last = together.at(-1);
    if (
      last &&
      route[row] >= 0 &&
      route[row] === route[last.row] &&
      !picked(last.row) &&
      !picked(row)
    )
      last.count++;
    else if (together.push({ row, count: 1 }) > 30) break;
  }
  /** @param {{ row: number, count: number }} item */
  const chipOf = ({ row, count }) => {
    const made = entry(
      view,
      actor[row],
      picked(row) ? -1 : route[row],
      picked(row) ? "picked" : "ready",
      label === "queue",
    );
    if (count > 1) made.append(el("b", "times", [`×${whole(count)}`]));
    if (picked(row))
      made.title += `: picked ${route[row] < 0 ? "to run" : `for ${view.run.kindOf(route[row])}`} at this step`;
    return made;
  };
  return queue(label, together, chipOf, { total: rows.length, empty: "empty", after: quota });
}

/**
 * @param {View} view
 * @param {number} actor
 * @param {number} route
 * @param {string} look
 */
function entry(view, actor, route, look, unbanded = false) {
  const { run, state } = view;
  const kind = run.kindOf(route);
  const [deadline] = state.deadlines.get(actor) ?? [];
  const notes = [
    deadline !== undefined && `due ${run.clock(run.record.deadlines.due[deadline])}`,
    shortened(kind, 22),
    unbanded && state.priority[actor] > 0 && `p${state.priority[actor]}`,
    state.inherits.has(actor) && `inherits p${state.priority[actor]}`,
    policyNote(view, actor, look === "running"),
  ];
  const made = chip(run.record.names[actor], look, notes.filter(Boolean).join(" · "));
  if (kind) made.querySelector(".ips-note")?.before(swatch(kindColour(view, kind), "kind"));
  return made;
}

/**
 * @param {View} view
 * @param {number} actor
 * @param {boolean} dated It has worked since, so the note may be out of date.
 */
function policyNote({ run, state }, actor, dated) {
  const row = state.notes.get(actor);
  if (row === undefined) return "";
  const { event, text, texts, first, figures } = run.record.notes;
  let slot = first[row];
  const note = texts[text[row]].replaceAll("{}", () => clock(figures[slot++]));
  return dated ? `at ${clock(run.timeOf(event[row]))}: ${note}` : note;
}
