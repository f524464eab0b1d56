// The kernel, as a widget's view knows it: what it is doing, and whether it is still there.

const PATIENCE = 2500; // milliseconds; a kernel that plays sends a pulse twice a second

/** @implements {Kernel} */
export class Link {
  /**
   * @param {Model} model
   * @param {HTMLElement} host
   * @param {() => void} changed Called whenever `state` may have changed.
   */
  constructor(model, host, changed) {
    this.model = model;
    this.changed = changed;
    this.silent = false;
    /** False after a restart, and in a page that was made from saved state. */
    this.connected = !host.classList.contains("jupyter-widgets-disconnected");
    this.timer = 0;
    /** @type {Map<number, (why: string) => void>} */
    this.questions = new Map();
    model.on("comm_live_update", () => this.lose());
    model.on("change:_player", () => this.hear());
    model.on("msg:custom", (reply) => {
      if (!("revision" in reply)) this.hear();
      if ("ticket" in reply) this.questions.get(reply.ticket)?.(reply.why);
    });
    if (this.live) this.expect();
  }

  /** True if the kernel last said that it plays. */
  get live() {
    return ["playing", "waiting"].includes(this.model.get("_player"));
  }

  /** @returns {PlayerState} */
  get state() {
    if (!this.connected) return this.live ? "lost" : "gone";
    return this.silent ? "silent" : this.model.get("_player");
  }

  hear() {
    clearTimeout(this.timer);
    [this.timer, this.silent, this.connected] = [0, false, true];
    if (this.live) this.expect();
    this.changed();
  }

  lose() {
    this.connected = false;
    this.changed();
  }

  /** Jupyter does not tell a widget that the kernel is busy, or has died or been shut down. */
  expect() {
    this.timer ||= setTimeout(() => {
      this.silent = true;
      this.changed();
    }, PATIENCE);
  }

  /** @param {object} request */
  send(request) {
    try {
      if (this.connected) this.model.send(request);
    } catch {
      this.lose(); // Jupyter throws once the kernel has been shut down
    }
  }

  /** @param {"step" | "play" | "pause"} what */
  ask(what) {
    this.expect();
    this.send({ do: what });
  }

  /**
   * @param {number} actor
   * @param {number} event
   * @returns {Promise<string>}
   */
  why(actor, event) {
    // Random, because every view of this widget hears the answer.
    const ticket = Math.floor(Math.random() * 2 ** 40);
    this.expect();
    this.send({ do: "why", actor, event, ticket });
    return new Promise((resolve) => this.questions.set(ticket, resolve));
  }

  close() {
    clearTimeout(this.timer);
  }
}
