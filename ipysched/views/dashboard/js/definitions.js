// The magics' lines that a notebook's run was built from.

import { el, fill, muted } from "./dom.js";

/** @param {View} view */
export function definitions(view) {
  const element = el("section", "definitions", [], { "aria-label": "Definitions" });
  view.watch(
    () => [view.run],
    () => {
      const lines = view.run.record.definitions;
      element.hidden = !lines.length;
      fill(element, [muted("Definitions"), ...lines.map((line) => el("code", "", [line]))]);
    },
  );
  return element;
}
