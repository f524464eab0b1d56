// Which lanes, and which rows of the statistics, a filter lets through.

/**
 * Return the indexes of the names that pass. A word passes the name that it is, if there is one;
 * or else all that it is a part of. Such a word as "p2" also passes all that had this priority.
 * @param {string} filter
 * @param {string[]} names
 * @param {(index: number, priority: number) => boolean} had
 */
export function passing(filter, names, had = () => false) {
  const typed = filter.trim().toLowerCase();
  if (!typed) return [...names.keys()];
  const lower = names.map((name) => name.toLowerCase());
  const known = new Set(lower);
  const words = known.has(typed) ? [typed] : typed.split(/[\s,]+/).filter(Boolean);
  /** @param {string} word */
  const testOf = (word) => (/** @type {number} */ index) =>
    known.has(word)
      ? lower[index] === word
      : lower[index].includes(word) || (/^p[0-7]$/.test(word) && had(index, Number(word[1])));
  const tests = words.map(testOf);
  return [...names.keys()].filter((index) => tests.some((test) => test(index)));
}

/**
 * Return the places, in the order of the lanes, of the tasklets and agents that pass.
 * @param {Run} run
 * @param {string} filter
 */
export function passingActors({ record: { actors, names, priorities } }, filter) {
  const bands = actors.priority.map((priority) => 1 << priority);
  priorities.actor.forEach((actor, row) => {
    bands[actor] |= 1 << priorities.priority[row];
  });
  return passing(
    filter,
    Array.from(actors.order, (actor) => names[actor]),
    (index, priority) => (bands[actors.order[index]] & (1 << priority)) > 0,
  );
}
