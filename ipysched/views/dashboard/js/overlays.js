// What is painted over the lanes on one axis only: deadlines over time, and switches over lines.

const MOST = 120; // releases or deadlines in a lane's sight; with more, only misses are drawn

/**
 * As in a textbook, an arrow points up at a release, and down at a deadline.
 * @param {CanvasRenderingContext2D} pen
 * @param {import("./paint.js").Painting} painting
 */
export function drawDeadlines(pen, painting) {
  const { scale, lanes, palette } = painting;
  const half = lanes.height / 2 - 1;
  for (const [kind, { actor, time }] of Object.entries(painting.run.record.marks)) {
    /** @type {Set<number>[]} The pixels of each lane's arrows. */
    const pixels = [];
    for (let row = 0; row < time.length; row++) {
      const [lane, x] = [lanes.ofActor[actor[row]], Math.round(scale.xOf(time[row]))];
      if (lane < painting.first || lane >= painting.stop || x < scale.gutter || x > scale.width)
        continue;
      pixels[lane] = (pixels[lane] ?? new Set()).add(x);
    }
    const [missed, down] = [kind === "missed", kind === "release" ? -1 : 1];
    const size = missed ? 5 : 3;
    pen.fillStyle = missed ? palette.alert : palette.text;
    pixels.forEach((xs, lane) => {
      const y = painting.y(lane);
      for (const x of missed || xs.size <= MOST ? xs : []) {
        pen.fillRect(x - (missed ? 1 : 0.5), y - half + 2, missed ? 2 : 1, 2 * half - 4);
        pen.fill(new Path2D(`M${x} ${y + down * half}l${size} ${-2 * down * size}h${-2 * size}z`));
      }
    });
  }
}

/**
 * Break a slice where its thread was switched out, part its lines, and mark the race.
 * @param {CanvasRenderingContext2D} pen
 * @param {import("./paint.js").Painting} painting
 */
export function drawLines(pen, painting) {
  const { scale, lanes, palette, tall, run } = painting;
  if (!run.record.interleaving || lanes.byWorker) return;
  const { rows, stood, racing } = run.record.interleaving;
  /**
   * @param {string} colour
   * @param {number} actor
   * @param {number} left
   * @param {number} right
   * @param {number} height
   */
  const bar = (colour, actor, left, right, height) => {
    if (lanes.ofActor[actor] < 0) return;
    pen.fillStyle = colour;
    pen.fillRect(left, painting.y(lanes.ofActor[actor]) - height / 2, right - left, height);
  };
  stood.actor.forEach((actor, n) => {
    const [left, right] = [scale.xOf(stood.start[n]), scale.xOf(stood.stop[n])];
    bar(palette.background, actor, left, right, tall + 2);
    bar(palette.states.ready, actor, left, right, 8);
  });
  const stop = scale.perUnit > 6 ? Math.min(rows.length, scale.to) : 0;
  for (let row = Math.ceil(scale.from); row < stop; row++) {
    const [x, { actor, place }] = [scale.xOf(row), rows[row]];
    const number = String(run.record.places[place].line);
    bar(palette.background, actor, x - 0.5, x + 0.5, tall);
    if (lanes.ofActor[actor] >= 0 && pen.measureText(number).width + 22 < scale.perUnit)
      pen.fillText(number, x + 9, painting.y(lanes.ofActor[actor]) + 0.5);
  }
  for (const row of racing.filter((side) => lanes.ofActor[rows[side].actor] >= 0)) {
    const x = scale.xOf(row + 1) - Math.min(9, scale.perUnit / 2);
    pen.beginPath();
    pen.arc(x, painting.y(lanes.ofActor[rows[row].actor]), 5, 0, 2 * Math.PI);
    [pen.fillStyle, pen.strokeStyle] = [palette.alert, palette.background];
    pen.fill();
    pen.stroke();
  }
}
