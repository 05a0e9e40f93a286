// A page that the control port serves loads itself again, until the reader starts to explore it.
import { byId } from "./dom.js";
import { run } from "./run.js";

const REFRESH_MS = 2000;
const GROUP_KEY = "kafault-group";

/** The group that was shown before the last refresh. */
export const followedGroup = () => (run.is_live ? sessionStorage.getItem(GROUP_KEY) : null);

/** @param {() => string | undefined} shownGroup */
export function startFollowing(shownGroup) {
  const box = /** @type {HTMLInputElement} */ (byId("follow"));
  byId("live").hidden = false;
  box.checked = true;
  for (const type of ["pointerdown", "keydown"])
    document.querySelector("main")?.addEventListener(type, () => (box.checked = false), true);
  byId("timeline-card").addEventListener("wheel", () => (box.checked = false), true);
  const timer = setInterval(() => {
    if (!box.checked || document.hidden) return;
    const id = shownGroup();
    if (id !== undefined) sessionStorage.setItem(GROUP_KEY, id);
    clearInterval(timer);
    location.reload();
  }, REFRESH_MS);
}
