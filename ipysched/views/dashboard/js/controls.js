// The buttons, the speed, the slider and the keys.

import { button, choice, el, fill, muted, svg } from "./dom.js";
import { clock, whole } from "./text.js";

const PROJECTED = 1.5; // times the usual size
const SPEEDS = [1, 2, 5, 10, 30, 100, 1000, 10000];
/** @type {{ [player in PlayerState]?: string }} */
const STATUSES = {
  playing: "live",
  waiting: "live, idle",
  silent: "no answer",
  lost: "disconnected",
};
const ICONS = {
  Restart: "M2 2h2v10H2zM12 2v10L5 7z",
  Back: "M9.5 1.5 4 7l5.5 5.5L11 11 7 7l4-4z",
  Step: "M4.5 1.5 10 7l-5.5 5.5L3 11l4-4-4-4z",
  Play: "M3 1.5v11L12.5 7z",
  Projector: "M1 1h5v2H3v3H1zM8 1h5v5h-2V3H8zM1 8h2v3h3v2H1zM11 8h2v5H8v-2h3z",
  Pause: "M3 2h3v10H3zM8 2h3v10H8z",
};

/** @param {View} view */
export function controls(view) {
  /**
   * @param {keyof typeof ICONS} name
   * @param {string} title
   * @param {string} key
   * @param {() => void} action
   */
  const control = (name, title, key, action) => {
    const icon = svg("svg", { viewBox: "0 0 14 14", "aria-hidden": "true" }, [
      svg("path", { d: ICONS[name] }),
    ]);
    return button([icon, name], action, { title, "aria-keyshortcuts": key });
  };
  const restart = control("Restart", "Go to the beginning (Home)", "Home", () =>
    view.seek(-Infinity),
  );
  const back = control("Back", "Go back by one (←)", "ArrowLeft", () => view.back());
  const step = control("Step", "Go forward by one (→)", "ArrowRight", () => view.forward());
  const play = control("Play", "Play (Space)", "Space", () => view.play());
  const pause = control("Pause", "Pause (Space)", "Space", () => {
    view.pause();
    if (view.player === "waiting") view.kernel?.ask("pause");
  });
  const enlarge = control("Projector", "Enlarge for a projector (Escape goes back)", "", () =>
    view.change({ magnified: view.magnified > 1 ? 1 : PROJECTED }),
  );
  enlarge.classList.add("ips-enlarge");
  view.watch(
    () => [view.magnified],
    () => enlarge.setAttribute("aria-pressed", String(view.magnified > 1)),
  );
  const speed = choice("Speed", [], (value) => view.change({ speed: Number(value) }));
  const slider = el("input", "slider", [], { type: "range", min: 0, "aria-label": "Step" });
  slider.addEventListener("input", () => view.seek(slider.valueAsNumber));
  const position = el("span", "position");
  const status = el("span", "status");

  view.watch(
    () => [view.speed],
    () => {
      const speeds = [...new Set([...SPEEDS, view.speed])].sort((a, b) => a - b);
      const option = (/** @type {number} */ value) =>
        el("option", "", [`${whole(value)} ${value === 1 ? "step" : "steps"}/s`], { value });
      fill(speed, speeds.map(option)).value = String(view.speed);
    },
  );
  view.watch(
    () => [view.run, view.step, view.line, view.playing, view.player],
    () => {
      const { run } = view;
      const [here, last] = [view.step, run.last].map((n) => whole(n + run.record.firstStep));
      const time = run.clock(run.timeOf(run.starts[view.step]));
      [slider.min, slider.max] = [run.first, run.last].map(String);
      slider.value = String(view.step);
      slider.setAttribute("aria-valuetext", `step ${here} of ${last}, time ${time}`);
      fill(position, [
        muted("step "),
        el("b", "", [here]),
        muted(` of ${last} · time `),
        el("b", "", [time]),
        run.rows.length > 0 && muted(" · lines run "),
        run.rows.length > 0 && el("b", "", [whole(view.linesRun)]),
      ]);
      // Wide enough for any step, or the slider would change its length while it is dragged.
      const longest = clock(run.timeOf(run.record.end), 0).length + 1 + run.mostDigits;
      position.style.minWidth = `${2 * last.length + longest + 14 + (run.rows.length ? 13 : 0)}ch`;
      // Dimmed, and not disabled: a disabled button drops the focus, and keys then go to Jupyter.
      for (const each of [restart, back])
        each.classList.toggle("ips-dim", view.step === 0 && view.linesRun <= 1);
      step.classList.toggle("ips-dim", view.step === run.last && !view.canGoOn);
      play.classList.toggle("ips-main", !view.playing);
      pause.classList.toggle("ips-main", view.playing);
      const ending = view.step === run.last ? run.record.status : "replay";
      status.textContent = status.dataset.status = STATUSES[view.player] ?? ending;
      status.title = run.record.headline;
    },
  );
  return el("div", "controls", [
    el("div", "row", [
      el("span", "group", [restart, back, step]),
      el("span", "group", [play, pause]),
      speed,
      enlarge,
    ]),
    el("div", "row seek", [slider, position, status]),
  ]);
}
