//! The options of the optimizing compiler.

#[derive(Clone, Debug, PartialEq)]
pub struct Optimizer {
    pub is_on: bool,
    /// The calls after which a method is optimized, in place of the VM's own policy.
    pub threshold: Option<u32>,
    /// Whether a thread waits for the code that it has asked for.
    pub waits: bool,
    /// Optimized code leaves for baseline code at about one in so many of the places where it could.
    pub exit_interval: Option<u32>,
    /// 3 stands for AVX-512.
    pub newest_avx: u8,
    pub traces: bool,
    /// The graphs of the methods whose names contain this are printed.
    pub dump: Option<String>,
}

impl Default for Optimizer {
    fn default() -> Self {
        Self {
            is_on: true,
            threshold: None,
            waits: false,
            exit_interval: None,
            newest_avx: u8::MAX,
            traces: false,
            dump: None,
        }
    }
}

impl Optimizer {
    pub(crate) fn hurry(&mut self, threshold: Option<u32>) {
        (self.threshold, self.waits) = (threshold, threshold.is_some());
    }
}
