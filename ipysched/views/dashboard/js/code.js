// The source, with a marker for each tasklet or thread at its line, and the shared values.

import { chip } from "./chips.js";
import { el, fill, muted, need, region, scrollWithin } from "./dom.js";
import { lineTable, marksOf } from "./linetable.js";
import { ASLEEP, BLOCKED, ENDED, NOT_ARRIVED, PARKED, READY, RUNNING } from "./run.js";
import { shortened, whole } from "./text.js";

const MARKERS = 3; // on one line; any more are counted
const VARIABLES = 24;
/** @type {{ [state: number]: string | undefined }} */
const LOOKS = {
  [RUNNING]: "running",
  [READY]: "ready",
  [BLOCKED]: "blocked",
  [ASLEEP]: "asleep",
  [PARKED]: "asleep",
};

/** @typedef {{ actor: number, place: number, look: string, note: string }} Marker */

/** @param {View} view */
export function code(view) {
  const listing = el("div", "listing", [], { tabindex: 0, "aria-label": "Source" });
  const values = el("div", "values", [], { role: "group", "aria-label": "Shared values" });
  const hint = el("span", "muted");
  const element = region("Code", [values, el("div", "panes", [listing, lineTable(view)])], [hint]);
  /** @type {Map<string, HTMLElement>} Each line's element, by its file and number. */
  const lines = new Map();
  const lineAt = (/** @type {number} */ place) => {
    const { file, line } = view.run.record.places[place];
    return lines.get(`${file} ${line}`);
  };
  /** @type {HTMLElement[]} */
  let marked = [];

  view.watch(
    () => [view.run],
    () => {
      const { run } = view;
      lines.clear();
      const files = run.record.files.map((file, index) => fileOf(file, index, lines));
      fill(listing, lines.size ? files : [muted("The source of this run cannot be read.")]);
      need(element, lines.size > 0 || run.rows.length > 0);
      hint.textContent = run.rows.length ? "Step runs one line" : "where each one stands";
      run.rows.forEach(({ place }, row) => {
        for (const mark of marksOf(run, row)) lineAt(place)?.classList.add(`ips-${mark}`);
      });
    },
  );
  view.watch(
    () => [view.state, view.layout],
    () => {
      for (const line of marked) {
        line.removeAttribute("aria-current");
        line.lastElementChild?.replaceChildren();
      }
      /** @type {Map<HTMLElement, Marker[]>} */
      const standing = new Map();
      for (const marker of markersOf(view)) {
        const line = lineAt(marker.place);
        if (line && !standing.get(line)?.push(marker)) standing.set(line, [marker]);
      }
      marked = [...standing.keys()];
      for (const [line, markers] of standing) mark(line, markers, view.run.record.names);
      scrollWithin(listing, marked.find((line) => line.ariaCurrent) ?? marked[0]);
      fill(values, sharedValues(view));
      values.hidden = !values.children.length;
    },
  );
  return element;
}

/**
 * @param {RunRecord["files"][0]} file
 * @param {number} index
 * @param {Map<string, HTMLElement>} made Each line is put here.
 */
function fileOf({ title, lines }, index, made) {
  const indents = lines.filter(([, text]) => text).map(([, text]) => text.search(/\S/));
  const shared = Math.min(...indents);
  const rows = lines.flatMap(([number, text], at) => {
    const line = el("div", "line", [
      el("span", "number", [String(number)]),
      el("code", "", [text.slice(shared)], { title: text.trim() }),
      el("span", "markers"),
    ]);
    made.set(`${index} ${number}`, line);
    return at && lines[at - 1][0] + 1 < number ? [el("div", "gap"), line] : [line];
  });
  // A cell's first line is its name already.
  const isNamed = title.startsWith("cell ") && lines[0]?.[0] === 1;
  return rows.length > 0 && el("div", "file", [!isNamed && muted(title), ...rows]);
}

/**
 * @param {HTMLElement} line
 * @param {Marker[]} markers
 * @param {string[]} names
 */
function mark(line, markers, names) {
  const isNow = (/** @type {Marker} */ { look }) => Number(look.includes("now"));
  const shown = [...markers].sort((a, b) => isNow(b) - isNow(a)).slice(0, MARKERS);
  if (isNow(shown[0])) line.ariaCurrent = "step";
  const chips = shown.map(({ actor, look, note }) => {
    const made = chip(names[actor], look);
    made.title += `: ${note}`;
    return made;
  });
  const more = markers.length - chips.length;
  line.lastElementChild?.append(...chips, more ? el("span", "count", [`+${whole(more)}`]) : "");
}

/**
 * Return where everyone stands who is under way, or is ready to begin.
 * @param {View} view
 * @returns {Marker[]}
 */
function markersOf(view) {
  const { run, step, line, state } = view;
  const { actors, spans } = run.record;
  /** @type {Map<number, number>} By actor, the place of the last line that it ran. */
  const ran = new Map(run.rows.slice(0, view.linesRun).map(({ actor, place }) => [actor, place]));
  const now = line < 0 ? run.actorOf(step) : run.rows[line].actor;
  const markers = [];
  for (const actor of actors.order) {
    const span = run.spanAt(actor, state.later + Number(actor === now && line < 0));
    const doing = spans.state[span];
    const failed = doing === ENDED && run.record.failed.includes(actor);
    // Only one thread runs at a time, whatever workers they have.
    const usual = doing === RUNNING && actors.isReal[actor] && ran.size ? "ready" : LOOKS[doing];
    const look = actor === now ? "running now" : failed ? "failed" : usual;
    const place = ran.get(actor) ?? placeIn(run, actor, span, actor === now);
    if (look && doing !== NOT_ARRIVED && place >= 0)
      markers.push({ actor, place, look, note: failed ? "failed" : look.split(" ")[0] });
  }
  return markers;
}

/**
 * Return where an actor is during a span, or -1.
 * @param {Run} run
 * @param {number} actor
 * @param {number} span
 * @param {boolean} begins It is the slice that this step picks.
 */
function placeIn(run, actor, span, begins) {
  const { spans, lines, actors } = run.record;
  let slice = span;
  while (slice >= spans.offsets[actor] && spans.state[slice] !== RUNNING) slice--;
  if (slice < spans.offsets[actor]) return lines.first[actor];
  const step = run.stepOf(spans.begin[slice]);
  if (slice < span) return actors.isAgent[actor] ? -1 : lines.stop[step];
  return begins || lines.work[step] < 0 ? lines.start[step] : lines.work[step];
}

/**
 * Return each shared variable with its value now. Those of the present line come out first.
 * @param {View} view
 */
function sharedValues({ run, line, linesRun }) {
  const values = new Map(run.record.interleaving?.initial);
  for (const { accesses } of run.rows.slice(0, linesRun))
    for (const [name, value, writes] of accesses) {
      // What was known of a container is out of date once an item is written, and the reverse.
      for (const other of writes ? values.keys() : [])
        if (other.startsWith(`${name}[`) || name.startsWith(`${other}[`)) values.set(other, "");
      values.set(name, value);
    }
  const touched = new Map(
    (run.rows[line]?.accesses ?? []).map(([name, , writes]) => [name, writes]),
  );
  const known = [...values].filter(([, value]) => value !== "");
  const shown = known.filter(([name], index) => index < VARIABLES || touched.has(name));
  const boxes = shown.map(([name, value]) => {
    const look = touched.has(name) ? (touched.get(name) ? "written" : "read") : "";
    return el("span", `variable ${look}`, [`${shortened(name, 30)} = `, el("b", "", [value])]);
  });
  const more = known.length - shown.length;
  return [...boxes, more > 0 && muted(`and ${whole(more)} more`)];
}
