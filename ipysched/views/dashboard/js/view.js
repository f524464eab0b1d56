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
    /** @type {number | null} A position to go to, once the whole run has replaced a part. */
    this.sought = null;
    this.speed = 2;
    /** @type {PlayerState} */
    this.player = "gone";
    this.replaying = false;
    /** What the run has written that this page's cell does not show. */
    this.output = "";
    this.filter = "";
    this.palette = THEMES.light;
    this.width = 0;
    /** Pixels to the left of the plots, for names. */
    this.gutter = 64;
    /** @type {"time" | "steps" | null} Null until the reader chooses. */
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
    if (this.cached?.run !== this.run || this.cached.state.step !== this.step) {
      this.cached = { run: this.run, state: stateAt(this.run, this.step) };
    }
    return this.cached.state;
  }

  get axis() {
    return this.chosenAxis ?? (this.run.record.times.length > 1 ? "time" : "steps");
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
    this.change({ step });
  }

  forward() {
    if (this.step === this.run.last && this.canGoOn) this.kernel?.ask("step");
    else this.seek(this.step + 1);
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
      const step = this.step + Math.floor(credit);
      credit %= 1;
      this.change({ step, replaying: step < this.run.last });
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
