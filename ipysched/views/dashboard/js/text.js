// Numbers as people write them.

const WHOLE = new Intl.NumberFormat("en-US");

/** @param {number} number */
export function whole(number) {
  return WHOLE.format(number);
}

/** @param {number} time */
export function clock(time, digits = 6) {
  const tiny = time > 0 && time < 1e-4 && digits <= 6;
  return String(Number(tiny ? time.toPrecision(3) : time.toFixed(digits)));
}

/**
 * @param {number} number
 * @param {string} noun
 */
export function counted(number, noun) {
  return `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/**
 * @param {string} text
 * @param {number} most
 */
export function shortened(text, most) {
  if (text.length <= most) return text;
  // The end stays, because copies of one tasklet differ only there.
  const tail = Math.floor(most / 3);
  return `${text.slice(0, most - tail - 1)}…${text.slice(text.length - tail)}`;
}
