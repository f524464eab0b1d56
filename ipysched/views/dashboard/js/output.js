// What a playing run has written, for a page that no longer hears its cell's output.

import { el, fill, muted, region } from "./dom.js";

/** @param {View} view */
export function output(view) {
  const text = el("pre", "printed long", [], { tabindex: 0, "aria-label": "The latest output" });
  const note = muted("since the page was reloaded, it shows here and not under the cell");
  const element = region("Output", [text], [note]);
  view.watch(
    () => [view.output],
    () => {
      element.hidden = !view.output;
      fill(text, [el("span", "", [view.output.trimEnd()])]);
    },
  );
  return element;
}
