// Reads what packing.py writes.

/**
 * @param {BufferSource} packed
 * @returns {Promise<RunRecord>}
 */
export async function unpack(packed) {
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = await new Response(stream).arrayBuffer();
  const length = new DataView(bytes).getUint32(0, true);
  const header = new TextDecoder().decode(new Uint8Array(bytes, 4, length));
  return JSON.parse(header, (_, value) => {
    if (!value?.$column) return value;
    const [width, offset, count] = value.$column;
    const start = 4 + length + offset;
    if (width === 8) return new Float64Array(bytes, start, count);
    const Stored = width === 1 ? Int8Array : width === 2 ? Int16Array : Int32Array;
    return totals(new Int32Array(new Stored(bytes, start, count)));
  });
}

/** @param {Int32Array} column */
function totals(column) {
  for (let row = 1; row < column.length; row++) column[row] += column[row - 1];
  return column;
}
