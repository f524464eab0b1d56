// The lines that ran, with a column for each thread. A click on one goes there.

import { el, fill, muted, scrollWithin } from "./dom.js";
import { counted, shortened } from "./text.js";

const PAGE = 100; // rows. Three pages are made at a time.
// By the number of threads. With more, each row names its own.
const TRACKS = ["100%", "100%", "38% 62%", "23% 23% 54%", "16% 16% 16% 52%"];

/**
 * Return what is special about a row.
 * @param {Run} run
 * @param {number} row
 */
export function marksOf({ record: { interleaving } }, row) {
  const [start, stop] = interleaving?.loop ?? [0, 0];
  const marks = [
    interleaving?.racing.includes(row) && "race",
    row >= start && row < stop && "loop",
  ];
  return marks.filter((mark) => typeof mark === "string");
}

/** @param {[variable: string, value: string, writes: boolean]} access */
export function accessText([name, value, writes]) {
  return `${writes ? "writes" : "reads"} ${name} = ${value}`;
}

/** @param {View} view */
export function lineTable(view) {
  const element = el("div", "interleaving", [], { tabindex: 0, "aria-label": "Line by line" });
  /** @type {HTMLElement[]} */
  let made = [];
  const first = () => Math.max(0, Math.floor(view.linesRun / PAGE) - 1) * PAGE;
  view.watch(
    () => [view.run, first()],
    () => {
      const { rows, record } = view.run;
      const [start, stop] = [first(), Math.min(rows.length, first() + 3 * PAGE)];
      const actors = [...new Set(rows.slice(start, stop).map(({ actor }) => actor))];
      const columns = actors.length >= TRACKS.length ? [] : actors;
      made = rows.slice(start, stop).map((_, n) => rowOf(view, start + n, columns));
      const names = columns.map((actor) => el("b", "text", [shortened(record.names[actor], 22)]));
      const rest = (/** @type {number} */ count) =>
        count > 0 && muted(`… ${counted(count, "line")} …`);
      const [from, to] = record.interleaving?.loop ?? [0, 0];
      element.hidden = !rows.length;
      element.style.setProperty("--ips-columns", TRACKS[columns.length]);
      fill(element, [
        columns.length > 0 && el("div", "ran heading", names),
        rest(start),
        ...made,
        rest(rows.length - stop),
        to > from && el("p", "muted", ["↻ marks the loop that repeats for ever."]),
        Boolean(record.interleaving?.isCut) && el("p", "muted", ["The later lines were not kept."]),
      ]);
    },
  );
  view.watch(
    () => [made, view.linesRun, view.layout],
    () => {
      const now = view.linesRun - 1 - first();
      made.forEach((row, n) => {
        row.classList.toggle("ips-ahead", n > now);
        row.ariaCurrent = n === now ? "step" : null;
      });
      scrollWithin(element, made[Math.max(0, now)]);
    },
  );
  return element;
}

/**
 * @param {View} view
 * @param {number} row
 * @param {number[]} columns The actor of each, or none if there is only the one for all.
 */
function rowOf(view, row, columns) {
  const { places, names } = view.run.record;
  const { actor, place, accesses, leaves, again } = view.run.rows[row];
  const { line, code, label } = places[place];
  const cell = el("div", "cell", [
    el("div", "text", [
      !columns.length && el("b", "", [`${shortened(names[actor], 14)} `]),
      muted(`${line} ${leaves ? "(end of) " : ""}`),
      code,
    ]),
    ...accesses.map((access) =>
      el("div", access[2] ? "text written" : "text read", [accessText(access)]),
    ),
    again && el("div", "text muted", [again]),
  ]);
  // A row has only the one cell, so that may run on under the columns to its right.
  cell.style.gridColumn = `${Math.max(0, columns.indexOf(actor)) + 1} / -1`;
  const classes = ["ran", ...marksOf(view.run, row)].join(" ");
  const element = el("div", classes, [cell], { title: `${names[actor]}, ${label}: ${code}` });
  element.addEventListener("click", () => view.seekLine(row));
  return element;
}
