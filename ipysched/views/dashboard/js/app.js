// Puts panels together, and keeps them in step with the size and theme of the page.

import { bands } from "./bands.js";
import { inkOn } from "./canvas.js";
import { channels } from "./channels.js";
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
  definitions,
  output,
  findings,
  bands,
  channels,
  depth,
  statistics,
};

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
  view.palette = paletteAround(host);
  view.watch(
    () => [view.palette],
    () => dress(root, view.palette),
  );
  for (const name of names) {
    const panel = PANELS[name](view);
    panel.dataset.panel = name;
    root.append(panel);
  }
  view.watch(
    () => [view.run],
    () => root.classList.toggle("ips-bare", !view.run.record.actors.order.length),
  );
  host.classList.add("ips-host");
  host.replaceChildren(root);

  const adapt = () => view.change({ width: root.clientWidth, palette: paletteAround(host) });
  const sizes = new ResizeObserver(() => requestAnimationFrame(adapt));
  const themes = new MutationObserver(adapt);
  const scheme = matchMedia("(prefers-color-scheme: dark)");
  sizes.observe(root);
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
 * Jupyter names its theme. Any other page is dark if its text is light.
 * @param {HTMLElement} host
 */
function paletteAround(host) {
  const named = document.body.dataset.jpThemeLight;
  const green = Number(getComputedStyle(host).color.match(/[\d.]+/g)?.[1]);
  return (named ? named === "false" : green > 140) ? THEMES.dark : THEMES.light;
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
  root.style.colorScheme = palette === THEMES.dark ? "dark" : "light";
}
