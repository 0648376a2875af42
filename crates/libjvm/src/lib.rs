//! `libjvm.so`, for programs that embed a VM and for the stock launcher.

#![forbid(unsafe_code)]

pub use vm::{JNI_CreateJavaVM, JNI_GetCreatedJavaVMs, JNI_GetDefaultJavaVMInitArgs};
