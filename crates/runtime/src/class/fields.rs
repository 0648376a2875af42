//! Places fields in objects.

use abi::object::REFERENCE_SIZE;

/// Keeps the fields of a `@Contended` class off their neighbours' cache lines.
pub(super) const CONTENTION_PADDING: u32 = 128;

#[derive(Clone, Copy)]
pub(super) struct Request {
    pub size: u32,
    pub is_reference: bool,
}

/// Gives each request an offset from `start` on, and returns the offsets with the end.
///
/// The largest field that is aligned goes first, so small ones fill the gap after a superclass.
pub(super) fn place(start: u32, requests: &[Request]) -> (Vec<u32>, u32) {
    let mut by_size: [Vec<usize>; 4] = Default::default();
    for (index, request) in requests.iter().enumerate().rev() {
        by_size[request.size.ilog2() as usize].push(index);
    }
    let (mut offsets, mut end) = (vec![0; requests.len()], start);
    while let Some(smallest) = by_size.iter().position(|indices| !indices.is_empty()) {
        end = end.next_multiple_of(1 << smallest);
        let fitting = (0..4).rev().filter(|shift| end % (1 << shift) == 0).find_map(|shift| by_size[shift].pop());
        if let Some(index) = fitting {
            offsets[index] = end;
            end += requests[index].size;
        }
    }
    (offsets, end)
}

/// As [`place`], but with the references first and adjacent, as a mirror needs them. Also returns their number.
pub(super) fn place_statics(start: u32, requests: &[Request]) -> (Vec<u32>, u32, u32) {
    let primitives: Vec<_> = requests.iter().copied().filter(|request| !request.is_reference).collect();
    let references = (requests.len() - primitives.len()) as u32;
    let (primitive_offsets, end) = place(start + references * REFERENCE_SIZE as u32, &primitives);
    let (mut primitive_offsets, mut reference_offsets) =
        (primitive_offsets.into_iter(), (start..).step_by(REFERENCE_SIZE));
    let next =
        |request: &Request| if request.is_reference { reference_offsets.next() } else { primitive_offsets.next() };
    (requests.iter().filter_map(next).collect(), end, references)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn fields_are_aligned_disjoint_and_dense(start in 8u32..64, shifts in prop::collection::vec(0u32..4, 0..40)) {
            let requests: Vec<_> = shifts.iter().map(|shift| Request { size: 1 << shift, is_reference: false }).collect();
            let (offsets, end) = place(start, &requests);
            let mut extents: Vec<_> = offsets.iter().zip(&requests).map(|(&at, request)| (at, request.size)).collect();
            extents.sort();
            let mut next = start;
            for (offset, size) in extents {
                prop_assert!(offset >= next && offset % size == 0);
                next = offset + size;
            }
            prop_assert_eq!(next, end);
            prop_assert!(end - start < requests.iter().map(|request| request.size).sum::<u32>() + 16);
        }
    }
}
