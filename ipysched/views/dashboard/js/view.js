// What one dashboard shows now. Panels watch it, and controls change it.

import { THEMES } from "./palette.js";
import { stateAt } from "./state.js";

export class View {
  /**
   * @param {Run} run
   * @param {Kernel | null} kernel
   */
  constructor(run, kernel) {
    this.run = run;
    this.kernel = kernel;
    this.step = 0;
    /** The row of the interleaving that has just run, which is in this step; or -1. */
    this.line = -1;
    /** @type {number | null} A position to go to, once the whole run has replaced a part. */
    this.sought = null;
    this.speed = 2;
    /** @type {PlayerState} */
    this.player = "gone";
    this.replaying = false;
    /** What the run has written that this page's cell does not show. */
    this.output = "";
    /** False once the run has grown past the picture and the summary that a notebook saves. */
    this.isSaved = true;
    this.filter = "";
    this.palette = THEMES.light;
    /** It changes whenever the plots may have to change their size. */
    this.layout = "";
    /** How many times larger than usual everything is drawn. */
    this.magnified = 1;
    /** Pixels to the left of the plots, for names. */
    this.gutter = 64;
    /** @type {Axis | null} Null until the reader chooses. */
    this.chosenAxis = null;
    /** @type {[number, number] | null} The part of the axis in sight, or null for all. */
    this.zoom = null;
    /** @type {(() => void)[]} */
    this.watchers = [];
    /** @type {{ run: Run, state: State } | null} */
    this.cached = null;
    this.frame = 0;
  }

  get state() {
    const { run, step, line, cached } = this;
    if (cached?.run === run && cached.state.step === step && cached.state.line === line)
      return cached.state;
    this.cached = { run, state: stateAt(run, step, line) };
    return this.cached.state;
  }

  /** How many lines have run. */
  get linesRun() {
    return this.line < 0 ? this.run.linesBefore(this.step) : this.line + 1;
  }

  /** @returns {Axis} */
  get axis() {
    const { rows, record } = this.run;
    if (rows.length) return this.chosenAxis ?? "lines";
    const chosen = this.chosenAxis !== "lines" && this.chosenAxis;
    return chosen || (record.isTimed ? "time" : "steps");
  }

  /** True at the end of a paused run, where the step to tell of is the one that has just run. */
  get justRan() {
    return this.step === this.run.last && this.step > 0 && this.run.record.status === "paused";
  }

  get playing() {
    return this.replaying || this.player === "playing";
  }

  get hasKernel() {
    return this.player !== "gone" && this.player !== "lost";
  }

  /** True if going past the end runs the scheduler. */
  get canGoOn() {
    return ["paused", "playing", "waiting"].includes(this.player);
  }

  /**
   * Call a function now, and whenever any of the things that it depends on has changed.
   * @param {() => unknown[]} needs
   * @param {() => void} update
   */
  watch(needs, update) {
    /** @type {unknown[] | null} */
    let before = null;
    const watcher = () => {
      const now = needs();
      if (before?.every((value, index) => value === now[index])) return;
      before = now;
      update();
    };
    this.watchers.push(watcher);
    watcher();
  }

  /** @param {Partial<View>} changes */
  change(changes) {
    Object.assign(this, changes);
    this.step = Math.max(this.run.first, Math.min(this.step, this.run.last));
    const { rows } = this.run;
    const has = (/** @type {number} */ row) => rows[row]?.step === this.step;
    this.line = [this.line, this.run.linesBefore(this.step)].find(has) ?? -1;
    for (const watcher of this.watchers) watcher();
  }

  /**
   * Show a longer record of the same run. A reader who was at the end stays at the end.
   * @param {Run} run
   */
  extend(run) {
    const step = this.sought ?? this.position;
    if (!run.record.part) this.sought = null;
    this.change({ run, step: step - run.skipped });
  }

  /** The step, counted in the whole run. The last is Infinity, however the run grows. */
  get position() {
    return this.step === this.run.last ? Infinity : this.step + this.run.skipped;
  }

  /** @param {number} step */
  seek(step) {
    this.pause();
    if (this.run.record.part) this.sought = step < this.run.last ? step + this.run.skipped : null;
    this.change({ step, line: -1 });
  }

  /** @param {number} line */
  seekLine(line) {
    this.pause();
    this.change(this.atLine(line));
  }

  /**
   * Return the position just after a line has run. Past the last is the end of the run.
   * @param {number} line
   */
  atLine(line) {
    return { line, step: line < 0 ? 0 : (this.run.rows[line]?.step ?? this.run.last) };
  }

  /**
   * Return the position some way on: by lines where they were recorded, or else by steps.
   * @param {number} count
   */
  ahead(count) {
    const { rows, record } = this.run;
    const goesOn = record.interleaving?.isCut && this.linesRun === rows.length;
    if (count && rows.length && !goesOn) return this.atLine(this.linesRun - 1 + count);
    return { step: this.step + count };
  }

  back() {
    const lastStep = this.run.rows.at(-1)?.step ?? -Infinity;
    if (this.run.rows.length && !(this.run.record.interleaving?.isCut && this.step > lastStep + 1))
      this.seekLine(this.linesRun - (this.line < 0 ? 1 : 2));
    else this.seek(this.step - 1);
  }

  forward() {
    if (this.step === this.run.last && this.canGoOn) this.kernel?.ask("step");
    else if (!this.run.rows.length) this.seek(this.step + 1);
    else {
      this.pause();
      this.change(this.ahead(1));
    }
  }

  pause() {
    cancelAnimationFrame(this.frame);
    if (this.player === "playing" || this.player === "silent") this.kernel?.ask("pause");
    this.change({ replaying: false });
  }

  /** Replay the record. At its end, let the scheduler play on if it can. */
  play() {
    if (this.playing) return;
    const again = this.step === this.run.last && (!this.canGoOn || this.player === "waiting");
    let credit = again ? 0 : 1;
    let before = performance.now();
    const tick = () => {
      const now = performance.now();
      credit += (Math.min(now - before, 250) / 1000) * this.speed;
      before = now;
      const next = this.ahead(Math.floor(credit));
      credit %= 1;
      this.change({ ...next, replaying: next.step < this.run.last });
      if (this.replaying) this.frame = requestAnimationFrame(tick);
      else if (this.player === "paused") {
        // Taken as done, so that Pause works even before the kernel has answered.
        this.change({ player: "playing" });
        this.kernel?.ask("play");
      }
    };
    if (again) this.step = this.run.first;
    tick();
  }
}
