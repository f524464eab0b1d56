// The figures of the whole run: first of its jobs and resources, then by name and by band.

import { el, fill, link, muted, need, region, reveal, svg } from "./dom.js";
import { passingActors } from "./filter.js";
import { clock, shortened, whole } from "./text.js";

const ROWS = 50;
/** @type {Sheet} */
const NOTHING = { title: "", names: [], columns: [] };
/** @type {{ [column: string]: string }} */
const MEANINGS = {
  latency: "The mean time from a completed job's arrival to its end",
  latency_p99: "99 in 100 completed jobs took no longer",
  throughput: "How many got through in each unit of time",
  mean_wait: "The mean time spent queued, by those that got through",
  p99: "99 in 100 waited no longer",
  abandoned: "Killed, dropped, failed or timed out",
  utilisation: "The share of its capacity that was in use",
  mean_queue: "How many waited for it, on average over time",
  mean: "The mean length of a wait; of a recorded level, the mean over time",
  count: "How many waits there were",
  total: "Their length in all",
  tail: "Its share of the latency of the slowest 1% of requests",
  slices: "Turns on a worker",
  busy: "Time spent running",
  waiting: "Time spent ready, and not running",
  blocked: "Time spent waiting on a channel, a lock or another tasklet",
  response: "From arrival to the first slice",
  turnaround: "From arrival to the end",
  queued: "Still waiting at the end, and so not in the percentiles",
};

/** @param {View} view */
export function statistics(view) {
  const first = [table(view), table(view), table(view)];
  const [recorded, byBand, byName] = [table(view), table(view), table(view)];
  const tables = [...first, recorded, byName, byBand].map(({ element }) => element);
  const element = region("Statistics", tables, [muted("of the whole run")]);
  view.watch(
    () => [view.run, view.filter],
    () => {
      element.hidden = Boolean(view.run.record.part);
      if (element.hidden) return;
      const { leading, stats, bandStats, actors, names, recordStats, curves, times } =
        view.run.record;
      for (const [index, { show }] of first.entries()) show(leading[index] ?? NOTHING);
      recorded.show(
        recordStats,
        curves.map(([x, y]) => curve(x, y, times[times.length - 1])),
      );
      // Where no time passes, every figure is zero. Threads and tasks have no priorities.
      const [timed, banded] = [times.length > 1, !view.run.isReal];
      const telling =
        bandStats.names.length > 1 || actors.isAgent.includes(1) || actors.order.length > 12;
      const counts = timed ? bandStats.columns : bandStats.columns.filter(hasAny);
      const bands = { ...bandStats, title: "band", columns: counts };
      byBand.show(telling && banded ? bands : NOTHING);
      const rows = timed ? passingActors(view.run, view.filter) : [];
      byName.show({
        title: "name",
        names: rows.map((row) => names[actors.order[row]]),
        columns: stats.filter(hasAny).map(({ name, values }) => ({
          name,
          values: Float64Array.from(rows, (row) => values[row]),
        })),
      });
      need(element, timed || tables.some(({ hidden }) => !hidden));
    },
  );
  return element;
}

/** @param {Column} column */
function hasAny({ values }) {
  return values.some(Boolean);
}

/** @param {number} value */
function figure(value) {
  if (Number.isNaN(value)) return "–";
  return Number.isInteger(value) ? whole(value) : clock(value, value < 0.01 ? 6 : 3);
}

/**
 * A level over the whole run, as steps.
 * @param {Float64Array} times
 * @param {Float64Array} values
 * @param {number} end
 */
function curve(times, values, end) {
  const [width, height] = [200, 24];
  const low = Math.min(0, ...values);
  const range = Math.max(...values) - low || 1;
  const x = (/** @type {number} */ at) => (width * times[at]) / (end || 1);
  const y = (/** @type {number} */ at) => height - 1 - ((height - 2) * (values[at] - low)) / range;
  const d = `M${x(0)} ${y(0)}${Array.from(times, (_, at) => `H${x(at)}V${y(at)}`).join("")}`;
  const line = svg("path", { d, fill: "none", stroke: "currentColor" });
  return svg("svg", { width, height, role: "img", "aria-label": "The level over time" }, [line]);
}

/**
 * Show one tasklet's lane, at the step in which it arrived.
 * @param {View} view
 * @param {number} actor
 */
function follow(view, actor) {
  const { names, spans } = view.run.record;
  view.change({ filter: names[actor] });
  view.seek(view.run.stepOf(spans.begin[spans.offsets[actor]]) + 1);
}

/**
 * A table that sorts by a column, largest first, when its heading is clicked.
 * @param {View} view
 */
function table(view) {
  const element = el("div", "table");
  let sorted = "";
  /**
   * @param {Sheet} sheet
   * @param {Element[]} pictures One for the end of each row.
   */
  const show = (sheet, pictures = []) => {
    const { title, names, columns, actors = [], places = [] } = sheet;
    const rows = [...names.keys()];
    const key = columns.find(({ name }) => name === sorted)?.values;
    if (key) rows.sort((a, b) => (key[b] || 0) - (key[a] || 0));
    const headings = columns.map(({ name }) => {
      const heading = el("th", "", [name.replace("_", " ")], {
        scope: "col",
        title: `${MEANINGS[name] ?? name.replace("_", " ")}. Click to sort.`,
        "aria-sort": name === sorted ? "descending" : "none",
      });
      heading.addEventListener("click", () => {
        sorted = sorted === name ? "" : name;
        show(sheet, pictures);
      });
      return heading;
    });
    if (pictures.length) headings.push(el("th", "", ["over time"], { scope: "col" }));
    if (places.length) headings.push(el("th", "place", ["place"], { scope: "col" }));
    /** @param {number} row */
    const named = (row) => {
      const go = () => {
        follow(view, actors[row]);
        reveal(element, "timeline");
      };
      return actors[row] ? link(shortened(names[row], 30), go) : shortened(names[row], 30);
    };
    const line = (/** @type {number} */ row) =>
      el("tr", "", [
        el("th", "", [named(row)], { scope: "row", title: names[row] }),
        ...columns.map(({ values }) => el("td", "", [figure(values[row])])),
        row < places.length && el("td", "place", [places[row]]),
        row < pictures.length && el("td", "", [pictures[row]]),
      ]);
    element.hidden = !names.length;
    fill(element, [
      el("table", "", [
        el("thead", "", [el("tr", "", [el("th", "", [title], { scope: "col" }), ...headings])]),
        el("tbody", "", rows.slice(0, ROWS).map(line)),
      ]),
      names.length > ROWS &&
        muted(`The first ${ROWS} of ${whole(names.length)}. Click a heading for the largest.`),
    ]);
  };
  return { element, show };
}
