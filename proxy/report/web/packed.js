// Reads the tables that html_out.c writes.

const DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
const DIGIT_VALUES = Uint8Array.from({ length: 128 }, (_, code) =>
  DIGITS.indexOf(String.fromCharCode(code)),
);
const MORE_DIGITS = 32;
const WIDE_COLUMN = /_ms$|_records$|^reread$/;

/** @param {PackedTable} table @returns {Table} */
export function unpack({ columns, packed: lines, rows }) {
  const packed = lines.join("");
  const names = columns.split(" ");
  const arrays = names.map((name) =>
    WIDE_COLUMN.test(name) ? new Float64Array(rows) : new Int32Array(rows),
  );
  const values = new Float64Array(names.length);
  let at = 0;
  const nextNumber = () => {
    for (let number = 0, scale = 1; ; scale *= MORE_DIGITS) {
      const digit = DIGIT_VALUES[packed.charCodeAt(at++)];
      if (!(digit >= MORE_DIGITS)) return number + digit * scale;
      number += (digit - MORE_DIGITS) * scale;
    }
  };
  for (let row = 0; row < rows; row++) {
    const changed = nextNumber();
    for (let column = 0; column < arrays.length; column++) {
      if (changed & (1 << column)) {
        const number = nextNumber();
        values[column] += number & 1 ? -(number + 1) / 2 : number / 2;
      }
      arrays[column][row] = values[column];
    }
  }
  return Object.fromEntries(names.map((name, column) => [name, arrays[column]]));
}
