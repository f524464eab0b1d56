// The figures of the whole run: first of its jobs and resources, then by name and by band.

import { el, fill, muted, region, svg } from "./dom.js";
import { passingActors } from "./filter.js";
import { clock, shortened, whole } from "./text.js";

const ROWS = 50;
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
  mean: "The mean over time, from its first value on",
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
  const first = [table(), table()];
  const recorded = table();
  const byBand = table();
  const byName = table();
  const tables = [...first, recorded, byName, byBand].map(({ element }) => element);
  const element = region("Statistics", tables, [muted("of the whole run")]);
  view.watch(
    () => [view.run, view.filter],
    () => {
      element.hidden = Boolean(view.run.record.part);
      if (element.hidden) return;
      const { leading, stats, bandStats, actors, names } = view.run.record;
      first.forEach(({ show }, index) => {
        const sheet = leading[index];
        show(sheet?.title ?? "", sheet?.names ?? [], sheet?.columns ?? []);
      });
      const { recordStats, curves, times } = view.run.record;
      const drawn = curves.map(([x, y]) => curve(x, y, times[times.length - 1]));
      recorded.show(recordStats.title, recordStats.names, recordStats.columns, drawn);
      const telling =
        bandStats.names.length > 1 || actors.isAgent.includes(1) || actors.order.length > 12;
      byBand.show("band", telling ? bandStats.names : [], bandStats.columns);
      const rows = passingActors(view.run, view.filter);
      byName.show(
        "name",
        rows.map((row) => names[actors.order[row]]),
        stats.map(({ name, values }) => ({
          name,
          values: Float64Array.from(rows, (row) => values[row]),
        })),
      );
    },
  );
  return element;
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

/** A table that sorts by a column, largest first, when its heading is clicked. */
function table() {
  const element = el("div", "table");
  let sorted = "";
  /**
   * @param {string} title
   * @param {string[]} names
   * @param {Column[]} columns
   * @param {Element[]} pictures One for the end of each row.
   */
  const show = (title, names, columns, pictures = []) => {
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
        show(title, names, columns, pictures);
      });
      return heading;
    });
    if (pictures.length) headings.push(el("th", "", ["over time"], { scope: "col" }));
    const line = (/** @type {number} */ row) =>
      el("tr", "", [
        el("th", "", [shortened(names[row], 30)], { scope: "row", title: names[row] }),
        ...columns.map(({ values }) => el("td", "", [figure(values[row])])),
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
