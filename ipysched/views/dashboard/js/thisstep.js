// Why this one runs, its source lines, and what has been printed so far.

import { el, fill, muted, region } from "./dom.js";
import { alarm } from "./findings.js";
import { accessText } from "./linetable.js";
import { shortened } from "./text.js";

const PRINTED = 4000; // characters, from the end
const ACCESSES = 2; // that a sentence tells of

/** @param {View} view */
export function thisStep(view) {
  const sentence = el("p", "sentence");
  const source = el("div", "source");
  const output = el("pre", "printed", [], { tabindex: 0, "aria-label": "Printed so far" });
  const label = muted("Printed so far");
  const printed = el("div", "output", [label, output]);
  const unsaved = el("p", "muted", [
    "Since the page was reloaded, the notebook no longer saves these steps. Run the cell again for that.",
  ]);
  view.watch(
    () => [view.run, view.step, view.line, view.player, view.playing, view.isSaved],
    () => {
      const { run, step, line } = view;
      sentence.setAttribute("aria-live", view.playing ? "off" : "polite");
      if (line >= 0) fill(sentence, lineRun(run, line));
      else fill(sentence, step < run.last ? reason(run, step) : ending(view));
      // At the end, the last slice is the one of interest: it may have failed or blocked.
      fill(source, lines(run, Math.min(step, run.last - 1), step === run.last));
      source.hidden = !run.record.places.length || run.rows.length > 0;
      unsaved.hidden = view.isSaved;
      printed.hidden = !run.record.prints.text.length;
      const text = view.state.printed;
      const shown = (text.length > PRINTED ? `…${text.slice(-PRINTED)}` : text).trimEnd();
      fill(output, [el("span", "", [shown])]);
      output.scrollTop = 0; // the bottom, in a reversed column
      const scrolls = shown.split("\n", 3).length > 2;
      label.textContent = `Printed so far${scrolls ? " (scroll up for more)" : ""}`;
    },
  );
  return region("This step", [sentence, source, printed, unsaved], [alarm(view)]);
}

/**
 * @param {Run} run
 * @param {number} step
 */
function reason(run, step) {
  const pieces = run.sentence(step);
  return pieces.map((piece, index) => (index % 2 ? el("b", "", [shortened(piece, 48)]) : piece));
}

/**
 * Say who has run a line, and what that read and wrote. A tasklet's first also says why it runs.
 * @param {Run} run
 * @param {number} line
 */
function lineRun(run, line) {
  const { actor, place, step, accesses, leaves, resumes } = run.rows[line];
  const { names, places, actors } = run.record;
  const isPicked = run.rows[line - 1]?.step !== step && actor === run.actorOf(step);
  const verb = leaves ? "leaves the block of" : resumes ? "goes on with" : "runs";
  const does = accesses.slice(0, ACCESSES).map(accessText).join(", and ");
  return [
    el("b", "", [shortened(names[actor], 48)]),
    ` ${verb} line ${places[place].line}${does && `: it ${does}`}`,
    accesses.length > ACCESSES ? ", and more. " : ". ",
    isPicked && !actors.isReal[actor] && el("span", "muted", reason(run, step)),
  ];
}

/** @param {View} view */
function ending({ run, player, justRan }) {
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
  const state = `${headline}${note ? ` ${note}` : ""}`;
  if (!justRan) return [state, muted(` ${next}`)];
  return [muted("Just now: "), ...reason(run, run.last - 1), muted(` ${state} ${next}`)];
}

/**
 * @param {Run} run
 * @param {number} step
 * @param {boolean} past
 */
function lines(run, step, past) {
  const { places, lines, names } = run.record;
  const [start, stop] = [places[lines.start[step]], places[lines.stop[step]]];
  if (!start && !stop) return [];
  const who = shortened(names[run.actorOf(step)], 22);
  /**
   * @param {string} word
   * @param {typeof start} place
   */
  const line = (word, { label, code, line }) =>
    el("span", "", [muted(` ${word} line ${line} `), el("code", "", [code])], {
      title: `${label}: ${code}`,
    });
  const work = places[lines.work[step]];
  // A loop stops where it started, and a handler at no line, so their work says more.
  const [word, end] = stop && stop !== start ? ["to", stop] : ["and works at", work];
  return [
    muted(`${who} ${past ? "ran last" : "runs"}`),
    start ? line("from", start) : null,
    end && end !== start ? line(word, end) : null,
  ];
}
