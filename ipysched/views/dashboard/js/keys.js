// The keys that the dashboard takes while it has the focus. All others stay Jupyter's.

/** @type {{ [key: string]: ((view: View) => void) | undefined }} */
const ACTIONS = {
  ArrowLeft: (view) => view.seek(view.step - 1),
  ArrowRight: (view) => view.forward(),
  PageDown: (view) => view.seek(view.step - leap(view)),
  PageUp: (view) => view.seek(view.step + leap(view)),
  Home: (view) => view.seek(-Infinity),
  End: (view) => view.seek(view.run.last),
  " ": (view) => (view.playing ? view.pause() : view.play()),
};

/** @param {View} view */
function leap({ run }) {
  return Math.max(1, Math.round(run.last / 10));
}

/**
 * Listen for keys within an element. Return the function that ends this.
 * @param {HTMLElement} root
 * @param {View} view
 */
export function listenForKeys(root, view) {
  /** @param {KeyboardEvent} event */
  const onKey = (event) => {
    const { target, key } = event;
    if (!(target instanceof HTMLElement && root.contains(target))) return;
    const plain = !(event.ctrlKey || event.metaKey || event.altKey || event.shiftKey);
    const native =
      target.matches("select, [type=search]") ||
      (key === "Enter" && target.matches("button, [role=link]"));
    // Jupyter leaves a key alone if the very element with the focus has this attribute.
    if (plain && native && key !== "Escape") target.dataset.lmSuppressShortcuts = "true";
    else delete target.dataset.lmSuppressShortcuts;
    const action = plain && !native && ACTIONS[key];
    if (!action) return;
    event.preventDefault();
    event.stopPropagation();
    action(view);
  };
  // On the way down from the window, and so before Jupyter, which listens on the document.
  window.addEventListener("keydown", onKey, true);
  return () => window.removeEventListener("keydown", onKey, true);
}
