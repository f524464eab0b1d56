// The keys that the dashboard takes while it has the focus. All others stay Jupyter's.

/** @type {{ [key: string]: ((view: View) => void) | undefined }} */
const ACTIONS = {
  ArrowLeft: (view) => view.back(),
  ArrowRight: (view) => view.forward(),
  PageDown: (view) => view.seek(view.step - leap(view)),
  PageUp: (view) => view.seek(view.step + leap(view)),
  Home: (view) => view.seek(-Infinity),
  End: (view) => view.seek(view.run.last),
  " ": (view) => (view.playing ? view.pause() : view.play()),
};

/** @type {typeof ACTIONS} */
const ON_SLIDER = { ArrowUp: ACTIONS.ArrowRight, ArrowDown: ACTIONS.ArrowLeft };
/** @type {typeof ACTIONS} */
const MAGNIFIED = { Escape: (view) => view.change({ magnified: 1 }) };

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
      target.matches("[type=search]") ||
      (target.matches("select") && !ACTIONS[key]) ||
      (key === "Enter" && target.matches("button, [role=link]"));
    // Jupyter leaves a key alone if the very element with the focus has this attribute.
    if (plain && native && key !== "Escape") target.dataset.lmSuppressShortcuts = "true";
    else delete target.dataset.lmSuppressShortcuts;
    const usual = (target.matches("[type=range]") && ON_SLIDER[key]) || ACTIONS[key];
    const action = plain && ((view.magnified > 1 && MAGNIFIED[key]) || (!native && usual));
    if (!action) return;
    event.preventDefault();
    event.stopPropagation();
    action(view);
  };
  // On the way down from the window, and so before Jupyter, which listens on the document.
  window.addEventListener("keydown", onKey, true);
  return () => window.removeEventListener("keydown", onKey, true);
}
