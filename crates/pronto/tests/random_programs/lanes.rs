//! The templates of loops that can run on vectors. Their counter is always `at`, because they hold no other loop.

/// `o` is a loop and `a` a statement in it. `v`, `w` and `r` are its `int`s, `long`s and reals.
pub fn templates(sort: char, is_leaf: bool) -> &'static [&'static str] {
    match (sort, is_leaf) {
        ('o', _) => &[
            "for (int at = 0; at < 64 + (i1 & 3); at++) $a",
            "for (int at = 0; at < reals.length; at++) $a",
            "for (int at = i0 & 7; at < reals.length; at++) { $a $a }",
            "for (int at = 0; at < bytes.length; at++) bytes[at] += i0;",
            "for (int at = i1 & 3; at < bytes.length; at++) bytes[at] ^= chars[at] + i0;",
            "for (int at = 0; at < wide.length; at++) wide[at] += i0;",
            "for (int at = 0; at < (round > 200 ? 75 : 60); at++) $a",
        ],
        ('a', _) => &[
            "wide[at] += $v;",
            "wide[at + 1] = $v;",
            "other[at + (i1 & 15)] ^= $v;",
            "bytes[at] += $v;",
            "chars[at] -= $v;",
            "shorts[at] = (short) $v;",
            "longs[at] += $w;",
            "reals[at] = $r;",
            "floats[at] = (float) $r;",
            "i3 += $v;",
            "i2 ^= $v;",
            "i2 = Math.max(i2, $v);",
            "l1 += $w;",
        ],
        ('v', true) => {
            &["wide[at]", "other[at]", "other[at + 3]", "bytes[at]", "chars[at]", "shorts[at]", "at", "i0", "i1", "255"]
        }
        ('v', _) => &[
            "($v + $v)",
            "($v - $v)",
            "($v * $v)",
            "($v & $v)",
            "($v | $v)",
            "($v ^ $v)",
            "($v << 3)",
            "($v >> i0)",
            "($v >>> 5)",
            "(-$v)",
            "(byte) $v",
            "(char) $v",
            "(short) $v",
            "(int) $w",
            "(int) $r",
            "Math.min($v, $v)",
            "Math.abs($v)",
            "Integer.bitCount($v)",
            "($v < $v ? $v : $v)",
        ],
        ('w', true) => &["longs[at]", "l0", "(long) wide[at]", "(long) chars[at]"],
        ('w', _) => {
            &["($w + $w)", "($w * $w)", "($w ^ $w)", "($w >> 7)", "($w >>> i0)", "Math.max($w, $w)", "(long) $v"]
        }
        ('r', true) => &["reals[at]", "floats[at]", "d0", "f0", "0.5f", "(float) wide[at]", "(double) bytes[at]"],
        _ => &[
            "($r + $r)",
            "($r * $r)",
            "($r / $r)",
            "(-$r)",
            "Math.sqrt($r)",
            "Math.abs($r)",
            "(float) $r",
            "(double) $w",
        ],
    }
}
