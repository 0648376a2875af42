//! Checks each encoding against an independent decoder.
