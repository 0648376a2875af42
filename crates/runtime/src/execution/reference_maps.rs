//! Which words of a baseline frame hold references. Each site's map is worked out when it is first needed.

use super::frames::Frame;
use super::linkage::Linkage;
use crate::metadata::Area;
use abi::Site;
use classfile::{FrameTypes, Kind, access, descriptor};
use std::sync::atomic::{AtomicUsize, Ordering};

impl Frame<'_> {
    /// The words that held references before the current instruction took its operands.
    pub(super) fn references_before_instruction(self) -> Vec<u16> {
        reference_words(self.linkage, Site { depth: u16::MAX, ..self.site() })
    }

    /// A map is odd with a bit for each word above that, or the address of a list that ends with `u16::MAX`.
    pub(super) fn for_each_reference_word(self, mut visit: impl FnMut(usize)) {
        let (code, unit) = (self.baseline(), self.method().class().unit);
        if code.maps.get().is_none() {
            code.maps.set_once(&unit.store_all(Area::Mutable, code.info.sites.iter().map(|_| AtomicUsize::new(0)))[0]);
        }
        // All the sites of a native method's wrapper have the same map.
        let index = if self.method().has(access::NATIVE) { Some(0) } else { self.site_index(code) };
        let index = index.unwrap_or_else(|| panic!("{} has stopped outside its sites", self.method()));
        // SAFETY: there is a map for each site.
        let entry = unsafe { &*std::ptr::from_ref(code.maps.target()).add(index) };
        if entry.load(Ordering::Acquire) == 0 {
            let words = reference_words(self.linkage, code.info.sites[index]);
            let bits =
                words.iter().try_fold(1, |bits: usize, &word| Some(bits | 1usize.checked_shl(u32::from(word) + 1)?));
            let list = || unit.copy(&[&words[..], &[u16::MAX]].concat()).as_ptr() as usize;
            entry.store(bits.unwrap_or_else(list), Ordering::Release);
        }
        match entry.load(Ordering::Acquire) {
            map if map & 1 == 1 => {
                let remaining = std::iter::successors(Some(map >> 1), |bits| Some(bits & bits.wrapping_sub(1)));
                remaining.take_while(|&bits| bits != 0).for_each(|bits| visit(bits.trailing_zeros() as usize));
            }
            list => {
                // SAFETY: the list was stored above, with its end mark.
                let words = (0..).map(|index| unsafe { *(list as *const u16).add(index) });
                words.take_while(|&word| word != u16::MAX).for_each(|word| visit(word.into()));
            }
        }
    }
}

/// The locals and operands that hold references at a site.
fn reference_words(linkage: &Linkage, site: Site) -> Vec<u16> {
    let method = linkage.method();
    let Some(code) = linkage.code() else {
        let receiver = (!method.is_static()).then_some(Kind::Reference);
        let kinds = receiver.into_iter().chain(descriptor::parameters(method.descriptor()).map(Kind::of));
        let places = kinds.scan(0, |next, kind| Some((std::mem::replace(next, *next + kind.slots() as u16), kind)));
        return places.filter(|&(_, kind)| kind == Kind::Reference).map(|(word, _)| word).collect();
    };
    let pool = method.class().pool();
    let mut words =
        FrameTypes::analyze(pool, code, method.descriptor(), method.is_static()).references_at(pool, code, site.bci);
    words.retain(|&word| usize::from(word) < usize::from(code.max_locals) + usize::from(site.depth));
    words
}
