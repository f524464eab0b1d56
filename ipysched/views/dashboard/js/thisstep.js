// Why this one runs, its source lines, and what has been printed so far.

import { el, fill, muted, region } from "./dom.js";
import { alarm } from "./findings.js";
import { shortened } from "./text.js";

const PRINTED = 4000; // characters, from the end

/** @param {View} view */
export function thisStep(view) {
  const sentence = el("p", "sentence");
  const source = el("div", "source");
  const output = el("pre", "printed", [], { tabindex: 0, "aria-label": "Printed so far" });
  const label = muted("Printed so far");
  const printed = el("div", "output", [label, output]);
  view.watch(
    () => [view.run, view.step, view.player, view.playing],
    () => {
      const { run, step } = view;
      sentence.setAttribute("aria-live", view.playing ? "off" : "polite");
      fill(sentence, step < run.last ? reason(run, step) : ending(view));
      // At the end, the last slice is the one of interest: it may have failed or blocked.
      fill(source, lines(run, Math.min(step, run.last - 1), step === run.last));
      source.hidden = !run.record.places.length;
      printed.hidden = !run.record.prints.text.length;
      const text = view.state.printed;
      const shown = (text.length > PRINTED ? `…${text.slice(-PRINTED)}` : text).trimEnd();
      fill(output, [el("span", "", [shown])]);
      output.scrollTop = 0; // the bottom, in a reversed column
      const scrolls = shown.split("\n", 3).length > 2;
      label.textContent = `Printed so far${scrolls ? " (scroll up for more)" : ""}`;
    },
  );
  return region("This step", [sentence, el("div", "pair", [source, printed])], [alarm(view)]);
}

/**
 * @param {Run} run
 * @param {number} step
 */
function reason(run, step) {
  const pieces = run.sentence(step);
  return pieces.map((piece, index) => (index % 2 ? el("b", "", [shortened(piece, 48)]) : piece));
}

/** @param {View} view */
function ending({ run, player }) {
  const { headline, note, actors, status } = run.record;
  if (player === "playing") {
    return run.last ? [muted("Playing. Just now: "), ...reason(run, run.last - 1)] : ["Playing."];
  }
  let next = "";
  if (player === "waiting") next = "It goes on when another cell spawns or sends.";
  else if (player === "silent") next = "The kernel does not answer: it is busy, or has stopped.";
  else if (player === "lost") next = "The kernel has gone, so the record ends here. It replays.";
  else if (player === "paused" && status === "paused") next = "Step or Play runs it further.";
  else if (!actors.order.length && !note) next = "There are no tasklets or agents.";
  else if (status === "paused") next = "The record ends here.";
  return [headline, note ? ` ${note}` : "", muted(` ${next}`)];
}

/**
 * @param {Run} run
 * @param {number} step
 * @param {boolean} past
 */
function lines(run, step, past) {
  const { places, lines, names } = run.record;
  const [start, stop] = [places[lines.start[step]], places[lines.stop[step]]];
  const known = start ?? stop;
  if (!known) return [];
  const [cell] = known.label.split(/, (?=line \d+$)/);
  const who = shortened(names[run.actorOf(step)], 22);
  /**
   * @param {string} word
   * @param {typeof start} place
   */
  const line = (word, { label, code }) =>
    el(
      "div",
      "line",
      [muted(`${word} ${label.replace(`${cell}, `, "")}`), el("code", "", [code])],
      {
        title: `${label}: ${code}`,
      },
    );
  const work = places[lines.work[step]];
  // A loop stops where it started, and a handler at no line, so their work says more.
  const [word, end] = stop && stop !== start ? ["to", stop] : ["works at", work];
  return [
    muted(`${who} ${past ? "ran last" : "runs"} in ${cell}`),
    start ? line("from", start) : null,
    end && end !== start ? line(word, end) : null,
  ];
}
