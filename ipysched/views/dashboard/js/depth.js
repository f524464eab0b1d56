// How many are queued in each band or for each thread pool, on the timeline's axis.

import { drawPlayhead, drawRuler, penFor, penOver, RULER, seekAt, steer } from "./canvas.js";
import { swatch } from "./chips.js";
import { el, fill, muted, need, region } from "./dom.js";
import { below } from "./run.js";
import { Scale } from "./scale.js";
import { shortened, whole } from "./text.js";

const STRIP = 36; // pixels for each band

/** @param {View} view */
export function depth(view) {
  const canvas = el("canvas", "", [], {
    role: "img",
    "aria-label": "How many are queued in each band",
  });
  const base = el("canvas");
  const frame = el("div", "plot", [canvas]);
  const legend = el("span", "tools legend");
  const element = region("Queue depth", [frame], [legend]);
  /** @type {Scale} */
  let scale;
  steer(canvas, view, (x) => seekAt(view, scale, x));
  view.watch(
    () => [view.run, view.palette, view.axis, view.zoom, view.layout, view.gutter],
    () => {
      const { run, axis, magnified } = view;
      need(
        element,
        run.record.depths.some(({ lasts }) => lasts || axis === "steps"),
      );
      scale = new Scale(view, frame.clientWidth / magnified);
      if (scale.width) draw(penFor(base, scale.width, heightOf(run), magnified), scale, view);
    },
  );
  view.watch(
    () => [scale, view.step, view.line],
    () => {
      const { run, step, palette } = view;
      const height = heightOf(run);
      const pen = penOver(canvas, base, view.magnified);
      drawPlayhead(pen, scale, view, height);
      const keys = run.record.depths.map(({ name, colour, event, depth }) => {
        const now = depth[below(event, run.starts[step]) - 1] ?? 0;
        return el("span", "key", [
          swatch(palette.bands[colour], "dot"),
          shortened(name, 22),
          el("b", "", [whole(now)]),
        ]);
      });
      fill(legend, [muted("now"), ...keys]);
    },
  );
  return element;
}

/**
 * Return, for each pixel, the greatest depth that lasted for any length of the axis there.
 * @param {Scale} scale
 * @param {RunRecord["depths"][0]} band
 */
function peaks(scale, { event, depth }) {
  const found = new Int32Array(Math.ceil(scale.right) + 1);
  const stop = below(event, scale.eventAt(scale.width));
  for (let row = Math.max(0, below(event, scale.eventAt(scale.gutter)) - 1); row < stop; row++) {
    const left = scale.x(event[row]);
    const right = scale.x(row + 1 < event.length ? event[row + 1] : scale.run.record.end);
    if (right <= left) continue;
    const last = Math.min(right, scale.right + 1);
    for (let x = Math.max(left, 0) | 0; x < last; x++) found[x] = Math.max(found[x], depth[row]);
  }
  return found.subarray(scale.left, scale.right);
}

/**
 * Each band has a strip and a scale of its own, so that none hides another.
 * @param {CanvasRenderingContext2D} pen
 * @param {Scale} scale
 * @param {View} view
 */
function draw(pen, scale, { run, palette }) {
  drawRuler(pen, scale, palette, heightOf(run));
  pen.lineWidth = 1.5;
  pen.lineJoin = "round";
  run.record.depths.forEach((band, index) => {
    const depths = peaks(scale, band);
    const most = Math.max(0, ...depths);
    const floor = RULER + (index + 1) * STRIP - 4;
    pen.textAlign = "left";
    pen.fillStyle = palette.text;
    pen.fillText(shortened(band.name, 22), 0, floor - 6, scale.gutter);
    pen.fillStyle = palette.muted;
    if (!most)
      pen.fillText("nothing stays queued", (scale.left + scale.right) / 2 - 60, floor - 12);
    pen.textAlign = "right";
    if (most) pen.fillText(whole(most), scale.left - 6, floor - STRIP + 12);
    pen.strokeStyle = pen.fillStyle = palette.bands[band.colour];
    pen.beginPath();
    for (const [x, depth] of depths.entries()) {
      pen.lineTo(scale.left + x, floor - (depth / (most || 1)) * (STRIP - 10));
    }
    pen.stroke();
    pen.lineTo(scale.right - 1, floor);
    pen.lineTo(scale.left, floor);
    pen.globalAlpha = 0.18;
    pen.fill();
    pen.globalAlpha = 1;
  });
}

/** @param {Run} run */
function heightOf(run) {
  return RULER + STRIP * run.record.depths.length;
}
