// Light and dark, and the colours and textures that stand for members.
import { byId } from "./dom.js";

const INK_NAMES = /** @type {const} */ ([
  "surface",
  "text",
  "muted",
  "line",
  "accent",
  "pause",
  "overlap",
  "lag",
  "fault",
  "fail",
  "warn",
  "texture",
]);
// The two counts share no factor, so neighbours differ in both, and 35 members pass before a repeat.
export const HUES = 7;
const TEXTURES = 5;
const TILE = 8;

/** The style sheet's colours, for the canvases. */
export const ink = /** @type {Record<typeof INK_NAMES[number], string>} */ ({});
/** @type {string[]} */
export const hues = [];
/** @type {Map<number, HTMLCanvasElement>} */
const tiles = new Map();
/** @type {Map<HTMLCanvasElement, CanvasPattern>} */
const patterns = new Map();

/** @param {HTMLCanvasElement} canvas */
export const contextOf = (canvas) =>
  /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));

/** @param {number} member */
function tileOf(member) {
  const look = member % (HUES * TEXTURES);
  const known = tiles.get(look);
  if (known) return known;
  const tile = Object.assign(document.createElement("canvas"), { width: TILE, height: TILE });
  const pen = contextOf(tile);
  pen.fillStyle = hues[look % HUES];
  pen.fillRect(0, 0, TILE, TILE);
  pen.fillStyle = ink.texture;
  for (let x = 0; x < TILE; x++) {
    for (let y = 0; y < TILE; y++) {
      const isDot = x % 4 < 2 && y % 4 < 2 && x < 4 === y < 4;
      const inked = [false, (x + y) % TILE < 2, isDot, y % 4 === 0, x < 2];
      if (inked[look % TEXTURES]) pen.fillRect(x, y, 1, 1);
    }
  }
  tiles.set(look, tile);
  return tile;
}

/** @param {CanvasRenderingContext2D} pen @param {number} member */
export function memberFill(pen, member) {
  const tile = tileOf(Math.max(member, 0));
  const pattern =
    patterns.get(tile) ?? /** @type {CanvasPattern} */ (pen.createPattern(tile, "repeat"));
  patterns.set(tile, pattern);
  return pattern;
}

/** A sample of a member's look, to stand by its name. @param {number} member */
export function swatch(member) {
  const canvas = Object.assign(document.createElement("canvas"), { width: 14, height: 14 });
  canvas.className = "swatch";
  // Two canvases count as equal, whatever they show, unless an attribute differs.
  canvas.dataset.look = `${member} ${ink.surface}`;
  const pen = contextOf(canvas);
  pen.fillStyle = memberFill(pen, member);
  pen.fillRect(0, 0, canvas.width, canvas.height);
  return canvas;
}

/** Follows the system until the button is pressed. @param {() => void} onChange */
export function startTheme(onChange) {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const toggle = byId("theme");
  const root = document.documentElement;
  /** @param {boolean} isDark */
  const apply = (isDark) => {
    root.dataset.theme = isDark ? "dark" : "light";
    toggle.textContent = isDark ? "Light theme" : "Dark theme";
    const style = getComputedStyle(root);
    for (const name of INK_NAMES) ink[name] = style.getPropertyValue(`--${name}`).trim();
    for (let hue = 0; hue < HUES; hue++) hues[hue] = style.getPropertyValue(`--hue-${hue}`).trim();
    tiles.clear();
    patterns.clear();
  };
  const follow = () => {
    apply(system.matches);
    onChange();
  };
  system.addEventListener("change", follow);
  toggle.addEventListener("click", () => {
    system.removeEventListener("change", follow);
    apply(root.dataset.theme !== "dark");
    onChange();
  });
  apply(system.matches);
}
