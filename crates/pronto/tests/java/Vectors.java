// options: --add-modules=jdk.incubator.vector
// collect every: 20000
import static jdk.incubator.vector.VectorOperators.*;

import java.util.*;
import java.util.function.Consumer;
import jdk.incubator.vector.*;
import jdk.incubator.vector.Vector;

/** The Vector API's operations for each species, and loops that keep vectors in registers. */
@SuppressWarnings({"rawtypes", "unchecked"})
public class Vectors {
    public static VectorSpecies next;

    public static void main(String[] args) throws Exception {
        for (Class<?> type : List.of(byte.class, short.class, int.class, long.class, float.class, double.class)) {
            for (int bits = 64; bits <= 512; bits *= 2) {
                next = VectorSpecies.of(type, VectorShape.forBitSize(bits));
                Class<?> probe = new Copier().loadClass("Vectors$Probe");
                if (next.length() > 1) ((Consumer<String>) probe.getConstructor().newInstance()).accept(type + " " + bits);
            }
        }
        Loops.run();
    }

    /** Gives each species a copy of the probe, in which it is a constant. */
    static class Copier extends ClassLoader {
        protected Class<?> loadClass(String name, boolean resolves) throws ClassNotFoundException {
            if (!name.startsWith("Vectors$Probe")) return super.loadClass(name, resolves);
            try (var in = getResourceAsStream(name + ".class")) {
                byte[] bytes = in.readAllBytes();
                return defineClass(name, bytes, 0, bytes.length);
            } catch (java.io.IOException unreadable) {
                throw new AssertionError(unreadable);
            }
        }
    }

    public interface Case {
        Object of(Vector a, Vector b, VectorMask m);
    }

    public static class Probe implements Consumer<String> {
        static final VectorSpecies S = next;
        static final int N = S.length();
        static final Class<?> TYPE = S.elementType();
        static final boolean IS_REAL = TYPE == float.class || TYPE == double.class;
        static final Class<? extends Vector> VECTOR = S.vectorType();
        static final Class<? extends VectorMask> MASK = S.maskType();
        static final VectorShape OTHER = VectorShape.forBitSize(S.vectorBitSize() == 512 ? 128 : 2 * S.vectorBitSize());
        static final VectorSpecies BYTES = S.withLanes(byte.class), SHORTS = S.withLanes(short.class);
        static final VectorSpecies INTS = S.withLanes(int.class), LONGS = S.withLanes(long.class);
        static final VectorSpecies FLOATS = S.withLanes(float.class), DOUBLES = S.withLanes(double.class);
        static final VectorSpecies OTHER_INTS = INTS.withShape(OTHER), OTHER_OWN = S.withShape(OTHER);
        static final VectorSpecies SAME_COUNT = sameCount();
        static final Binary SADD = newer("SADD"), SUSUB = newer("SUSUB"), UMIN = newer("UMIN"), UMAX = newer("UMAX");
        static final Unary BITS = newer("BIT_COUNT");
        static final Comparison BELOW = newer("ULT") != null ? newer("ULT") : newer("UNSIGNED_LT");
        static final Conversion UNSIGNED = TYPE == byte.class ? ZERO_EXTEND_B2I : TYPE == short.class ? ZERO_EXTEND_S2L : ZERO_EXTEND_I2L;
        static final double[] EDGES = {0, -0.0, 1, -1, Double.NaN, Double.POSITIVE_INFINITY, -1e30, 0x1p31, 0x1p63, 127, -128, 40000.5};

        final Random random = new Random(1);
        final Vector[] vectors = new Vector[16];
        final VectorMask[] masks = new VectorMask[16];
        final StringBuilder line = new StringBuilder();

        static <T> T newer(String name) {
            try {
                return (T) VectorOperators.class.getField(name).get(null);
            } catch (ReflectiveOperationException missing) {
                return null;
            }
        }

        static VectorSpecies sameCount() {
            Class<?> type = S.elementSize() == 32 ? S.vectorBitSize() == 512 ? short.class : double.class : N > 16 ? short.class : int.class;
            return N > 32 ? S : VectorSpecies.of(type, VectorShape.forBitSize(N * (int) VectorSpecies.elementSize(type)));
        }

        static Vector v(Vector vector) {
            return VECTOR.cast(vector);
        }

        static VectorMask k(VectorMask mask) {
            return MASK.cast(mask);
        }

        /** Small whole numbers, whose sums and products do not depend on their order. */
        static Vector tame(Vector a, Vector b) {
            return IS_REAL ? S.broadcast(2).blend(-1, v(a).lt(v(b))) : v(a);
        }

        static int fold(Object result) {
            if (result instanceof VectorMask mask) return Arrays.hashCode(mask.toArray());
            if (result instanceof FloatVector || result instanceof DoubleVector) return Arrays.hashCode(((Vector) result).toDoubleArray());
            return result instanceof Vector vector ? Arrays.deepHashCode(new Object[] {vector.toArray()}) : result.hashCode();
        }

        void check(String name, Case test) {
            int hash = 0;
            for (int round = 0; round < 48; round++) {
                hash = 31 * hash + fold(test.of(vectors[round % 16], vectors[round / 3 % 16], masks[round % 13]));
            }
            System.out.println(line + " " + name + " " + hash);
        }

        public void accept(String name) {
            line.append(name);
            for (int index = 0; index < vectors.length; index++) {
                Object lanes = java.lang.reflect.Array.newInstance(TYPE, N);
                for (int lane = 0; lane < N; lane++) {
                    double real = random.nextBoolean() ? EDGES[random.nextInt(EDGES.length)] : random.nextGaussian() * 300;
                    long whole = random.nextBoolean() ? (long) real : random.nextLong();
                    if (lanes instanceof byte[] array) array[lane] = (byte) whole;
                    if (lanes instanceof short[] array) array[lane] = (short) whole;
                    if (lanes instanceof int[] array) array[lane] = (int) whole;
                    if (lanes instanceof long[] array) array[lane] = whole;
                    if (lanes instanceof float[] array) array[lane] = (float) real;
                    if (lanes instanceof double[] array) array[lane] = real;
                }
                vectors[index] = S.fromArray(lanes, 0);
                masks[index] = VectorMask.fromLong(S, index < 2 ? -index : random.nextLong());
            }
            arithmetic();
            if (!IS_REAL) integers();
            masks();
            conversions();
        }

        void arithmetic() {
            check("add", (a, b, m) -> v(a).add(v(b)).mul(v(b), k(m)).sub(v(a).neg()));
            check("min", (a, b, m) -> v(a).min(v(b)).abs());
            check("max", (a, b, m) -> v(a).max(v(b)));
            if (IS_REAL) check("fma", (a, b, m) -> v(a).lanewise(FMA, v(b), v(a).div(v(b))).lanewise(SQRT, k(m)));
            check("sum", (a, b, m) -> tame(a, b).reduceLanesToLong(ADD) ^ tame(a, b).reduceLanesToLong(MUL, k(m)) << 7);
            check("least", (a, b, m) -> v(a).reduceLanesToLong(MIN, k(m)) + 3 * v(a).reduceLanesToLong(MAX, k(m)));
            check("rearrange", (a, b, m) -> v(a).rearrange(S.iotaShuffle(3, 5, true), k(m)).add(v(a).slice(1, v(b))));
            check("lanes", (a, b, m) -> {
                int lane = k(m).trueCount() % N;
                Vector own = v(a);
                if (own instanceof ByteVector x) return x.withLane(lane, x.lane(N - 1));
                if (own instanceof ShortVector x) return x.withLane(1, x.lane(lane));
                if (own instanceof IntVector x) return x.withLane(lane, x.lane(0)).addIndex(2);
                if (own instanceof LongVector x) return x.withLane(0, x.lane(1));
                if (own instanceof FloatVector x) return x.withLane(lane, x.lane(1));
                return ((DoubleVector) own).withLane(N - 1, ((DoubleVector) own).lane(lane));
            });
            check("memory", (a, b, m) -> {
                Vector own = v(a);
                VectorMask some = k(m).and(S.indexInRange(3, N + 1));
                if (own instanceof ByteVector x) {
                    byte[] array = new byte[N + 1];
                    x.intoArray(array, 1);
                    x.intoArray(array, 3, some);
                    return ByteVector.fromArray(S, array, 0).add(ByteVector.fromArray(S, array, 3, some));
                } else if (own instanceof ShortVector x) {
                    char[] array = new char[N + 1];
                    x.intoCharArray(array, 1);
                    x.intoCharArray(array, 3, some);
                    return ShortVector.fromCharArray(S, array, 0).add(ShortVector.fromCharArray(S, array, 3, some));
                } else if (own instanceof DoubleVector x) {
                    double[] array = new double[N + 1];
                    x.intoArray(array, 1);
                    x.intoArray(array, 3, some);
                    return DoubleVector.fromArray(S, array, 0).add(DoubleVector.fromArray(S, array, 3, some));
                } else if (own instanceof IntVector x) {
                    int[] array = new int[N + 1];
                    x.intoArray(array, 1);
                    x.intoArray(array, 3, some);
                    return IntVector.fromArray(S, array, 3, some).add(array[N]);
                }
                return some;
            });
        }

        void integers() {
            check("bits", (a, b, m) -> v(a).lanewise(AND, v(b)).lanewise(XOR, v(a).lanewise(NOT)).lanewise(OR, v(b), k(m)));
            check("shifts", (a, b, m) -> v(a).lanewise(LSHL, 3).add(v(b).lanewise(ASHR, 5)).add(v(a).lanewise(LSHR, 7)));
            check("counts", (a, b, m) -> {
                int count = k(m).trueCount();
                return v(a).lanewise(ROL, count).add(v(b).lanewise(ASHR, count)).add(v(b).lanewise(ROR, 3));
            });
            check("spread", (a, b, m) -> v(a).lanewise(LSHL, v(b)).add(v(a).lanewise(ASHR, v(b))).add(v(b).lanewise(LSHR, v(a))));
            check("fold", (a, b, m) -> v(a).reduceLanesToLong(AND, k(m)) + v(a).reduceLanesToLong(XOR) + v(b).reduceLanesToLong(OR));
            check("below", (a, b, m) -> v(a).compare(BELOW, v(b)));
            if (BITS != null) check("count", (a, b, m) -> v(a).lanewise(BITS));
            if (SADD != null) check("saturate", (a, b, m) -> v(a).lanewise(SADD, v(b)).lanewise(SUSUB, v(b)));
            if (UMIN != null) check("unsigned", (a, b, m) -> v(a).lanewise(UMIN, v(b)).sub(v(a).lanewise(UMAX, v(b))));
            // JDK 17, which has no bit counts, throws here.
            if (TYPE != long.class && BITS != null) check("extend", (a, b, m) -> v(a).convert(UNSIGNED, 1));
        }

        void masks() {
            check("order", (a, b, m) -> v(a).compare(LE, v(b)).eq(v(a).compare(GT, 1, k(m))).or(v(b).test(IS_NEGATIVE).not()));
            check("equal", (a, b, m) -> v(a).blend(v(b), v(a).compare(NE, v(b)).and(v(a).compare(GE, v(b)).eq(k(m)))));
            check("tests", (a, b, m) -> {
                VectorMask own = k(m);
                return own.toLong() * 7 + own.firstTrue() * 1000 + own.lastTrue() * 100_000 + (own.anyTrue() ? 1 : 0)
                        + (own.allTrue() ? 2 : 0) + (own.laneIsSet(1) ? 4 : 0);
            });
            check("booleans", (a, b, m) -> {
                boolean[] array = new boolean[N + 1];
                k(m).intoArray(array, 1);
                return VectorMask.fromArray(S, array, 0).cast(SAME_COUNT);
            });
        }

        void conversions() {
            check("bytes", (a, b, m) -> v(a).castShape(BYTES, 0));
            check("shorts", (a, b, m) -> v(a).castShape(SHORTS, 0));
            check("ints", (a, b, m) -> v(a).castShape(INTS, 0).reinterpretShape(OTHER_INTS, 0));
            check("longs", (a, b, m) -> v(a).castShape(LONGS, 0));
            check("floats", (a, b, m) -> v(a).castShape(FLOATS, 0));
            check("doubles", (a, b, m) -> v(a).castShape(DOUBLES, 0));
            check("other", (a, b, m) -> v(a).castShape(OTHER_OWN, 0).castShape(OTHER_INTS, 0));
        }
    }

    static class Loops {
        static final VectorSpecies<Integer> INTS = IntVector.SPECIES_PREFERRED, EIGHT = IntVector.SPECIES_256;
        static final VectorSpecies<Float> FLOATS = FloatVector.SPECIES_PREFERRED;
        static final int[] NUMBERS = new Random(2).ints(1024, -50, 50).toArray();
        static Object kept;

        static float dot(float[] left, float[] right) {
            FloatVector even = FloatVector.zero(FLOATS), odd = even;
            for (int index = 0, step = FLOATS.length(); index < left.length; index += 2 * step) {
                even = FloatVector.fromArray(FLOATS, left, index).fma(FloatVector.fromArray(FLOATS, right, index), even);
                odd = odd.add(FloatVector.fromArray(FLOATS, left, index + step).mul(FloatVector.fromArray(FLOATS, right, index + step)));
            }
            return even.add(odd).reduceLanes(ADD);
        }

        static int dot(byte[] left, byte[] right) {
            IntVector sum = IntVector.zero(EIGHT);
            for (int index = 0; index < left.length; index += 8) {
                Vector<Integer> one = ByteVector.fromArray(ByteVector.SPECIES_64, left, index).convertShape(B2I, EIGHT, 0);
                sum = sum.add(one.mul(ByteVector.fromArray(ByteVector.SPECIES_64, right, index).convertShape(B2I, EIGHT, 0)));
            }
            return sum.reduceLanes(ADD);
        }

        /** The vectors swap, cross allocations and calls, and are alive where a rare branch or a bad index leaves the code. */
        static String wander(IntVector first, int rare, int end) {
            IntVector second = IntVector.broadcast(EIGHT, rare), sometimes = null;
            VectorMask<Integer> seen = EIGHT.maskAll(false);
            try {
                for (int index = 0; index < end; index += 8) {
                    IntVector loaded = IntVector.fromArray(EIGHT, NUMBERS, index), spare = first;
                    first = second;
                    second = NUMBERS[index] > 0 ? spare.add(loaded) : spare.lanewise(DIV, 3);
                    seen = seen.eq(loaded.lt(0));
                    if (index % 64 == 0) kept = new int[index];
                    if (index % 256 == 8) sometimes = loaded;
                    if (index == rare) kept = seen.toString() + second;
                }
            } catch (IndexOutOfBoundsException beyond) {
                first = first.neg();
            }
            return first + " " + second + " " + seen + " " + sometimes;
        }

        static int tail(int length) {
            int[] doubled = new int[length];
            for (int index = 0; index < length; index += INTS.length()) {
                VectorMask<Integer> inside = INTS.indexInRange(index, length);
                IntVector.fromArray(INTS, NUMBERS, index, inside).mul(2).intoArray(doubled, index, inside);
            }
            return Arrays.hashCode(doubled);
        }

        static void run() throws InterruptedException {
            float[] reals = new float[NUMBERS.length];
            byte[] bytes = new byte[NUMBERS.length];
            for (int index = 0; index < NUMBERS.length; index++) reals[index] = bytes[index] = (byte) NUMBERS[index];
            Thread collector = new Thread(() -> {
                for (int round = 0; round < 20; round++) System.gc();
            });
            long hash = 0;
            for (int round = 0; round < 600; round++) {
                if (round == 300) collector.start();
                hash = 31 * hash + (long) dot(reals, reals) + dot(bytes, bytes) + tail(round);
                String wandered = wander(IntVector.broadcast(EIGHT, round), round > 500 ? round : -1, round == 450 ? 2000 : 1024);
                hash += wandered.hashCode() + (round > 500 && round % 8 == 0 ? String.valueOf(kept instanceof String ? kept : "").hashCode() : 0);
            }
            collector.join();
            System.out.println(hash);
        }
    }
}
