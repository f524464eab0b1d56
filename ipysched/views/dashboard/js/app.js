// Puts panels together, and keeps them in step with the size and theme of the page.

import { bands } from "./bands.js";
import { inkOn } from "./canvas.js";
import { channels } from "./channels.js";
import { code } from "./code.js";
import { controls } from "./controls.js";
import { definitions } from "./definitions.js";
import { depth } from "./depth.js";
import { el } from "./dom.js";
import { findings } from "./findings.js";
import { listenForKeys } from "./keys.js";
import { output } from "./output.js";
import { THEMES } from "./palette.js";
import { statistics } from "./statistics.js";
import { thisStep } from "./thisstep.js";
import { timeline } from "./timeline.js";

/** @type {{ [name: string]: (view: View) => HTMLElement }} */
export const PANELS = {
  controls,
  this_step: thisStep,
  timeline,
  code,
  bands,
  channels,
  findings,
  definitions,
  output,
  depth,
  statistics,
};

/** @type {{ [panel: string]: "main" | "side" | undefined }} Those that stand side by side. */
const COLUMNS = {
  this_step: "main",
  timeline: "main",
  code: "main",
  bands: "side",
  channels: "side",
};

/** For the back of a room, where grey cannot be read. */
const STRONG = new Map(
  [THEMES.light, THEMES.dark].map((theme) => [theme, { ...theme, muted: theme.text }]),
);

/**
 * Show panels in a host element. Return the function that ends them.
 * @param {HTMLElement} host
 * @param {View} view
 * @param {string[]} names
 */
export function mount(host, view, names) {
  const root = el("div", names.length > 1 ? "root whole" : "root", [], {
    role: "group",
    "aria-label": "Scheduler dashboard",
    tabindex: 0,
  });
  const deafen = listenForKeys(root, view);
  view.palette = paletteAround(host, view);
  view.watch(
    () => [view.palette],
    () => dress(root, view.palette),
  );
  const columns = { main: el("div", "column wide"), side: el("div", "column side") };
  for (const name of names) {
    const panel = PANELS[name](view);
    panel.dataset.panel = name;
    const column = names.length > 1 && COLUMNS[name] ? columns[COLUMNS[name]] : null;
    column?.append(panel);
    root.append(column ?? panel);
  }
  view.watch(
    () => [view.run],
    () => {
      root.classList.toggle("ips-bare", !view.run.record.actors.order.length);
      root.classList.toggle("ips-lined", view.run.rows.length > 0);
    },
  );
  host.classList.add("ips-host");
  host.replaceChildren(root);

  const adapt = () =>
    view.change({
      layout: `${root.clientWidth} ${columns.main.clientWidth} ${view.magnified}`,
      palette: paletteAround(host, view),
    });
  view.watch(
    () => [view.magnified],
    () => {
      project(root, view.magnified);
      queueMicrotask(adapt);
    },
  );
  const sizes = new ResizeObserver(() => requestAnimationFrame(adapt));
  const themes = new MutationObserver(adapt);
  const scheme = matchMedia("(prefers-color-scheme: dark)");
  for (const element of [root, columns.main]) sizes.observe(element);
  for (const element of [document.documentElement, document.body])
    themes.observe(element, { attributes: true });
  scheme.addEventListener("change", adapt);
  adapt();
  return () => {
    deafen();
    sizes.disconnect();
    themes.disconnect();
    scheme.removeEventListener("change", adapt);
    cancelAnimationFrame(view.frame);
  };
}

/**
 * Enlarge the dashboard and have it fill the window, or undo that. As a popover it gets out of
 * Jupyter's boxes, and stays in its place in the document.
 * @param {HTMLElement} root
 * @param {number} magnified
 */
function project(root, magnified) {
  root.style.setProperty("--ips-zoom", String(magnified));
  root.popover = magnified > 1 ? "manual" : null;
  if (magnified > 1) root.showPopover();
}

/**
 * Jupyter names its theme. Any other page is dark if its text is light.
 * @param {HTMLElement} host
 * @param {View} view
 */
function paletteAround(host, view) {
  const named = document.body.dataset.jpThemeLight;
  const green = Number(getComputedStyle(host).color.match(/[\d.]+/g)?.[1]);
  const theme = (named ? named === "false" : green > 140) ? THEMES.dark : THEMES.light;
  return (view.magnified > 1 && STRONG.get(theme)) || theme;
}

/**
 * @param {HTMLElement} root
 * @param {Palette} palette
 */
function dress(root, palette) {
  const { background, text, muted, grid, alert } = palette;
  const { running, ready, blocked, asleep } = palette.states;
  const colours = {
    background,
    text,
    muted,
    grid,
    alert,
    running,
    ready,
    blocked,
    asleep,
    ink: inkOn(running),
  };
  for (const [name, colour] of Object.entries(colours))
    root.style.setProperty(`--ips-${name}`, colour);
  root.style.colorScheme = background === THEMES.dark.background ? "dark" : "light";
}
