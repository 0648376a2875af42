//! The x86-64 assembler and macro-assembler, for the System V ABI. Code that can be saved needs nothing beyond
//! SSE2.

mod allocation;
mod arithmetic;
mod assembler;
mod branches;
mod buffer;
mod calls;
mod checksum;
mod floats;
pub mod foreign;
mod frames;
mod heap_access;
mod intrinsics;
mod layout;
mod listing;
mod locks;
mod moves;
mod native;
mod optimized;
mod profiling;
mod references;
mod registers;
mod shared;
mod slow_paths;
pub mod trap;
mod type_checks;
mod variadic;

pub use buffer::Label;
pub use calls::{forwarder, linker};
pub use checksum::short_crc32c;
pub use listing::listing;
pub use optimized::{features, has_extensions, limit_avx, vector_features, vector_size, with_widest_vectors};
pub use registers::{FloatRegister, Register};
pub use shared::shared_code;
pub use variadic::VaList;

use abi::Site;
use assembler::Assembler;
use slow_paths::SlowPath;

/// Emits one piece of code after another, reusing its buffers.
///
/// The [`Site`]s that its methods take need no offset: [`Self::finish`] fills that in.
#[derive(Default)]
pub struct MacroAssembler {
    asm: Assembler,
    slow_paths: Vec<SlowPath>,
    /// Whether a card is marked only if it is clean. That takes more code, which only hot code earns back.
    reads_cards: bool,
}

impl MacroAssembler {
    /// Forgets the previous piece of code and its labels.
    pub fn reset(&mut self) {
        self.asm.buffer.clear();
        self.reads_cards = false;
    }

    pub fn new_label(&mut self) -> Label {
        self.asm.buffer.new_label()
    }

    pub fn bind(&mut self, label: Label) {
        self.asm.buffer.bind(label);
    }

    /// Appends the slow paths, and replaces `code` and `sites` with the result.
    pub fn finish(&mut self, code: &mut Vec<u8>, sites: &mut Vec<Site>) {
        self.emit_slow_paths();
        self.asm.buffer.finish(code, sites);
    }

    /// Where a label lies in the finished code.
    pub fn offset_of(&self, label: Label) -> u32 {
        self.asm.buffer.offset_of(label)
    }

    fn bound_label(&mut self) -> Label {
        let label = self.new_label();
        self.bind(label);
        label
    }

    /// Finishes code that has no sites.
    fn finish_routine(&mut self) -> Vec<u8> {
        let mut code = Vec::new();
        self.finish(&mut code, &mut Vec::new());
        code
    }
}
