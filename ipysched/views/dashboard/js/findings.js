// What looks wrong, and where a search left the default order, each with a jump to its step.

import { el, fill, link, need, region, reveal, svg } from "./dom.js";
import { shortened, whole } from "./text.js";

const RING = 8; // tasklets drawn in a cycle
const LETTERS = 13; // of a name in it
const DEPARTURES = 30;

/** @param {View} view */
export function findings(view) {
  const body = el("div", "findings");
  const element = region("Findings", [body]);
  view.watch(
    () => [view.run],
    () => {
      const { findings, departures, firstStep, part, interleaving, names, places } =
        view.run.record;
      /**
       * @param {string} words
       * @param {number} step
       * @param {number | undefined} line It is opened, if it ran in that step.
       */
      const jump = (words, step, line) =>
        link(`${words} ${whole(step + firstStep)}`, () => {
          if (line !== undefined && view.run.rows[line]?.step === step) view.seekLine(line);
          else view.seek(step);
          reveal(element, view.run.rows.length ? "code" : "this_step");
        });
      // Several departures may be in one step, so each says who goes on, and where.
      const who = (/** @type {number} */ step, /** @type {number} */ line) => {
        const row = view.run.rows[line];
        if (row?.step !== step) return "";
        return ` (${shortened(names[row.actor], 22)}, line ${places[row.place].line})`;
      };
      const sides = [...(interleaving?.racing ?? [])];
      const [loop = 0, loopEnd = 0] = interleaving?.loop ?? [];
      const goTo = (/** @type {string} */ kind, /** @type {number} */ step) =>
        kind === "livelock" && loopEnd > loop
          ? jump("Go to the loop, in step", view.run.rows[loop].step, loop)
          : jump("Go to step", step, kind === "race" ? sides.shift() : undefined);
      const items = findings.map(({ kind, text, step, cycle }) =>
        el("div", "finding", [
          el("p", "", [
            el("b", "", [`${kind[0].toUpperCase()}${kind.slice(1)}: `]),
            `${text} `,
            goTo(kind, step),
          ]),
          cycle.length > 0 && ring(cycle),
        ]),
      );
      const jumps = [...departures.step.subarray(0, DEPARTURES)].flatMap((step, n) => [
        n ? ", " : "",
        jump("step", step, departures.row[n]),
        who(step, departures.row[n]),
      ]);
      const more =
        departures.step.length > DEPARTURES
          ? ` and ${whole(departures.step.length - DEPARTURES)} more.`
          : ".";
      const departs = el("div", "finding departs", [
        el("p", "", [
          el("b", "", ["◆ Departures: "]),
          "this schedule leaves the default order at ",
          ...jumps,
          more,
        ]),
      ]);
      const healthy = !findings.length && !departures.step.length;
      fill(
        body,
        healthy
          ? [part ? "Pause to see the findings." : "Nothing looks wrong."]
          : [departures.step.length > 0 && departs, ...items],
      );
      need(element, !healthy);
    },
  );
  return element;
}

/**
 * Return a line that names the kinds of finding and leads to their panel, which may be far below.
 * @param {View} view
 */
export function alarm(view) {
  const element = el("span", "alarm");
  view.watch(
    () => [view.run],
    () => {
      const kinds = [...new Set(view.run.record.findings.map(({ kind }) => kind))].join(", ");
      const go = () => reveal(element, "findings");
      fill(element, [kinds !== "" && link(`Findings: ${kinds}`, go)]);
    },
  );
  return element;
}

/**
 * Draw a deadlock: each tasklet points, through what it waits for, at the one that it needs.
 * @param {Finding["cycle"]} cycle
 */
function ring(cycle) {
  const links =
    cycle.length > RING
      ? [...cycle.slice(0, RING - 1), [`${whole(cycle.length - RING + 1)} more`, "…"]]
      : cycle;
  const [least, ry] = links.length > 5 ? [160, 115] : links.length > 3 ? [130, 84] : [88, 44];
  const letters = Math.min(LETTERS, Math.max(...links.flat().map((name) => name.length)));
  const rx = least * Math.max(1, letters / 9);
  const nodes = links.flat().map((name, index, all) => {
    const angle = (2 * Math.PI * index) / all.length - Math.PI / 2;
    const text = shortened(name, LETTERS);
    return {
      name,
      text,
      angle,
      x: rx * Math.cos(angle),
      y: ry * Math.sin(angle),
      half: 8 + 3.4 * text.length,
    };
  });
  const arrows = nodes.map((from, index) => {
    const to = nodes[(index + 1) % nodes.length];
    const points = Array.from(
      { length: 41 },
      (_, n) => from.angle + (n * Math.PI) / (20 * nodes.length),
    )
      .map((angle) => [rx * Math.cos(angle), ry * Math.sin(angle)])
      .filter(([x, y]) =>
        [from, to].every((n) => Math.abs(x - n.x) > n.half + 2 || Math.abs(y - n.y) > 12),
      );
    if (points.length < 2) return null;
    const [[x0, y0], [x, y]] = points.slice(-2);
    const turn = (Math.atan2(y - y0, x - x0) * 180) / Math.PI;
    return svg("g", { class: "ips-arrow" }, [
      svg("polyline", { points: points.join(" ") }),
      svg("path", { d: "M1 0l-7 3.5v-7z", transform: `translate(${x} ${y}) rotate(${turn})` }),
    ]);
  });
  const boxes = nodes.map(({ name, text, x, y, half }, index) =>
    svg("g", { class: index % 2 ? "ips-thing" : "ips-who" }, [
      svg("title", {}, [name]),
      svg("rect", { x: x - half, y: y - 10, width: 2 * half, height: 20, rx: index % 2 ? 2 : 10 }),
      svg("text", { x, y: y + 4 }, [text]),
    ]),
  );
  const reach = Math.max(...nodes.map(({ x, half }) => Math.abs(x) + half)) + 4;
  const [width, height] = [2 * reach, 2 * ry + 26];
  const label = `A cycle: ${links.map(([who, what]) => `${who} waits on ${what}`).join(", ")}`;
  const style = `width: calc(${width}px * var(--ips-zoom))`;
  const viewBox = `${-reach} ${-height / 2} ${width} ${height}`;
  return svg(
    "svg",
    { class: "ips-ring", style, "font-size": 11, viewBox, role: "img", "aria-label": label },
    [...arrows, ...boxes],
  );
}
