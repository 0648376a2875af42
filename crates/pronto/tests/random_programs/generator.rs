//! Writes a Java program of random methods. Their inputs grow stranger as they run, so guesses fail.

pub const METHODS: usize = 100;
const ROUNDS: usize = 240;

/// In a template, `$` and a letter stand for a random piece of one of these sorts.
fn templates(sort: char, is_leaf: bool) -> &'static [&'static str] {
    match (sort, is_leaf) {
        ('o' | 'a' | 'v' | 'w' | 'r', _) => crate::lanes::templates(sort, is_leaf),
        ('i', true) => &[
            "i0",
            "i1",
            "i2",
            "i3",
            "si",
            "0",
            "1",
            "(-1)",
            "3",
            "8",
            "33",
            "255",
            "1000003",
            "Integer.MIN_VALUE",
            "a0.length",
        ],
        ('l', true) => {
            &["l0", "l1", "sl", "0L", "1L", "(-1L)", "10L", "4096L", "0x123456789abL", "Long.MIN_VALUE", "(long) i0"]
        }
        ('d', true) => &["d0", "d1", "0.0", "(-0.0)", "0.1", "3.0", "1e18", "Double.NaN", "(double) f0"],
        ('f', true) => &["f0", "f1", "0f", "2.5f", "1e10f"],
        ('b', true) => &["b0", "b1", "b1", "b2", "b2", "shared"],
        ('c', true) => &["i0 < i1", "round > 200", "(i0 & 1) == 0", "round % 50 == 49", "i2 != 0"],
        ('i', _) => &[
            "($i + $i)",
            "($i - $i)",
            "($i * $i)",
            "($i & $i)",
            "($i | $i)",
            "($i ^ $i)",
            "($i << $i)",
            "($i >> $i)",
            "($i >>> $i)",
            "($i / ($i | 1))",
            "($i % ($i | 1))",
            "($i / 7)",
            "($i % 16)",
            "($i / (i0 - 77))",
            "(-$i)",
            "(~$i)",
            "(int) $l",
            "(int) $d",
            "(int) $f",
            "(int) (byte) $i",
            "(int) (char) $i",
            "(int) (short) $i",
            "($c ? $i : $i)",
            "($c ? 1 : 0)",
            "a0[$i & 15]",
            "a1[$i & 3]",
            "a0[(i0 >> 4) + 1]",
            "(int) y0[$i & 7]",
            "$b.i",
            "(int) $b.b",
            "$b.v",
            "$b.mix($i)",
            "risky($i)",
            "Math.min($i, $i)",
            "Math.max($i, $i)",
            "Math.abs($i)",
            "Integer.bitCount($i)",
            "Long.numberOfLeadingZeros($l)",
            "Integer.numberOfTrailingZeros($i)",
            "Integer.rotateLeft($i, $i)",
            "Integer.reverseBytes($i)",
            "Long.compare($l, $l)",
            "Double.compare($d, $d)",
            "Integer.valueOf($i).hashCode()",
            "(int) \"random\".charAt($i & 3)",
            "(i2 += $i)",
            "(i3++)",
            "((Box) (Object) $b).i",
            "(round > 220 ? ((Wide) $b).i : $i)",
            "Math.floorMod($i, 9)",
        ],
        ('l', _) => &[
            "($l + $l)",
            "($l - $l)",
            "($l * $l)",
            "($l & $l)",
            "($l | $l)",
            "($l ^ $l)",
            "($l << $i)",
            "($l >> $i)",
            "($l >>> $i)",
            "($l / ($l | 1))",
            "($l % ($l | 1))",
            "($l / 10)",
            "($l % 1000)",
            "(-$l)",
            "(long) $i",
            "(long) $d",
            "(long) $f",
            "($c ? $l : $l)",
            "$b.l",
            "$b.locked($l | 1)",
            "$b.locked($l)",
            "Math.max($l, $l)",
            "Math.multiplyHigh($l, $l)",
            "Long.rotateRight($l, $i)",
            "Long.reverseBytes($l)",
            "bits($d)",
        ],
        ('d', _) => &[
            "($d + $d)",
            "($d - $d)",
            "($d * $d)",
            "($d / $d)",
            "($d % $d)",
            "(-$d)",
            "(double) $i",
            "(double) $l",
            "(double) $f",
            "($c ? $d : $d)",
            "$b.d",
            "Math.sqrt($d)",
            "Math.abs($d)",
            "Math.floor($d)",
            "Math.rint($d)",
            "Math.min($d, $d)",
        ],
        ('f', _) => &[
            "($f + $f)",
            "($f - $f)",
            "($f * $f)",
            "($f / $f)",
            "(-$f)",
            "(float) $i",
            "(float) $l",
            "(float) $d",
            "Math.abs($f)",
        ],
        ('b', _) => &[
            "new Box($i)",
            "make($i)",
            "($c ? $b : $b)",
            "b1",
            "b2",
            "b0",
            "java.util.Objects.requireNonNullElse($b.next, b2)",
        ],
        ('c', _) => &[
            "$i < $i",
            "$i >= $i",
            "$i == $i",
            "$l > $l",
            "$l != $l",
            "$l <= $l",
            "$d < $d",
            "$d >= $d",
            "$d == $d",
            "$f > $f",
            "$f != $f",
            "$b == $b",
            "$b.next == null",
            "$b instanceof Wide",
            "$b instanceof Comparable",
            "$b.getClass() == Box.class",
            "($c && $c)",
            "($c || $c)",
            "!($c)",
            "($i & $i) != 0",
        ],
        ('s', true) => &[
            "i0 = $i;",
            "i1 ^= $i;",
            "i2 = $i;",
            "i3 += $i;",
            "l0 = $l;",
            "l1 += $l;",
            "d0 = $d;",
            "d1 += $d;",
            "f1 = $f;",
            "si += $i;",
            "sl ^= $l;",
            "a0[$i & 15] = $i;",
            "a1[1] = $i;",
            "a1[2] += $i;",
            "y0[$i & 7] = (byte) $i;",
            "$b.i = $i;",
            "b1.i += $i;",
            "b2.l = $l;",
            "$b.d = $d;",
            "$b.b = (byte) $i;",
            "$b.v = $i;",
            "b1 = $b;",
            "b2.next = $b;",
            "note($l);",
            "{ $o }",
            "if (round % 64 == 63) shared = $b;",
            "{ int t = i0; i0 = i1; i1 = i2; i2 = t; }",
            "{ Object[] o = $c ? new Box[1] : new Wide[1]; o[0] = round > 200 ? $b : null; }",
            "if ($c && round > 100) return $l;",
        ],
        _ => &[
            "$s $s",
            "$s $s $s",
            "if ($c) { $s }",
            "if ($c) { $s } else { $s }",
            "for (int $n = 0; $k < a0.length; $k++) { a0[$k] += $i; $s }",
            "for (int $n = a0.length - 1; $k >= (i0 & 15); $k -= 2) { i3 += a0[$k]; $s }",
            "for (int $n = 1, $k_end = round > 180 ? 17 : 9; $k <= $k_end; $k++) { $s l1 += a0[$k - 1]; if ($c) break; }",
            "for (long $n = 0; $k < 3; $k++) { if ($c) continue; $s }",
            "{ int $n = $i & 3; do { $s } while ($k-- > 0); }",
            "switch ($i & 7) { case 0: $s case 1: $s break; case 2, 3, 4: $s break; case 6: $s break; default: $s }",
            "switch (i1) { case -128: $s break; case 7: $s case 65535: $s }",
            "try { $s } catch (RuntimeException $n) { note($k.getClass().getName().length()); $s }",
            "try { $s i2 = risky($i); } catch (IllegalStateException $n) { $s }",
            "try { $s } finally { i3 ^= $i; }",
            "synchronized ($b) { $s }",
            "for (int $n = 0; $k < (i0 & 7); $k++) { b0.l += $k * i1; si ^= $k + b0.i; i2 += shared.i; }",
            "{ var $n = java.nio.ByteBuffer.wrap(bytes); $k.putInt($i & 63, $i); i3 += bytes[9] + $k.getShort($i & 63); }",
            "for (int $n = i0 & 3; $k < wide.length - (i1 & 1); $k++) wide[$k] = (wide[$k] * i2 ^ other[$k] >> 3) + 7;",
            "for (int $n = 0; $k < wide.length; $k++) { other[$k] -= i0; i3 += wide[$k] << 2 | other[$k] >>> 9; }",
            "for (int $n = 0; $k < bytes.length; $k++) bytes[$k] += (byte) i0 ^ 5;",
            "{ for (int $n = 1; $k < reals.length; $k++) reals[$k] = reals[$k] * 0.5 + i0; d1 += reals[i0 & 63]; }",
            "{ System.arraycopy(wide, $i & 31, $c ? wide : other, $i & 15, $i & 63); i2 += wide.clone()[9]; }",
            "{ bytes[$i & 63]++; System.arraycopy(bytes, $i & 15, bytes, $i & 15, $i & 31); }",
            "{ Box[] $n = {$b, $b, null}; System.arraycopy($k, 0, kept, $i & 3, 3); b1 = kept[3] == null ? b1 : kept[3]; }",
            "if (Integer.toString($i & 1023).repeat(i0 & 7).equals(\"77\".repeat(i1 & 3))) { $s }",
            "{ Integer $n = $i; Long $k_wide = $l; $s l1 += $k + $k_wide; }",
            "{ Integer $n = $i & 255; Object[] $k_all = {$k, (long) i0}; $s if (round > 150) note($k_all[0] == (Object) (i1 & 127) ? 1 : $k); }",
            "{ Box $n = new Box($i); synchronized ($k) { $s $k.i += $i; synchronized ($k) { i3 += $k.i; } } }",
            "for (int $n = $i & 3; $k < wide.length + (round > 220 ? 4 : -(i1 & 3)); $k += 3) { b0.i += $k; b0.i ^= i2; i2 = 31 * i2 + wide[$k]; }",
            "{ int[][] $n = new int[2][$i & 3]; $k[1][0] = $i; i3 += $k[0][0] + $k[1][0] + Short.reverseBytes((short) i2); }",
            "{ Box $n = new Box($i); $k.next = new Box($i); $s $k.i += $i; $s i2 += $k.i + $k.next.i; }",
            "{ int $n = $i; java.util.function.IntUnaryOperator $k_op = x -> x * $k + si; $s i1 = $k_op.applyAsInt($i); }",
            "{ $o }",
            "{ $o $s $o }",
            "{ $o for (int $n = 0; $k < 3; $k++) { $s $o } }",
            "$m",
        ],
    }
}

struct Generator {
    state: u64,
    names: usize,
    /// The method being written, and whether it may still call another. Only some are callees, so runs stay short.
    method: usize,
    may_call: bool,
}

const CALLEE_INTERVAL: usize = 4;

impl Generator {
    /// SplitMix64.
    fn below(&mut self, bound: usize) -> usize {
        self.state = self.state.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.state ^ self.state >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        (mixed ^ mixed >> 31) as usize % bound
    }

    fn piece(&mut self, sort: char, depth: usize) -> String {
        let choices = templates(sort, depth == 0 || self.below(4) == 0);
        let template = choices[self.below(choices.len())];
        self.expand(template, depth.saturating_sub(1))
    }

    /// `$n` makes a name, `$k` repeats it, and `$m` calls an earlier method.
    fn expand(&mut self, template: &str, depth: usize) -> String {
        let mut parts = template.split('$');
        let (mut text, mut name) = (parts.next().unwrap_or_default().to_owned(), 0);
        let is_statement = template.contains([';', '{']);
        for part in parts {
            let piece = match part.chars().next().expect("a letter follows each sign") {
                'n' => {
                    self.names += 1;
                    name = self.names;
                    format!("v{name}")
                }
                'k' => format!("v{name}"),
                'm' if std::mem::take(&mut self.may_call) => {
                    let callee = self.below(self.method.div_ceil(CALLEE_INTERVAL)) * CALLEE_INTERVAL;
                    self.expand(&format!("l1 += m{callee}($i, $i, $l, $d, $f, $b, a0);"), 1)
                }
                's' | 'm' => self.piece('s', depth) + "\n",
                sort => self.piece(sort, if is_statement { 2 } else { depth }),
            };
            text += &(piece + &part[1..]);
        }
        text
    }

    fn method(&mut self, number: usize) -> String {
        let is_callee = number.is_multiple_of(CALLEE_INTERVAL);
        (self.method, self.may_call) = (number, !is_callee);
        let body = if is_callee { self.expand("$s $s", 1) } else { self.expand("$s $s $m $s", 3) };
        format!(
            "static long m{number}(int i0, int i1, long l0, double d0, float f0, Box b0, int[] a0) {{\n\
             int i2 = i0 ^ 5, i3 = 0; long l1 = i1; double d1 = 1; float f1 = 0;\n\
             Box b1 = new Box(i1), b2 = new Box(2); int[] a1 = new int[4]; byte[] y0 = new byte[8];\n\
             {body}\n\
             return i0 + 3 * i1 + 5 * i2 + 7 * i3 + l0 + 11 * l1 + bits(d0) + bits(d1) + bits(f1) + b1.i + b2.l + a1[1] + a1[2] + y0[3];\n\
             }}\n"
        )
    }
}

pub fn program(seed: u64) -> String {
    let mut generator = Generator { state: seed, names: 0, method: 0, may_call: false };
    let methods: String = (0..METHODS).map(|number| generator.method(number)).collect();
    let calls: String = (0..METHODS).map(|number| format!("drive({number}, PROGRAM::m{number});\n")).collect();
    include_str!("frame.java.txt")
        .replace("METHODS", &format!("{methods}public static void main(String[] arguments) {{\n{calls}}}"))
        .replace("PROGRAM", &format!("Random{seed}"))
        .replace("ROUNDS", &ROUNDS.to_string())
}
