//! Every fixed limit. `docs/protocol.md` states them for users.

use std::time::Duration;

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

pub const HEADER_BYTES: usize = 8 * KIB;
pub const FRAME_BYTES_BEFORE_AUTH: usize = 64 * KIB;
pub const FRAME_BYTES: usize = 64 * MIB;
/// What a client accepts. An event wraps text that filled a whole frame on its way in.
pub const FRAME_BYTES_TO_CLIENT: usize = 3 * FRAME_BYTES;
pub const JSON_DEPTH: usize = 128;
/// Arguments, schemas and telemetry are stored inside events, which must themselves fit [`JSON_DEPTH`].
pub const STORED_JSON_DEPTH: usize = 100;
pub const TIME_TO_AUTHENTICATE: Duration = Duration::from_secs(30);
pub const TLS_HANDSHAKE: Duration = Duration::from_secs(10);
/// How long a probe of readiness waits for the store.
pub const READINESS: Duration = Duration::from_secs(2);

pub const REQUESTS_IN_FLIGHT: usize = 16_384;
/// Unsent bytes above which a connection gets no more deltas.
pub const BACKLOG_WITHOUT_DELTAS: usize = 16 * MIB;
/// Unsent bytes above which a connection is not read from, and is closed if it takes nothing for [`STALL`].
pub const BACKLOG_STALLED: usize = 24 * MIB;
pub const STALL: Duration = Duration::from_secs(10);
/// Unsent bytes above which a connection is closed at once.
pub const BACKLOG_CLOSED: usize = 3 * FRAME_BYTES;

/// Unsent bytes above which an observer gets only stored events, until it has caught up.
pub const BACKLOG_OF_OBSERVER: usize = 4 * MIB;

pub const HTTP_HEAD_BYTES: usize = 64 * KIB;
pub const HTTP_BODY_BYTES: usize = 4 * MIB;
/// An AG-UI client sends the whole conversation each time, with its images.
pub const AG_UI_BODY_BYTES: usize = 16 * MIB;
/// How long a request's head may take to arrive, and then its body.
pub const HTTP_SENDING: Duration = Duration::from_secs(10);

pub const TITLE_CHARS: usize = 120;
pub const SESSION_ID_BYTES: usize = 256;
pub const QUEUED_MESSAGES: usize = 1_000;
pub const CALLS_IN_A_TURN: usize = 1_000;
/// Turns in a row in which the runtime itself refused every call, so that nobody else would ever end the run.
pub const FRUITLESS_TURNS: u32 = 25;
/// Built-in tools, MCP calls and sub-agents that one session has at work. The rest wait their turn.
pub const CALLS_AT_ONCE: usize = 16;
/// How often a reply that does not fit its `responseFormat` is asked for again.
pub const OUTPUT_REPAIRS: u32 = 3;
/// This makes 5 MiB of base64, which is what providers count.
pub const IMAGE_BYTES: usize = 5 * MIB / 4 * 3;
pub const ATTACHMENTS: usize = 20;
pub const PLAN_BYTES: usize = 64 * KIB;
pub const TODOS: usize = 100;
pub const TODO_CHARS: usize = 500;
/// More than this of an attachment's text is cut.
pub const ATTACHED_TEXT_BYTES: usize = 256 * KIB;
pub const VALIDATION_STEPS: usize = 200_000;
pub const LABELS: usize = 64;
pub const LABEL_BYTES: usize = 256;
pub const EVENT_TYPES_IN_A_FILTER: usize = 1_000;
pub const PAGE_DEFAULT: usize = 100;
pub const PAGE_ITEMS: usize = 1_000;
/// A page ends after the item that takes it past this size.
pub const PAGE_BYTES: usize = 4 * MIB;

pub const SEAT_LABEL_BYTES: usize = 64;
pub const MAIL_BYTES: usize = 64 * KIB;
/// For each seat.
pub const MAIL_WAITING: usize = 100;
pub const MAIL_HOPS: u32 = 10;

/// The jobs that one session has under way. It also remembers this many that have ended.
pub const JOBS: usize = 32;
pub const JOB_LIFETIME: Duration = Duration::from_secs(60 * 60);
/// A sub-agent at this depth starts no other.
pub const SUBAGENT_DEPTH: usize = 3;
/// For each session.
pub const TIMERS: usize = 100;
/// A timer for a time that is less far in the past than this falls due at once.
pub const TIMER_LATENESS: Duration = Duration::from_secs(60 * 60);

pub const CLEANUP_WINDOW: Duration = Duration::from_secs(2);
/// How long a built-in tool or an MCP call may go on after a park.
pub const PARK_GRACE: Duration = Duration::from_secs(2);
pub const WAIT_TOOL: Duration = Duration::from_secs(5 * 60);
/// How long a command left for another process waits for that process's verdict.
pub const OWNER_VERDICT: Duration = Duration::from_secs(10);
/// How often in a row a model is asked again after an empty reply.
pub const EMPTY_REPLY_RETRIES: u32 = 2;
/// For a check against a JSON Schema that is not sure to be quick.
pub const SCHEMA_CHECK: Duration = Duration::from_secs(5);
/// In one request, or one call's arguments. Parsed, an object takes a hundred times the memory of its text.
pub const JSON_CONTAINERS: usize = 30_000;
pub const JSON_VALUES: usize = 200_000;
/// Turns in a row that only repeat recent calls, unless the budget says otherwise. The model is told halfway.
pub const REPEATS: u64 = 20;
/// How often one step of a run may be cut off by the death of its runtime.
pub const CRASHES: u64 = 3;
/// As [`CRASHES`], where another session's step may as well have been the cause.
pub const CRASHES_IN_COMPANY: u64 = 10;
pub const FALLBACK_MODELS: usize = 10;
pub const RETRY_FOR: Duration = Duration::from_secs(2 * 60);
pub const RETRY_FOR_DETACHED: Duration = Duration::from_secs(60 * 60);
/// After a host has taken up a stalled session, this is how long a lost call's own host has to come back with the result.
pub const LOST_HOST_GRACE: Duration = Duration::from_secs(5);
/// In dollars for a million tokens.
pub const PRICE: f64 = 1_000_000.0;
