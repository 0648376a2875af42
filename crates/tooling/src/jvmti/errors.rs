//! The values of `jvmtiError` other than success.

pub type Error = i32;
pub type Outcome<T = ()> = Result<T, Error>;

pub const INVALID_THREAD: Error = 10;
pub const INVALID_THREAD_GROUP: Error = 11;
pub const INVALID_PRIORITY: Error = 12;
pub const THREAD_NOT_SUSPENDED: Error = 13;
pub const THREAD_SUSPENDED: Error = 14;
pub const THREAD_NOT_ALIVE: Error = 15;
pub const INVALID_OBJECT: Error = 20;
pub const INVALID_CLASS: Error = 21;
pub const CLASS_NOT_PREPARED: Error = 22;
pub const INVALID_METHOD: Error = 23;
pub const INVALID_LOCATION: Error = 24;
pub const INVALID_FIELD: Error = 25;
pub const NO_MORE_FRAMES: Error = 31;
pub const OPAQUE_FRAME: Error = 32;
pub const TYPE_MISMATCH: Error = 34;
pub const INVALID_SLOT: Error = 35;
pub const DUPLICATE: Error = 40;
pub const NOT_FOUND: Error = 41;
pub const INVALID_MONITOR: Error = 50;
pub const NOT_MONITOR_OWNER: Error = 51;
pub const UNSUPPORTED_OPERATION: Error = 73;
pub const NOT_AVAILABLE: Error = 98;
pub const MUST_POSSESS_CAPABILITY: Error = 99;
pub const NULL_POINTER: Error = 100;
pub const ABSENT_INFORMATION: Error = 101;
pub const INVALID_EVENT_TYPE: Error = 102;
pub const ILLEGAL_ARGUMENT: Error = 103;
pub const NATIVE_METHOD: Error = 104;
pub const CLASS_LOADER_UNSUPPORTED: Error = 106;
pub const OUT_OF_MEMORY: Error = 110;
pub const WRONG_PHASE: Error = 112;
pub const INTERNAL: Error = 113;
pub const UNATTACHED_THREAD: Error = 115;

pub fn require(condition: bool, error: Error) -> Outcome {
    condition.then_some(()).ok_or(error)
}

pub fn status(outcome: Outcome) -> Error {
    outcome.err().unwrap_or(0)
}
