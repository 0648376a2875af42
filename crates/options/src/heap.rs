//! Heap sizes by HotSpot's rules, so that a program gets the memory it is used to.

use crate::{OptionError, VmOptions};

const MEGABYTE: u64 = 1 << 20;
const ALIGNMENT: u64 = 2 * MEGABYTE;
/// Machines whose `MinRAMPercentage` comes to less than this count as small.
const SMALL_HEAP: u64 = 125 * MEGABYTE;
const LEAST_INITIAL_HEAP: u64 = 8 * MEGABYTE;
/// The largest default that 32-bit references to 8-byte units can still address.
const LARGEST_DEFAULT_HEAP: u64 = 28 * 1024 * MEGABYTE;

impl VmOptions {
    /// The initial and maximum heap size in bytes, given the memory of the machine or container.
    pub fn heap_sizes(&self, physical_memory: u64) -> (u64, u64) {
        let memory = self.max_ram.unwrap_or(physical_memory);
        let share = |percentage: Option<f64>, default| (memory as f64 * percentage.unwrap_or(default) / 100.0) as u64;
        let max = self.max_heap.unwrap_or_else(|| {
            let on_small_machine = share(self.min_ram_percentage, 50.0);
            let wanted = match on_small_machine < SMALL_HEAP {
                true => on_small_machine,
                false => share(self.max_ram_percentage, 25.0).max(SMALL_HEAP),
            };
            let asked_for_share = self.max_ram.is_some() || self.max_ram_percentage.is_some();
            let limit = if asked_for_share { u64::MAX } else { LARGEST_DEFAULT_HEAP };
            wanted.min(limit).max(self.initial_heap.unwrap_or(LEAST_INITIAL_HEAP))
        });
        let default_initial = || share(self.initial_ram_percentage, 1.5625).max(LEAST_INITIAL_HEAP);
        let initial = self.initial_heap.unwrap_or_else(default_initial).min(max);
        let align = |size: u64| size.checked_next_multiple_of(ALIGNMENT).unwrap_or(size - size % ALIGNMENT);
        (align(initial), align(max))
    }

    pub(crate) fn check_heap_sizes(&self, min_heap: Option<u64>) -> Result<(), OptionError> {
        let max = self.max_heap.unwrap_or(u64::MAX);
        let reason = match self.initial_heap {
            Some(initial) if initial > max => "Initial heap size set to a larger value than the maximum heap size",
            _ if min_heap.is_some_and(|min| min > max) => "Incompatible minimum and maximum heap sizes specified",
            _ if max < ALIGNMENT => "Too small maximum heap",
            Some(..MEGABYTE) => "Too small initial heap",
            _ => return Ok(()),
        };
        Err(OptionError::in_initialization(reason))
    }
}
