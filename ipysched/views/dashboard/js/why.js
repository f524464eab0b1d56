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

  /** @param {number} span -1 hides the box. */
  async function show(span) {
    const { run, kernel } = view;
    const ticket = ++asked;
    element.hidden = span < 0;
    if (span < 0) return;
    const begin = run.record.spans.begin[span];
    let text = run.record.why[span];
    if (text === undefined) {
      const { who, doing, when } = describe(run, span);
      const call = `run.why(${JSON.stringify(who)}, at=${clock(run.timeOf(begin), 9)})`;
      const there = kernel && view.hasKernel;
      fill(lines, [
        `${who} was ${doing} ${when}. `,
        muted(there ? "Asking the kernel…" : `For more, call ${call}.`),
      ]);
      if (!there) return;
      text = await kernel.why(run.spanActor[span], begin);
    }
    if (ticket === asked)
      fill(
        lines,
        text.split("\n").map((line) => el("p", "", [line])),
      );
  }
  return { element, show };
}
