// The part of the address after "#", which holds what is in view.

/** Browsers limit how often the address may change. */
const WRITE_DELAY_MS = 150;

let pendingWrite = 0;

export const readAddress = () => new URLSearchParams(location.hash.slice(1));

/** @param {Record<string, string | number | false | undefined>} fields */
export function writeAddress(fields) {
  const address = new URLSearchParams();
  for (const [name, value] of Object.entries(fields))
    if (value !== false && value !== undefined) address.set(name, String(value));
  clearTimeout(pendingWrite);
  const before = location.hash;
  pendingWrite = setTimeout(() => {
    if (location.hash === before && before !== `#${address}`)
      history.replaceState(null, "", `#${address}`);
  }, WRITE_DELAY_MS);
}
