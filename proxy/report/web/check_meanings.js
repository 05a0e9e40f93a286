// What each check holds a client to, in a sentence. docs/checks.md has the details.

/** @type {Record<string, string | undefined>} */
export const CHECK_MEANINGS = {
  "no-loss": "Every record that the application has moved past must show in every sink.",
  "no-duplicates": "No record may show in a sink twice, unless the guarantee allows it.",
  "commits-after-output":
    "An offset may be committed only once its record's output is safe, or a crash loses the record.",
  "single-owner": "A partition may be assigned to only one member at a time.",
  converges: "A rebalance must end within the group's rebalance and session timeouts.",
  "all-assigned": "In a stable group, every subscribed partition must have an owner.",
  rejoins: "A member that is told to rejoin, or is fenced, must join again while it runs.",
  "keeps-heartbeating":
    "A member that fetches must also heartbeat, or its partitions go to another while it reads them.",
  "keeps-fetching": "A member must keep fetching each partition that it owns.",
  "stops-fetching": "A member must stop fetching a partition once it has given it up.",
  "no-skips": "A reader must not pass over records that no one has read.",
  "no-rewinds": "A reader must not go back before the committed offset.",
  "commits-owned": "A member may commit offsets only for partitions that it owns.",
  "commits-advance": "A commit must not move an offset back, or the next owner repeats records.",
  "keeps-membership": "A member must not abandon its id or its partitions unless it is told to.",
  "no-storm": "A group must not rebalance again and again with no fault or deploy behind it.",
  "makes-progress": "While records wait, the group's committed offsets must move on.",
  "gets-in": "The cluster must admit every consumer that tries to join.",
  "transactions-end":
    "A transactional producer must be admitted, and its commits must be accepted.",
  "max-rebalances": "A group may rebalance no more often than --max-rebalances allows.",
  "max-pause": "No partition may stand still for longer than --max-pause allows.",
};
