// A page that the control port serves asks it for the blocks of data that it lacks.

const POLL_MS = 1000;
const PATIENCE_MS = 10_000;
/** The proxy and the page rest this many times as long as an update took. */
const REST_FACTOR = 4;
/** More digests than this would not fit in a request. */
const MOST_DIGESTS = 16_000;

/** A page that was saved from the browser has the mark, and no proxy behind it. */
export const isServed = "follows" in document.body.dataset && location.protocol.startsWith("http");

/** @type {Map<string, string>} */
let blocks = new Map();

/** The texts of the run and of its groups, or why there are none. @param {number} patience_ms */
async function fetchSections(patience_ms) {
  // The address may hold the token, and fetch refuses an address with a password.
  const url = new URL(`v1/timeline${location.search}`, location.origin + location.pathname);
  const have = [...blocks.keys()].slice(0, MOST_DIGESTS).join(" ");
  try {
    const response = await fetch(url, {
      method: "POST",
      body: JSON.stringify(have ? { have } : {}),
      signal: AbortSignal.timeout(patience_ms),
    });
    /** @type {{sections: string[][], blocks: Record<string, string>, error?: string}} */
    const answer = await response.json();
    if (!response.ok) return `The proxy refuses this page: ${answer.error}`;
    blocks = new Map(
      answer.sections.flat().map((digest) => [digest, blocks.get(digest) ?? answer.blocks[digest]]),
    );
    return answer.sections.map((digests) => digests.map((digest) => blocks.get(digest)).join(""));
  } catch (error) {
    const isSilent = error instanceof DOMException && error.name === "TimeoutError";
    return isSilent ? "The proxy does not answer" : "The proxy has gone";
  }
}

/**
 * It goes on asking after a failure, since the proxy may come back.
 * @param {(sections: string[]) => void} onUpdate @param {(why: string, heard: Date) => void} onLoss
 */
export async function followProxy(onUpdate, onLoss) {
  let heard = new Date();
  let took_ms = performance.now() / REST_FACTOR;
  for (let rest_ms = POLL_MS; ; ) {
    await new Promise((resume) => setTimeout(resume, rest_ms));
    if (document.hidden) continue;
    const began = performance.now();
    const answer = await fetchSections(PATIENCE_MS + REST_FACTOR * took_ms);
    if (typeof answer === "string") {
      onLoss(answer, heard);
      rest_ms = POLL_MS;
      continue;
    }
    heard = new Date();
    onUpdate(answer);
    took_ms = performance.now() - began;
    rest_ms = Math.min(Math.max(POLL_MS, REST_FACTOR * took_ms), PATIENCE_MS);
  }
}
