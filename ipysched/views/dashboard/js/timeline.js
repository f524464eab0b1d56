// The timeline: its tools, its legend, and what the pointer does on it.

import { drawPlayhead, penFor, penOver, pointOf, RULER, seekAt, steer } from "./canvas.js";
import { kindColour, swatch } from "./chips.js";
import { button, choice, el, fill, muted, region } from "./dom.js";
import { describe, Lanes } from "./lanes.js";
import { Painting } from "./paint.js";
import { PARKED, RUNNING } from "./run.js";
import { Scale } from "./scale.js";
import { counted, shortened } from "./text.js";
import { whyBox } from "./why.js";

const TALLEST = RULER + 15 * 19; // pixels, so that the controls stay in view; more lanes scroll

/** @param {View} view */
export function timeline(view) {
  const canvas = el("canvas", "", [], {
    role: "img",
    "aria-label": "Who ran and who waited, in lanes",
  });
  const base = el("canvas");
  const spacer = el("div", "", [canvas]);
  const scroller = el("div", "plot", [spacer]);
  const tip = el("div", "tip", [], { hidden: "" });
  const legend = el("div", "legend");
  const hint = el("div", "hint");
  const why = whyBox(view, () => select(-1));
  /** @type {Lanes} */
  let lanes;
  /** @type {Painting} */
  let painting;
  /** @type {{ actor: number, event: number } | null} The wait that is explained. */
  let selected = null;
  let pointing = false; // the reader is using the lanes, which must then keep still

  const scrolled = () => scroller.scrollTop / view.magnified;
  /** Return the lane of whoever runs, or at the end of whoever ran last; or -1. */
  const runner = () =>
    view.line < 0 || lanes.byWorker
      ? lanes.ofStep(Math.max(0, Math.min(view.step, view.run.last - 1)))
      : lanes.ofActor[view.run.rows[view.line].actor];
  const refresh = () => view.change({});
  const grouping = choice(
    "Lanes",
    [
      ["groups", "by group"],
      ["actors", "by name"],
      ["workers", "by worker"],
    ],
    refresh,
  );
  const axis = choice(
    "Axis",
    [
      ["time", "over time"],
      ["steps", "over steps"],
      ["lines", "over lines"],
    ],
    (value) => view.change({ chosenAxis: /** @type {Axis} */ (value), zoom: null }),
  );
  const filter = el("input", "filter", [], {
    type: "search",
    placeholder: "filter",
    "aria-label": "Filter by name",
  });
  filter.addEventListener("input", () => view.change({ filter: filter.value }));
  scroller.addEventListener("scroll", refresh);
  /** @param {number} factor */
  const zoom = (factor) => {
    const { scale } = painting;
    const x = scale.xOf(scale.placeOf(view));
    view.change({
      zoom: scale.zoomed(
        factor,
        x >= scale.left - 1 && x <= scale.right + 1 ? x : (scale.left + scale.right) / 2,
      ),
    });
  };
  const zooms = el("span", "group", [
    button(["−"], () => zoom(1 / 3), { "aria-label": "Zoom out", title: "Zoom out" }),
    button(["+"], () => zoom(3), {
      "aria-label": "Zoom in",
      title: "Zoom in (Ctrl and the wheel)",
    }),
    button(["Fit"], () => view.change({ zoom: null }), { title: "Show the whole run" }),
  ]);

  /** @param {number} span */
  function select(span) {
    const { run } = view;
    selected =
      span < 0 ? null : { actor: run.spanActor[span], event: run.record.spans.begin[span] };
    why.show(span);
    refresh();
  }

  steer(canvas, view, (x, y) => {
    const { run } = view;
    const span = lanes.hit(painting.laneAt(y), painting.scale, x);
    const { state, begin } = run.record.spans;
    let step = painting.scale.stepAt(x);
    if (span >= 0) {
      // A wait shows in the queues from the step after the one in which it began.
      const first = run.stepOf(begin[span]) + Number(state[span] !== RUNNING);
      step = state[span] === RUNNING ? first : Math.max(first, step);
    }
    if (painting.scale.axis === "lines") seekAt(view, painting.scale, x);
    else view.seek(step);
    select(span >= 0 && state[span] !== RUNNING && !run.record.part ? span : -1);
  });
  canvas.addEventListener("pointermove", (event) => {
    const [{ offsetX, offsetY, buttons }, [x, y]] = [event, pointOf(event, view)];
    const span = buttons ? -1 : lanes.hit(painting.laneAt(y), painting.scale, x);
    tip.hidden = span < 0;
    canvas.style.cursor = span >= 0 ? "pointer" : view.zoom ? "grab" : "";
    if (span < 0) return;
    const { who, doing, when } = describe(view.run, span);
    const action = view.run.record.spans.state[span] === RUNNING ? "go there" : "see why";
    fill(tip, [
      el("b", "", [shortened(who, 60)]),
      ` ${doing}`,
      el("div", "", [when, muted(` · click to ${action}`)]),
    ]);
    tip.style.left = `${Math.max(0, Math.min(offsetX + 12, canvas.clientWidth - tip.offsetWidth))}px`;
    tip.style.top = `${offsetY + 16}px`;
  });
  for (const type of ["pointerdown", "lostpointercapture"])
    canvas.addEventListener(type, () => {
      pointing = type !== "lostpointercapture";
    });
  canvas.addEventListener("pointerleave", () => {
    tip.hidden = true;
  });

  view.watch(
    () => [view.run, view.palette, grouping.value, view.filter, view.magnified],
    () => {
      // Events are numbered afresh in each part.
      if (view.run.record.part) [selected, why.element.hidden] = [null, true];
      lanes = new Lanes(view, grouping.value);
      if (filter.value !== view.filter) filter.value = view.filter;
      axis.options[2].hidden = !view.run.rows.length;
      view.gutter = gutterFor(lanes);
      const height = RULER + Math.max(1, lanes.lanes.length) * lanes.height;
      spacer.style.height = `${height * view.magnified}px`;
      scroller.style.height = `${Math.min(TALLEST, height) * view.magnified}px`;
      fill(legend, keys(view));
    },
  );
  view.watch(
    () => [view.step, view.line, lanes, view.layout],
    () => {
      // Keep the present slice in sight.
      const scale = new Scale(view, scroller.clientWidth / view.magnified);
      const [at, length] = [scale.placeOf(view), scale.to - scale.from];
      if (view.zoom && (at < scale.from || at > scale.to))
        view.zoom = scale.window(at - length / 4, length);
      if (pointing) return;
      const top = runner() * lanes.height;
      const room = TALLEST - RULER - lanes.height;
      if (top >= 0 && (top < scrolled() || top > scrolled() + room))
        scroller.scrollTop = (top - room / 2) * view.magnified;
    },
  );
  view.watch(
    () => [lanes, view.axis, view.zoom, view.layout, view.hasKernel, scroller.scrollTop],
    () => {
      const { magnified, palette } = view;
      const height = Math.min(TALLEST, RULER + Math.max(1, lanes.lanes.length) * lanes.height);
      const scale = new Scale(view, scroller.clientWidth / magnified);
      painting = new Painting(lanes, scale, palette, scrolled(), height);
      const complete = !scale.width || painting.draw(penFor(base, scale.width, height, magnified));
      const more = lanes.lanes.length - Math.round((height - RULER) / lanes.height);
      axis.value = view.axis;
      const tips = [
        more > 0 ? `Scroll for ${counted(more, "more lane")}.` : "",
        view.run.record.part
          ? `These are the latest steps.${view.hasKernel ? " Pause for the whole run, its findings and statistics." : ""}`
          : lanes.byWorker
            ? "Click a slice to go to it."
            : "Click a slice to go to it, or a wait to see why.",
        view.zoom ? "Drag to pan." : "",
        complete ? "" : "Zoom in to see messages.",
      ];
      hint.textContent = lanes.lanes.length
        ? tips.join(" ")
        : filter.value
          ? "No name matches the filter."
          : "Nothing has run.";
    },
  );
  view.watch(
    () => [painting, view.step, view.line, selected],
    () => {
      const { run, step } = view;
      const { scale, height } = painting;
      const pen = penOver(canvas, base, view.magnified);
      drawPlayhead(pen, scale, view, height);
      if (lanes.ranked) painting.drawPriorities(pen, view.state.priority);
      if (scale.axis === "lines" && view.line >= 0)
        painting.outline(pen, runner(), [scale.xOf(view.line), scale.perUnit]);
      else painting.outline(pen, lanes.ofStep(step), painting.extent(run.record.slices.span[step]));
      if (selected)
        painting.outline(
          pen,
          lanes.ofActor[selected.actor],
          painting.extent(run.spanAt(selected.actor, selected.event + 1)),
        );
    },
  );
  const tools = el("span", "tools", [filter, grouping, axis, zooms]);
  return region(
    "Timeline",
    [el("div", "stage", [scroller, tip]), el("div", "foot", [legend, hint]), why.element],
    [tools],
  );
}

/**
 * Return the pixels that the lanes' names need, within reason.
 * @param {Lanes} lanes
 */
function gutterFor({ lanes, ranked }) {
  const pen = penFor(el("canvas"), 1, 1);
  const longest = lanes.reduce((most, { label }) => Math.max(most, label.length), 0);
  const candidates = lanes.filter(({ label }) => label.length >= longest - 2).slice(-30);
  const widths = candidates.map(({ label }) => pen.measureText(label).width + (ranked ? 28 : 8));
  return 2 * Math.ceil(Math.min(160, Math.max(44, ...widths)) / 2);
}

/** @param {View} view */
function keys(view) {
  const { run, palette } = view;
  const { spans, arrows, losses, departures, marks, interleaving } = run.record;
  /**
   * @param {Child} mark
   * @param {string} text
   */
  const key = (mark, text) => el("span", "key", [mark, text]);
  const waits = ["ready", "blocked", "asleep", ...(spans.state.includes(PARKED) ? ["parked"] : [])];
  return [
    key(swatch(palette.states.running), "running"),
    ...run.kinds
      .slice(0, 14)
      .map((kind) => key(swatch(kindColour(view, kind)), shortened(kind, 22))),
    ...waits.map((state) =>
      key(swatch(palette.states[state], state === "asleep" ? "thin" : "low"), state),
    ),
    arrows.begin.length > 0 && key(el("b", "", ["→"]), "message"),
    losses.event.length > 0 && key(el("b", "tally", ["×"]), "lost or turned away"),
    marks.release.time.length > 0 && key(el("b", "", ["↑"]), "release"),
    marks.deadline.time.length > 0 && key(el("b", "", ["↓"]), "deadline"),
    marks.missed.time.length > 0 && key(el("b", "tally", ["↓"]), "missed"),
    departures.step.length > 0 && key(el("b", "", ["◆"]), "departure"),
    Boolean(interleaving?.racing.length) && key(el("b", "tally", ["●"]), "race"),
  ];
}
