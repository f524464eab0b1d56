// The explanation of a wait that was clicked.

import { button, el, fill, muted } from "./dom.js";
import { describe } from "./lanes.js";
import { clock } from "./text.js";

/**
 * @param {View} view
 * @param {() => void} close
 */
export function whyBox(view, close) {
  const lines = el("div", "lines", [], { "aria-live": "polite" });
  const shut = button(["×"], close, { "aria-label": "Close", title: "Close" });
  const element = el("div", "why", [el("b", "", ["Why?"]), lines, shut], { hidden: "" });
  let asked = 0;
  /** @type {string[] | null} While the kernel is asked: what is known, and the call that says more. */
  let meanwhile = null;
  const wait = () => {
    if (!meanwhile) return;
    const [known, call] = meanwhile;
    let state = view.kernel ? "There is no kernel. " : "";
    if (view.player === "silent")
      state = "The kernel does not answer: it is busy, or there is none. ";
    const asking = view.hasKernel && view.player !== "silent";
    fill(lines, [known, muted(asking ? "Asking the kernel…" : `${state}For more, call ${call}.`)]);
  };
  view.watch(() => [view.player], wait);
  // Or the focus would go with the button, and the keys with it.
  shut.addEventListener("click", () => {
    const root = element.closest(".ips-root");
    if (root instanceof HTMLElement) root.focus({ preventScroll: true });
  });

  /** @param {number} span -1 hides the box. */
  async function show(span) {
    const { run, kernel } = view;
    const ticket = ++asked;
    meanwhile = null;
    element.hidden = span < 0;
    if (span < 0) return;
    const begin = run.record.spans.begin[span];
    let text = run.record.why[span];
    if (text === undefined) {
      const { who, doing, when } = describe(run, span);
      const call = `run.why(${JSON.stringify(who)}, at=${clock(run.timeOf(begin), 9)})`;
      meanwhile = [`${who} was ${doing} ${when}. `, call];
      wait();
      if (!kernel || !view.hasKernel) return;
      text = await kernel.why(run.spanActor[span], begin);
    }
    if (ticket !== asked) return;
    meanwhile = null;
    fill(
      lines,
      text.split("\n").map((line) => el("p", "", [line])),
    );
  }
  return { element, show };
}
