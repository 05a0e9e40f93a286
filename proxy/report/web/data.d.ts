// What html.c and html_group.c write. Times are Unix milliseconds.

interface Run {
  verdict: "pass" | "fail" | "error" | "untested";
  reasons: string[];
  start_ms: number;
  stop_ms: number | null;
  end_ms: number;
  complete: boolean;
  is_live: boolean;
  dry_run: boolean;
  seed: string | null;
  undecodable: number;
  caveat: string;
  records: Records | null;
  checks: Check[];
  faults: Fault[];
  marks?: { at_ms: number; text: string }[];
  diagnoses?: Diagnosis[];
  producers: Producer[];
  outages: { broker: number | null; from_ms: number; to_ms: number | null }[];
  errors: {
    client: string | null;
    first_ms: number;
    api: string;
    error: string | null;
    count: number;
  }[];
  throttling: { client: string | null; first_ms: number; ms: number }[];
  /** With how many rebalances each has had, and the faults that caused any. */
  groups: { id: string; protocol: string; rebalances: number; faults: number[] }[];
}

type LikelyCause = "application" | "setting" | "client-library" | "cluster";

interface Diagnosis {
  kind: string;
  group: string | null;
  members: string[];
  message: string;
  cure: string;
  inferred: boolean;
  likely_cause: LikelyCause;
  at_ms: number;
  events: RecordedEvent[];
}

interface RecordedEvent {
  line: number;
  at_ms: number;
  what: string | null;
  error: string | null;
  connection: number | null;
}

interface Producer {
  client: string | null;
  transactional_id: string;
  committed: number;
  aborted: number;
  fenced: number;
  refused: number;
  open: number;
}

interface Records {
  fed: number;
  handled: number;
  lost: number;
  duplicated: number;
  pending: number;
  dead_lettered: number;
  ranges: {
    kind: "lost" | "duplicated";
    topic: string;
    partition: number;
    count: number;
    /** When its first and last records were fed. */
    from_ms: number;
    to_ms: number;
    message: string;
  }[];
}

interface Check {
  name: string;
  verdict: "pass" | "warn" | "fail" | "skipped";
  reason: string | null;
  findings: Finding[];
  has_more_findings: boolean;
}

interface Finding {
  group: string | null;
  member: string | null;
  topic: string | null;
  partition: number | null;
  connector?: string;
  task?: number | null;
  at_ms: number;
  message: string;
  likely_cause: LikelyCause;
  known_bug: string | null;
  events: RecordedEvent[];
}

interface Fault {
  id: number;
  rule: Record<string, unknown>;
  hits: number;
  first_hit_ms: number | null;
  last_hit_ms: number | null;
  end_ms: number | null;
}

interface Costs {
  rebalances: number;
  rebalancing_ms: number;
  longest_rebalance_ms: number;
  moved: number;
  fewest_moves: number | null;
  paused: number;
  pause_ms: number;
  longest_pause_ms: number;
  reread: number | null;
  longest_overlap_ms: number;
}

interface Summary {
  id: string;
  read_records: boolean;
  protocol: string;
  protocol_type: string | null;
  assignor: string | null;
  unseen: { message: string }[];
  coordinators: { broker: number; from_ms: number }[];
  totals: Costs;
  idle: { member: string; ms: number }[];
  rack_locality: { partitions: number | null; bytes: number | null };
}

interface Member {
  name: string;
  client_id: string | null;
  instance_id: string | null;
  pid: number | null;
  member_ids: string[];
  software: string | null;
  rack: string | null;
  bypasses: boolean;
  application_server: string | null;
  refused: string | null;
  subscription?: string[] | null;
  margins?: {
    session_timeout_ms: number | null;
    longest_heartbeat_gap_ms: number | null;
    poll_interval_ms: number | null;
    longest_poll_gap_ms: number | null;
  } | null;
}

interface Cause {
  kind: string;
  member: string | null;
  inferred: boolean;
  fault: number | null;
  reason: string | null;
  words: string;
  at_ms: number;
}

interface Rebalance {
  number: number;
  start_ms: number;
  end_ms: number | null;
  is_shutdown: boolean;
  cause: Cause;
  also: Cause[];
  slowest: string | null;
  slowest_ms: number;
  protocol: string;
  generation: number | null;
  members: number;
  costs: Costs;
  first_assigned: number;
  /** How many rows of the group's two tables are its own. They follow those of the one before. */
  reassignments: number;
  steps: number;
  steps_left_out: number;
}

interface PackedTable {
  columns: string;
  packed: string[];
  rows: number;
}

/** In a table, a member or a partition is its place in the group's list, and -1 is unknown. */
type Table = Record<string, Float64Array | Int32Array>;

interface GroupData {
  summary: Summary;
  members: Member[];
  partitions: [topic: string, index: number][];
  rebalances: Rebalance[];
  ownershipSpans: PackedTable;
  reassignments: PackedTable;
  stalls: PackedTable;
  steps: PackedTable;
  tasks: PackedTable;
  lag?: PackedTable;
  subtopologies: string[];
  names: { apis: Record<number, string>; errors: Record<number, string> };
}
