// How many are queued in each band, on the timeline's axis.

import { drawPlayhead, drawRuler, penFor, RULER, steer } from "./canvas.js";
import { swatch } from "./chips.js";
import { el, fill, region } from "./dom.js";
import { below } from "./run.js";
import { Scale } from "./scale.js";
import { whole } from "./text.js";

const HEIGHT = 92; // pixels

/** @param {View} view */
export function depth(view) {
  const canvas = el("canvas", "", [], {
    role: "img",
    "aria-label": "How many are queued in each band",
  });
  const base = el("canvas");
  const frame = el("div", "plot", [canvas]);
  const legend = el("span", "tools legend");
  /** @type {Scale} */
  let scale;
  steer(canvas, view, (x) => view.seek(scale.stepAt(x)));
  view.watch(
    () => [view.run, view.palette, view.axis, view.zoom, view.width, view.gutter],
    () => {
      scale = new Scale(view, frame.clientWidth);
      if (scale.width) draw(penFor(base, scale.width, HEIGHT), scale, view);
    },
  );
  view.watch(
    () => [scale, view.step],
    () => {
      const { run, step, palette } = view;
      const pen = penFor(canvas, scale.width, HEIGHT);
      pen.drawImage(base, 0, 0, scale.width, HEIGHT);
      drawPlayhead(pen, scale, view, HEIGHT);
      const keys = run.record.depths.map(({ priority, event, depth }) => {
        const now = depth[below(event, run.starts[step]) - 1] ?? 0;
        return el("span", "key", [
          swatch(palette.bands[priority], "dot"),
          `p${priority}`,
          el("b", "", [whole(now)]),
        ]);
      });
      fill(legend, keys);
    },
  );
  return region("Queue depth", [frame], [legend]);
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
 * @param {CanvasRenderingContext2D} pen
 * @param {Scale} scale
 * @param {View} view
 */
function draw(pen, scale, { run, palette }) {
  drawRuler(pen, scale, palette, HEIGHT);
  const bands = run.record.depths.map((band) => ({
    colour: palette.bands[band.priority],
    depths: peaks(scale, band),
  }));
  const deepest = Math.max(0, ...bands.map(({ depths }) => Math.max(...depths)));
  const most = Math.max(1, deepest);
  const y = (/** @type {number} */ depth) => HEIGHT - 6 - (depth / most) * (HEIGHT - RULER - 10);
  pen.textAlign = "right";
  for (const depth of [0, most]) {
    pen.fillStyle = palette.muted;
    pen.fillText(whole(depth), scale.left - 8, y(depth));
    pen.fillStyle = palette.grid;
    pen.fillRect(scale.left, y(depth), scale.right - scale.left, 1);
  }
  if (!deepest) {
    pen.textAlign = "center";
    pen.fillStyle = palette.muted;
    pen.fillText(
      `Nothing stays in a band for any ${scale.axis === "time" ? "time" : "step"} here.`,
      (scale.left + scale.right) / 2,
      y(0.5),
    );
  }
  pen.lineWidth = 1.5;
  pen.lineJoin = "round";
  for (const { colour, depths } of bands.reverse()) {
    pen.strokeStyle = pen.fillStyle = colour;
    pen.beginPath();
    for (const [x, depth] of depths.entries()) pen.lineTo(scale.left + x, y(depth));
    pen.stroke();
    pen.lineTo(scale.right - 1, y(0));
    pen.lineTo(scale.left, y(0));
    pen.globalAlpha = 0.12;
    pen.fill();
    pen.globalAlpha = 1;
  }
}
