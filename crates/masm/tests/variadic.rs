//! Calls generated variadic functions the way C does.

use pronto_masm::{VaList, variadic_function};
use std::mem::transmute;

/// Reads `count` pairs of a word and a double, and weighs each by its position.
extern "C" fn weigh<const SCALE: u8>(count: u32, list: &mut VaList) -> f64 {
    // SAFETY: The test passes that many pairs.
    let mut pair = || unsafe { list.next_word() as f64 + list.next_double() };
    (1..=count).map(|position| f64::from(position) * pair()).sum::<f64>() * f64::from(SCALE)
}

extern "C" fn digits(a: u64, b: u64, c: u64, d: u64, list: &mut VaList) -> u64 {
    // SAFETY: The test passes three more words.
    let rest = [(); 3].map(|()| unsafe { list.next_word() });
    [a, b, c, d].into_iter().chain(rest).fold(0, |number, digit| 10 * number + digit)
}

variadic_function!(fn variadic_weigh, 1, weigh::<2>);
variadic_function!(#[unsafe(no_mangle)] pub fn variadic_digits, 4, digits);

#[test]
fn arguments_come_from_registers_and_then_from_the_stack() {
    // SAFETY: These are the functions' variadic types, and the arguments are those that their targets read.
    unsafe {
        let weigh = transmute::<unsafe extern "C" fn(), unsafe extern "C" fn(u32, ...) -> f64>(variadic_weigh);
        let total = weigh(
            10, 1u64, 0.5, 2u64, 0.5, 3u64, 0.5, 4u64, 0.5, 5u64, 0.5, 6u64, 0.5, 7u64, 0.5, 8u64, 0.5, 9u64, 0.5,
            10u64, 0.5,
        );
        assert_eq!(total, 2.0 * (385.0 + 27.5));
        let digits =
            transmute::<unsafe extern "C" fn(), unsafe extern "C" fn(u64, u64, u64, u64, ...) -> u64>(variadic_digits);
        assert_eq!(digits(1, 2, 3, 4, 5u64, 6u64, 7u64), 1_234_567);
    }
}
