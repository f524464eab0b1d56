// The dashboard as an anywidget: ties a view to the traits and messages of widget.py.

import { mount } from "./app.js";
import { el } from "./dom.js";
import { Link } from "./link.js";
import { Run } from "./run.js";
import { unpack } from "./unpack.js";
import { View } from "./view.js";

const END = -1; // as a position: the last step, however the run grows
const SYNC = 50; // milliseconds between reports of the step, at least
const PAGE = Math.round(performance.timeOrigin); // differs after a reload

/** @param {{ model: Model, el: HTMLElement }} widget */
export function render({ model, el: host }) {
  /** @type {View | null} */
  let view = null;
  const notice = el("div", "loading");
  let unmount = () => {};
  let [shown, fetching, ended, timer] = [-1, false, false, 0];
  /** @type {number | null} The revision that this view began with. */
  let firstShown = null;
  const link = new Link(model, host, follow);

  /** @param {Run} run */
  const stepIn = ({ skipped }) =>
    model.get("_position") === END ? Infinity : model.get("_position") - skipped;

  function follow() {
    // Only the page that ran the cell is sent the cell's output.
    const reloaded = ![0, PAGE].includes(model.get("_page"));
    view?.change({
      player: link.state,
      output: reloaded ? model.get("_output") : "",
      isSaved: !reloaded || shown === (firstShown ?? shown),
    });
    notice.textContent = ["gone", "lost"].includes(link.state)
      ? "To step through this run, run its cell again."
      : "Waiting for the kernel to send this run…";
  }

  // One record at a time, so that a slow browser skips revisions and never falls behind.
  function fetchRecord() {
    if (fetching || shown >= model.get("_revision")) return;
    const small = model.get("_record");
    fetching = true;
    if (small?.byteLength) receive(model.get("_revision"), small);
    else if (link.state !== "gone") link.send({ do: "record" });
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
      firstShown ??= revision;
      if (view) view.extend(run);
      else view = start(run);
      follow();
    }
    fetching = false;
    fetchRecord();
  }

  /** @param {Run} run */
  function start(run) {
    const made = new View(run, link);
    made.change({
      player: link.state,
      speed: model.get("speed"),
      step: stepIn(run),
      line: model.get("_line"),
    });
    unmount = mount(host, made, model.get("_panels"));
    const report = () => {
      timer = 0;
      if (!made.hasKernel) return;
      const position = made.sought ?? made.position;
      model.set("_page", model.get("_page") || PAGE);
      model.set("_position", position === Infinity ? END : Math.max(0, position));
      model.set("_line", made.line);
      model.set("speed", made.speed);
      model.save_changes();
    };
    made.watch(
      () => [made.step, made.line, made.speed],
      () => {
        timer ||= setTimeout(report, SYNC);
      },
    );
    return made;
  }

  model.on("change:_revision", fetchRecord);
  model.on("change:_output", follow);
  model.on("change:speed", () => view?.change({ speed: model.get("speed") }));
  for (const trait of ["_position", "_line"])
    model.on(`change:${trait}`, () =>
      view?.change({ step: stepIn(view.run), line: model.get("_line") }),
    );
  model.on("msg:custom", (reply, buffers) => {
    if ("revision" in reply) receive(reply.revision, buffers[0]);
  });
  host.replaceChildren(notice);
  follow();
  fetchRecord();
  return () => {
    ended = true;
    // Its output has been cleared or closed, and a run must not play on unseen.
    if (link.live && model.get("_panels").length > 1) link.send({ do: "pause" });
    clearTimeout(timer);
    link.close();
    unmount();
  };
}
