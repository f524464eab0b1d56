// The horizontal axis, of time, steps or lines, that the timeline and the queue depth share.

import { below, RUNNING } from "./run.js";
import { clock, whole } from "./text.js";

const MARGIN = 12; // pixels on each side, so that marks at the very ends are whole
const TAIL = 22; // pixels past the end, where waits that are not over go on
const AFTERWARDS = 0.15; // the part of a step that shows what happens between slices

/** @type {WeakMap<Run, { [axis: string]: Float64Array }>} */
const known = new WeakMap();

/** @param {Run} run */
function byTime(run) {
  const { moment, times } = run.record;
  const places = new Float64Array(moment.length);
  for (let event = 0; event < moment.length; event++) places[event] = times[moment[event]];
  return places;
}

/**
 * Each step is one unit long, however little time it takes.
 * @param {Run} run
 */
function bySteps({ record, starts, last, spanFinish }) {
  const places = new Float64Array(record.end + 1);
  for (let step = 0; step < last; step++) {
    const [start, final] = [starts[step], starts[step + 1] - 1];
    const finish = Math.min(spanFinish[record.slices.span[step]], final);
    const share = finish < final ? 1 - AFTERWARDS : 1;
    places[start] = step;
    for (let event = start + 1; event <= final; event++) {
      places[event] =
        event <= finish
          ? step + (share * (event - start)) / (finish - start)
          : step + share + (AFTERWARDS * (event - finish - 1)) / (final - finish);
    }
  }
  places[record.end] = last;
  return places;
}

/** @param {Run} run */
function byLines({ record }) {
  return Float64Array.from(record.interleaving?.begun ?? []);
}

export class Scale {
  /**
   * @param {View} view
   * @param {number} width Of the canvas.
   */
  constructor({ run, axis, zoom, gutter }, width) {
    const cached = known.get(run) ?? {};
    cached[axis] ??= { time: byTime, steps: bySteps, lines: byLines }[axis](run);
    known.set(run, cached);
    this.run = run;
    this.axis = axis;
    /** Where each event lies on the axis. */
    this.places = cached[axis];
    this.least = this.places[run.begin];
    this.most =
      this.places[run.record.end] > this.least ? this.places[run.record.end] : this.least + 1;
    this.from = zoom?.[0] ?? this.least;
    this.to = zoom?.[1] ?? this.most;
    this.gutter = gutter;
    this.width = width;
    this.left = gutter + MARGIN;
    this.tail = run.record.status === "finished" ? 0 : TAIL;
    this.right = Math.max(this.left + 1, width - MARGIN - this.tail);
    this.perUnit = (this.right - this.left) / (this.to - this.from);
  }

  /** @param {number} event */
  x(event) {
    return this.xOf(this.places[event]);
  }

  /** @param {number} value */
  xOf(value) {
    return this.left + (value - this.from) * this.perUnit;
  }

  /**
   * Return where on the axis a view stands.
   * @param {View} view
   */
  placeOf(view) {
    return this.axis === "lines" ? view.linesRun : this.places[this.run.starts[view.step]];
  }

  /**
   * Return the pixel at which a span ends.
   * @param {number} span
   */
  endOf(span) {
    const { spanFinish, record } = this.run;
    const waitsOn = spanFinish[span] === record.end && record.spans.state[span] !== RUNNING;
    return this.x(spanFinish[span]) + (waitsOn ? this.tail : 0);
  }

  /** @param {number} x */
  valueAt(x) {
    return this.from + (x - this.left) / this.perUnit;
  }

  /**
   * Return the first event at or after a pixel.
   * @param {number} x
   */
  eventAt(x) {
    return below(this.places, this.valueAt(x));
  }

  /** @param {number} x */
  stepAt(x) {
    return Math.max(0, this.run.stepOf(this.eventAt(x) - 1));
  }

  /**
   * Return a zoom of this length that begins as near as it can to a value.
   * @param {number} from
   * @param {number} length
   * @returns {[number, number] | null}
   */
  window(from, length) {
    if (length >= this.most - this.least) return null;
    const start = Math.max(this.least, Math.min(from, this.most - length));
    return [start, start + length];
  }

  /**
   * @param {number} factor Above 1 to come closer.
   * @param {number} x The pixel that stays in place.
   */
  zoomed(factor, x) {
    const shortest = this.axis !== "time" ? 2 : Math.max(1e-8, this.most * 1e-11);
    const length = Math.max(shortest, (this.to - this.from) / factor);
    return this.window(
      this.valueAt(x) - (length * (x - this.left)) / (this.right - this.left),
      length,
    );
  }

  /** Return round values, with room for their labels. */
  ticks() {
    const offset = this.axis === "steps" ? this.run.record.firstStep : 0;
    const rough = Math.max(80 / this.perUnit, this.axis !== "time" ? 1 : 0);
    const power = 10 ** Math.floor(Math.log10(rough));
    const gap = power * ([1, 2, 5].find((multiple) => multiple * power >= rough) ?? 10);
    const ticks = [];
    for (
      let n = Math.ceil((this.from + offset) / gap - 1e-9);
      n <= (this.to + offset) / gap + 1e-9;
      n++
    ) {
      const x = this.left + (n * gap - offset - this.from) * this.perUnit;
      ticks.push({ x, text: gap >= 1 ? whole(n * gap + 0) : clock(n * gap, 9) });
    }
    return ticks;
  }
}
