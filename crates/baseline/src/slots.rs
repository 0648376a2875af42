//! Numbers a method's slots, so that equal keys share one.

use abi::{NO_SLOT, SlotKey};
use classfile::Opcode;

#[derive(Default)]
pub struct Slots {
    keys: Vec<SlotKey>,
    /// For each pool index, the newest slot that has it. All are [`NO_SLOT`] between methods.
    newest: Vec<u16>,
    /// For each slot, the previous one with the same pool index.
    previous: Vec<u16>,
}

impl Slots {
    /// The slot that has this key, which is new if there was none. A call with an appendix gets the next slot too.
    pub fn find_or_add(&mut self, key: SlotKey, has_appendix: bool) -> u16 {
        let index = usize::from(key.index);
        if index >= self.newest.len() {
            self.newest.resize((index + 1).next_power_of_two(), NO_SLOT);
        }
        let mut slot = if key.opcode == Opcode::Invokedynamic { NO_SLOT } else { self.newest[index] };
        while slot != NO_SLOT {
            if self.keys[usize::from(slot)] == key {
                return slot;
            }
            slot = self.previous[usize::from(slot)];
        }
        let slot = self.add(key);
        if has_appendix {
            self.add(SlotKey { opcode: Opcode::Nop, ..key });
        }
        slot
    }

    /// Moves the keys to `output`, and starts afresh.
    pub fn finish(&mut self, output: &mut Vec<SlotKey>) {
        self.keys.iter().for_each(|key| self.newest[usize::from(key.index)] = NO_SLOT);
        self.previous.clear();
        output.clear();
        output.append(&mut self.keys);
    }

    fn add(&mut self, key: SlotKey) -> u16 {
        let slot = self.keys.len() as u16;
        self.keys.push(key);
        self.previous.push(std::mem::replace(&mut self.newest[usize::from(key.index)], slot));
        slot
    }
}
