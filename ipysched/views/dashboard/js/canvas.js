// What the two plots share: sharp canvases, the ruler, the playhead, and zooming and panning.

import { Scale } from "./scale.js";

export const RULER = 22; // pixels
const FONT = "12px system-ui, sans-serif";

/**
 * Size and clear a canvas, and return a pen that draws in CSS pixels, before they are magnified.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function penFor(canvas, width, height, magnified = 1) {
  const ratio = window.devicePixelRatio * magnified;
  canvas.width = Math.max(1, Math.round(width * ratio));
  canvas.height = Math.max(1, Math.round(height * ratio));
  canvas.style.width = `${canvas.width / window.devicePixelRatio}px`;
  canvas.style.height = `${canvas.height / window.devicePixelRatio}px`;
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(ratio, ratio);
  pen.font = FONT;
  pen.textBaseline = "middle";
  return pen;
}

/**
 * Copy what does not change from step to step, and return a pen to draw the rest over it.
 * @param {HTMLCanvasElement} canvas
 * @param {HTMLCanvasElement} base
 * @param {number} magnified
 */
export function penOver(canvas, base, magnified) {
  const ratio = window.devicePixelRatio * magnified;
  const [width, height] = [base.width / ratio, base.height / ratio];
  const pen = penFor(canvas, width, height, magnified);
  pen.drawImage(base, 0, 0, width, height);
  return pen;
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Scale} scale
 * @param {Palette} palette
 * @param {number} height
 */
export function drawRuler(pen, scale, palette, height) {
  pen.textAlign = "center";
  for (const { x, text } of scale.ticks()) {
    pen.fillStyle = palette.grid;
    pen.fillRect(Math.round(x), RULER - 3, 1, height);
    pen.fillStyle = palette.muted;
    pen.fillText(text, Math.min(x, scale.width - pen.measureText(text).width / 2), 8);
  }
  pen.textAlign = "left";
  pen.fillText({ time: "time", steps: "step", lines: "lines run" }[scale.axis], 0, 8);
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Scale} scale
 * @param {View} view
 * @param {number} height
 */
export function drawPlayhead(pen, scale, view, height) {
  const x = Math.round(scale.xOf(scale.placeOf(view)));
  if (x < scale.gutter || x > scale.width) return;
  pen.fillStyle = view.palette.text;
  pen.fillRect(x - 0.75, RULER - 2, 1.5, height);
  pen.fill(new Path2D(`M${x - 5} ${RULER - 7}h10l-5 7z`));
}

/**
 * Return where the pointer is, in the pen's pixels.
 * @param {MouseEvent} event
 * @param {View} view
 * @returns {[x: number, y: number]}
 */
export function pointOf({ offsetX, offsetY }, { magnified }) {
  return [offsetX / magnified, offsetY / magnified];
}

/**
 * Go to the step or the line at a pixel.
 * @param {View} view
 * @param {Scale} scale
 * @param {number} x
 */
export function seekAt(view, scale, x) {
  if (scale.axis === "lines") view.seekLine(Math.floor(scale.valueAt(x)));
  else view.seek(scale.stepAt(x));
}

/**
 * Dragging pans, or on the ruler moves the playhead. The wheel zooms while Ctrl is held, which is
 * also how a pinch arrives; by itself it must go on scrolling the notebook.
 * @param {HTMLCanvasElement} canvas
 * @param {View} view
 * @param {(x: number, y: number) => void} click
 */
export function steer(canvas, view, click) {
  const scale = () => new Scale(view, canvas.clientWidth / view.magnified);
  /** @param {number} pixels */
  const pan = (pixels) => {
    const now = scale();
    view.change({ zoom: now.window(now.from + pixels / now.perUnit, now.to - now.from) });
  };
  /** @type {{ x: number, moved: boolean, onRuler: boolean } | null} */
  let drag = null;
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    const [x, y] = pointOf(event, view);
    canvas.setPointerCapture(event.pointerId);
    drag = { x, moved: false, onRuler: y < RULER };
  });
  canvas.addEventListener("pointermove", (event) => {
    const [x] = pointOf(event, view);
    if (!drag || (!drag.moved && Math.abs(x - drag.x) < 4)) return;
    if (drag.onRuler || !view.zoom) seekAt(view, scale(), x);
    else pan(drag.x - x);
    drag = { ...drag, x, moved: true };
  });
  canvas.addEventListener("pointerup", (event) => {
    if (drag && !drag.moved) click(...pointOf(event, view));
  });
  canvas.addEventListener("lostpointercapture", () => {
    drag = null;
  });
  /** @param {WheelEvent} event */
  const wheel = (event) => {
    const { deltaX, deltaY } = event;
    const turn = Math.max(-40, Math.min(40, deltaY));
    if (event.ctrlKey || event.metaKey)
      view.change({ zoom: scale().zoomed(1.012 ** -turn, pointOf(event, view)[0]) });
    else if (view.zoom && Math.abs(deltaX) > Math.abs(deltaY)) pan(deltaX);
    else return;
    event.preventDefault();
  };
  canvas.addEventListener("wheel", wheel, { passive: false });
}

/**
 * Return black or white, whichever reads better on a colour given as "#rrggbb".
 * @param {string} colour
 */
export function inkOn(colour) {
  const [red, green, blue] = [1, 3, 5].map((at) => Number.parseInt(colour.slice(at, at + 2), 16));
  return 0.3 * red + 0.59 * green + 0.11 * blue > 125 ? "#11151c" : "#ffffff";
}
