// The dashboard as an anywidget: ties a view to the traits and messages of widget.py.

import { mount } from "./app.js";
import { el } from "./dom.js";
import { Run } from "./run.js";
import { unpack } from "./unpack.js";
import { View } from "./view.js";

const END = -1; // as a position: the last step, however the run grows
const SYNC = 50; // milliseconds between reports of the step, at least

/** @param {{ model: Model, el: HTMLElement }} widget */
export function render({ model, el: host }) {
  /** @type {View | null} */
  let view = null;
  const notice = el("div", "loading", ["Waiting for the kernel to send this run…"]);
  let unmount = () => {};
  let [shown, fetching, ended, timer] = [-1, false, false, 0];
  /** @type {Map<number, (why: string) => void>} */
  const questions = new Map();
  /** @type {Kernel} */
  const kernel = {
    ask: (what) => model.send({ do: what }),
    why: (actor, event) =>
      new Promise((resolve) => {
        // Random, because every view of this widget hears the answer.
        const ticket = Math.floor(Math.random() * 2 ** 40);
        questions.set(ticket, resolve);
        model.send({ do: "why", actor, event, ticket });
      }),
  };

  const position = () => (model.get("_position") === END ? Infinity : model.get("_position"));

  // One record at a time, so that a slow browser skips revisions and never falls behind.
  function fetchRecord() {
    if (fetching || shown >= model.get("_revision")) return;
    const small = model.get("_record");
    fetching = true;
    if (small?.byteLength) receive(model.get("_revision"), small);
    else if (model.get("_player") !== "gone") model.send({ do: "record" });
    else if (!view) notice.textContent = "The kernel no longer has this run: run the cell again.";
  }

  /**
   * @param {number} revision
   * @param {DataView<ArrayBuffer>} bytes
   */
  async function receive(revision, bytes) {
    const run = new Run(await unpack(bytes));
    if (ended) return;
    if (revision > shown) {
      shown = revision;
      if (view) view.extend(run);
      else view = start(run);
    }
    fetching = false;
    fetchRecord();
  }

  /** @param {Run} run */
  function start(run) {
    const made = new View(run, kernel);
    made.change({ player: model.get("_player"), speed: model.get("speed"), step: position() });
    unmount = mount(host, made, model.get("_panels"));
    const report = () => {
      timer = 0;
      if (made.player === "gone") return;
      model.set("_position", made.step === made.run.last ? END : made.step);
      model.set("speed", made.speed);
      model.save_changes();
    };
    made.watch(
      () => [made.step, made.speed],
      () => {
        timer ||= setTimeout(report, SYNC);
      },
    );
    return made;
  }

  model.on("change:_revision", fetchRecord);
  model.on("change:_player", () => view?.change({ player: model.get("_player") }));
  model.on("change:speed", () => view?.change({ speed: model.get("speed") }));
  model.on("change:_position", () => view?.change({ step: position() }));
  model.on("msg:custom", (reply, buffers) => {
    if ("revision" in reply) receive(reply.revision, buffers[0]);
    else questions.get(reply.ticket)?.(reply.why);
  });
  host.replaceChildren(notice);
  fetchRecord();
  return () => {
    ended = true;
    clearTimeout(timer);
    unmount();
  };
}
