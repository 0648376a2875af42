//! The foreign function interface. The class library works out where C wants each value, and these move it there.

pub(crate) mod downcall;
pub(crate) mod upcall;

use crate::NamedFields;
use classfile::Kind;
use masm::foreign::CPlace;
use runtime::Raw;
use runtime::known::method_type;

/// The values that the class library passes for the VM's own use, by their numbers.
const TARGET_ADDRESS: u32 = 0;
const RETURN_BUFFER: u32 = 1;

/// Reads a `VMStorage`.
fn place(storage: Raw) -> Result<CPlace, u32> {
    CPlace::from_storage(storage.bits_of("type") as u8, storage.bits_of("indexOrOffset") as u32)
}

/// The registers that a function returns in.
#[derive(Clone, Copy)]
struct Results([Option<CPlace>; 2]);

impl Results {
    fn new(storages: Raw) -> Self {
        let mut places = storages.references().flatten().filter_map(|storage| place(storage).ok());
        Self([places.next(), places.next()])
    }

    /// Each register with the index of its word in the buffer through which Java code passes more than one.
    fn in_buffer(self) -> impl Iterator<Item = (CPlace, usize)> {
        let second = self.0[0].map_or(0, CPlace::size_in_buffer) / abi::WORD;
        self.0.into_iter().flatten().zip([0, second])
    }
}

fn parameter_kinds(described: Raw) -> Vec<Kind> {
    let classes = described.reference(method_type::PARAMETERS).into_iter().flat_map(Raw::references).flatten();
    classes.map(|class| class.mirrored().kind).collect()
}
