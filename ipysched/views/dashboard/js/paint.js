// Paints the lanes, the messages and the marks of the timeline.

import { drawRuler, inkOn, RULER } from "./canvas.js";
import { KINDS } from "./lanes.js";
import { drawDeadlines, drawLines } from "./overlays.js";
import { ASLEEP, BLOCKED, below, IDLE, PARKED, READY, RUNNING } from "./run.js";
import { shortened } from "./text.js";

const ARROWS = 150; // with more in sight, they would hide the lanes
const CELL = 2; // pixels for which a crowded lane shows the mix of its states
const THINNEST = 3; // pixels, so that a slice that takes no time is still seen
const WAITS = [READY, BLOCKED, PARKED, ASLEEP, IDLE];

/** One view of the lanes: a zoom, a size and a scroll position. */
export class Painting {
  /**
   * @param {import("./lanes.js").Lanes} lanes
   * @param {Scale} scale
   * @param {Palette} palette
   * @param {number} scroll
   * @param {number} height
   */
  constructor(lanes, scale, palette, scroll, height) {
    this.lanes = lanes;
    this.run = lanes.run;
    this.scale = scale;
    this.palette = palette;
    this.scroll = scroll;
    this.height = height;
    this.first = Math.floor(scroll / lanes.height);
    this.stop = Math.min(lanes.lanes.length, Math.ceil((scroll + height - RULER) / lanes.height));
    this.colours = [
      ...this.run.record.states.map((name) => palette.states[name]),
      ...palette.kinds.slice(1),
    ];
    this.tall = Math.min(18, lanes.height - 8);
  }

  /** @param {number} lane */
  y(lane) {
    return RULER + (lane + 0.5) * this.lanes.height - this.scroll;
  }

  /** @param {number} y */
  laneAt(y) {
    return y < RULER ? -1 : Math.floor((y - RULER + this.scroll) / this.lanes.height);
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {number} left
   */
  clip(pen, left) {
    pen.beginPath();
    pen.rect(left, RULER, this.scale.width, this.height);
    pen.clip();
  }

  /**
   * Paint all that does not depend on the step. Return false if there were too many messages.
   * @param {CanvasRenderingContext2D} pen
   */
  draw(pen) {
    const { scale } = this;
    drawRuler(pen, scale, this.palette, this.height);
    this.clip(pen, 0);
    for (let lane = this.first; lane < this.stop; lane++) this.drawLabel(pen, lane);
    this.clip(pen, scale.gutter);
    for (let lane = this.first; lane < this.stop; lane++) {
      const spans = this.lanes.between(lane, scale, scale.gutter, scale.width);
      if (spans.length > (scale.right - scale.left) * 0.75) this.drawMix(pen, spans, this.y(lane));
      else this.drawBars(pen, spans, this.y(lane));
    }
    const complete = this.lanes.byWorker || this.drawArrows(pen);
    if (scale.axis === "time") drawDeadlines(pen, this);
    if (scale.axis === "lines") drawLines(pen, this);
    this.drawMarks(pen);
    return complete;
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {number} lane
   */
  drawLabel(pen, lane) {
    const { label } = this.lanes.lanes[lane];
    const room = this.scale.gutter - (this.lanes.ranked ? 24 : 4);
    let text = shortened(label, 40);
    while (text.length > 4 && pen.measureText(text).width > room)
      text = shortened(label, text.length - 1);
    pen.fillStyle = this.palette.text;
    pen.fillText(text, 0, this.y(lane));
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {Int32Array} priority Of each actor, at the step that is shown.
   */
  drawPriorities(pen, priority) {
    pen.save();
    this.clip(pen, 0);
    pen.fillStyle = this.palette.muted;
    for (let lane = this.first; lane < this.stop; lane++) {
      const { actor } = this.lanes.lanes[lane];
      pen.fillText(`p${priority[actor]}`, this.scale.gutter - 18, this.y(lane));
    }
    pen.restore();
  }

  /**
   * Return a span's left edge and width.
   * @param {number} span
   */
  extent(span) {
    const { scale, run } = this;
    const left = Math.max(scale.x(run.record.spans.begin[span]), scale.gutter - THINNEST);
    const width = Math.min(scale.endOf(span), scale.width + THINNEST) - left;
    const thin = width < THINNEST + 1 && run.record.spans.state[span] === RUNNING;
    return thin ? [left + (width - THINNEST - 1) / 2, THINNEST + 1] : [left, width];
  }

  /**
   * Slices are tall and waits are low, so that shape tells them apart as well as colour.
   * @param {CanvasRenderingContext2D} pen
   * @param {Int32Array} spans
   * @param {number} y
   */
  drawBars(pen, spans, y) {
    const { run, tall } = this;
    const { state, begin } = run.record.spans;
    for (const span of spans) {
      if (!WAITS.includes(state[span])) continue;
      const [left, width] = this.extent(span);
      const thick = state[span] === ASLEEP || state[span] === IDLE ? 4 : 8;
      pen.fillStyle = this.colours[state[span]];
      pen.fillRect(left, y - thick / 2, width, thick);
    }
    for (const span of spans) {
      if (state[span] !== RUNNING) continue;
      const [left, width] = this.extent(span);
      const colour = this.colours[this.lanes.inks[span]];
      pen.fillStyle = colour;
      if (width < 10) {
        pen.fillRect(left + 0.5, y - tall / 2, width - 1, tall);
        continue;
      }
      pen.beginPath();
      pen.roundRect(left + 0.5, y - tall / 2, width - 1, tall, 3);
      pen.fill();
      const kind = run.kindOf(run.record.slices.route[run.stepOf(begin[span])]);
      const name = this.lanes.byWorker ? run.record.names[run.spanActor[span]] : "";
      const fits = (/** @type {string} */ text) => pen.measureText(text).width + 10 < width;
      pen.fillStyle = inkOn(colour);
      pen.fillText([`${name} ${kind}`.trim(), name].find(fits) ?? "", left + 6, y + 0.5);
    }
  }

  /**
   * Where spans are narrower than pixels, stack each state's share of every cell.
   * @param {CanvasRenderingContext2D} pen
   * @param {Int32Array} spans
   * @param {number} y
   */
  drawMix(pen, spans, y) {
    const { scale, run, tall, colours } = this;
    const { begin } = run.record.spans;
    const cells = Math.ceil((scale.width - scale.gutter) / CELL);
    const shares = new Float32Array(colours.length * (cells + 1));
    const { places, from } = scale;
    const [perUnit, offset] = [scale.perUnit / CELL, (scale.left - scale.gutter) / CELL];
    for (let n = 0; n < spans.length; n++) {
      const span = spans[n];
      const row = this.lanes.inks[span] * (cells + 1);
      const left = Math.max(0, offset + (places[begin[span]] - from) * perUnit);
      const right = Math.min(cells, offset + (places[run.spanFinish[span]] - from) * perUnit);
      for (let cell = left | 0; cell <= right; cell++) {
        shares[row + cell] += Math.min(right, cell + 1) - Math.max(left, cell) + 1e-7;
      }
    }
    const stacked = new Float32Array(cells);
    // A group's members are in several states at once.
    const totals = new Float32Array(cells + 1);
    for (let at = 0; at < shares.length; at++) totals[at % (cells + 1)] += shares[at];
    const slices = [RUNNING, ...[...colours.keys()].slice(KINDS)];
    for (const ink of [...slices, READY, BLOCKED, PARKED, ASLEEP]) {
      const least = slices.includes(ink) ? 2 : 0;
      pen.fillStyle = ink === ASLEEP ? `${colours[ink]}66` : colours[ink];
      for (let cell = 0; cell < cells; cell++) {
        const share = shares[ink * (cells + 1) + cell] / Math.max(1, totals[cell]);
        if (!share) continue;
        const [under, size] = [Math.round(stacked[cell]), Math.max(least, share * tall)];
        stacked[cell] = Math.min(tall, stacked[cell] + size);
        const top = Math.round(stacked[cell]);
        if (top > under)
          pen.fillRect(scale.gutter + cell * CELL, y + tall / 2 - top, CELL, top - under);
      }
    }
  }

  /** @param {CanvasRenderingContext2D} pen */
  drawArrows(pen) {
    const { scale, first, stop } = this;
    const { ofActor } = this.lanes;
    const { sender, receiver, begin, finish } = this.run.record.arrows;
    const [from, to] = [scale.eventAt(scale.gutter), scale.eventAt(scale.width)];
    const rows = [];
    for (let row = 0; row < begin.length; row++) {
      if (begin[row] >= to || finish[row] < from) continue;
      const [a, b] = [ofActor[sender[row]], ofActor[receiver[row]]];
      if (a < 0 || b < 0 || a === b) continue;
      const leaves = a >= first && a < stop && begin[row] >= from;
      const arrives = b >= first && b < stop && finish[row] < to;
      if ((leaves || arrives) && rows.push(row) > ARROWS) return false;
    }
    pen.strokeStyle = pen.fillStyle = this.palette.text;

    for (const row of rows) {
      const [start, end] = [this.y(ofActor[sender[row]]), this.y(ofActor[receiver[row]])];
      const edge = (Math.sign(end - start) * this.tall) / 2;
      const [x0, y0, x1, y1] = [
        scale.x(begin[row]),
        start + edge * 0.7,
        scale.x(finish[row]),
        end - edge,
      ];
      // Long arrows, and crowds of them, are fainter, so that the lanes show through.
      pen.globalAlpha = rows.length > 30 || x1 - x0 > 60 ? 0.33 : 0.7;
      const angle = Math.atan2(y1 - y0, x1 - x0);
      pen.beginPath();
      pen.moveTo(x0, y0);
      pen.lineTo(x1, y1);
      pen.stroke();
      pen.beginPath();
      pen.moveTo(x1, y1);
      for (const side of [-0.45, 0.45])
        pen.lineTo(x1 - 7 * Math.cos(angle + side), y1 - 7 * Math.sin(angle + side));
      pen.fill();
    }
    pen.globalAlpha = 1;
    return true;
  }

  /**
   * Mark lost messages with a cross, and departures with a diamond.
   * @param {CanvasRenderingContext2D} pen
   */
  drawMarks(pen) {
    const { scale, run, lanes, palette } = this;
    const { losses, routes, departures } = run.record;
    const crosses = new Path2D();
    const lastX = new Float64Array(lanes.lanes.length).fill(scale.gutter - 8);
    for (let row = 0; row < losses.event.length; row++) {
      const lane = lanes.ofActor[routes[losses.route[row]].agent];
      const x = scale.x(losses.event[row]);
      if (lane < this.first || lane >= this.stop || x < lastX[lane] + 8 || x > scale.width)
        continue;
      lastX[lane] = x;
      crosses.addPath(
        new Path2D(`M${x - 2.5} ${this.y(lane) - lanes.height / 2 + 1}l5 5m0 -5l-5 5`),
      );
    }
    for (const [colour, width] of /** @type {const} */ ([
      [palette.background, 3.5],
      [palette.alert, 1.5],
    ])) {
      pen.strokeStyle = colour;
      pen.lineWidth = width;
      pen.stroke(crosses);
    }
    pen.strokeStyle = palette.background;
    pen.fillStyle = palette.text;
    const first = below(departures.event, scale.eventAt(scale.gutter));
    for (let n = first; n < Math.min(first + 500, departures.event.length); n++) {
      const row = lanes.byWorker ? undefined : run.rows[departures.row[n]];
      const lane = row ? lanes.ofActor[row.actor] : lanes.ofStep(departures.step[n]);
      if (lane < 0) continue;
      const x =
        scale.axis === "lines" ? scale.xOf(departures.row[n]) : scale.x(departures.event[n]);
      const diamond = new Path2D(`M${x} ${this.y(lane) - 7}l7 7l-7 7l-7 -7z`);
      pen.fill(diamond);
      pen.stroke(diamond);
    }
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {number} lane
   * @param {number[]} extent
   */
  outline(pen, lane, [left, width]) {
    if (lane < 0) return;
    pen.save();
    this.clip(pen, this.scale.gutter);
    pen.strokeStyle = this.palette.text;
    pen.lineWidth = 1.5;
    pen.beginPath();
    pen.roundRect(left - 1.5, this.y(lane) - this.tall / 2 - 2, width + 3, this.tall + 4, 4);
    pen.stroke();
    pen.restore();
  }
}
