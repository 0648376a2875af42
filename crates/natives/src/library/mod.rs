//! The few natives of the JDK's own libraries that are measurably quicker here.

pub(crate) mod file_status;
pub(crate) mod inflater;
