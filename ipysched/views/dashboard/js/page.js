// The dashboard in a saved page.

import { mount, PANELS } from "./app.js";
import { Run } from "./run.js";
import { unpack } from "./unpack.js";
import { View } from "./view.js";

/**
 * @param {HTMLElement} host
 * @param {string} base64
 */
export async function show(host, base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const view = new View(new Run(await unpack(bytes)), null);
  if (view.run.record.opensAtEnd) view.step = view.run.last;
  mount(host, view, Object.keys(PANELS));
}
