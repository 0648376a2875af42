// releases: 25
// options: --enable-native-access=ALL-UNNAMED --add-modules=jdk.incubator.vector
// collect every: 3000
import static java.lang.foreign.ValueLayout.*;

import java.lang.foreign.*;
import java.lang.invoke.*;
import java.util.*;
import jdk.incubator.vector.*;

/** Downcalls, upcalls and vectors, with the C library as the other side. */
public class Foreign {
    static final Linker LINKER = Linker.nativeLinker();
    static final StructLayout MIXED = MemoryLayout.structLayout(JAVA_DOUBLE, JAVA_LONG);

    static MethodHandle function(String name, FunctionDescriptor type, Linker.Option... options) {
        return LINKER.downcallHandle(LINKER.defaultLookup().findOrThrow(name), type, options);
    }

    static MemorySegment stub(String name, FunctionDescriptor type, Arena arena) throws Exception {
        return LINKER.upcallStub(MethodHandles.lookup().findStatic(Foreign.class, name, type.toMethodType()), type, arena);
    }

    static int compare(MemorySegment left, MemorySegment right) {
        return left.get(JAVA_INT, 0) - right.get(JAVA_INT, 0);
    }

    static MemorySegment onThread(MemorySegment argument) {
        System.out.println("attached as a daemon: " + Thread.currentThread().isDaemon());
        return argument;
    }

    static MemorySegment many(byte a, short b, char c, boolean d, int e, long f, int g, float h, MemorySegment pair) {
        System.out.println(List.of(a, b, c, d, e, f, g, h, pair.get(JAVA_DOUBLE, 0), pair.get(JAVA_LONG, 8)));
        pair.set(JAVA_LONG, 8, -9);
        return pair;
    }

    public static void main(String[] arguments) throws Throwable {
        try (Arena arena = Arena.ofShared()) {
            MemorySegment text = arena.allocate(200);
            List<MemoryLayout> layouts = new ArrayList<>(List.of(ADDRESS, ADDRESS));
            List<Object> values = new ArrayList<>(List.of(text, arena.allocateFrom("%d %.1f ".repeat(10))));
            for (int index = 0; index < 10; index++) {
                layouts.addAll(List.of(JAVA_INT, JAVA_DOUBLE));
                values.addAll(List.of(-index, index + 0.5));
            }
            function("sprintf", FunctionDescriptor.of(JAVA_INT, layouts.toArray(MemoryLayout[]::new)), Linker.Option.firstVariadicArg(2))
                .invokeWithArguments(values);
            System.out.println(text.getString(0));
            System.out.println((float) function("ldexpf", FunctionDescriptor.of(JAVA_FLOAT, JAVA_FLOAT, JAVA_INT)).invokeExact(1.5f, 3));

            MemorySegment state = arena.allocate(Linker.Option.captureStateLayout());
            Object status = function("close", FunctionDescriptor.of(JAVA_INT, JAVA_INT), Linker.Option.captureCallState("errno")).invoke(state, -1);
            System.out.println(status + " with errno " + state.get(JAVA_INT, 0));

            byte[] bytes = new byte[6];
            function("memset", FunctionDescriptor.ofVoid(ADDRESS, JAVA_INT, JAVA_LONG), Linker.Option.critical(true))
                .invoke(MemorySegment.ofArray(bytes).asSlice(2), 7, 3L);
            System.out.println(Arrays.toString(bytes));

            AddressLayout element = ADDRESS.withTargetLayout(JAVA_INT);
            MemorySegment numbers = arena.allocateFrom(JAVA_INT, 5, 1, 4, 2, 3);
            function("qsort", FunctionDescriptor.ofVoid(ADDRESS, JAVA_LONG, JAVA_LONG, ADDRESS))
                .invoke(numbers, 5L, 4L, stub("compare", FunctionDescriptor.of(JAVA_INT, element, element), arena));
            System.out.println(Arrays.toString(numbers.toArray(JAVA_INT)));

            FunctionDescriptor wide = FunctionDescriptor.of(
                MIXED, JAVA_BYTE, JAVA_SHORT, JAVA_CHAR, JAVA_BOOLEAN, JAVA_INT, JAVA_LONG, JAVA_INT, JAVA_FLOAT, MIXED);
            MemorySegment pair = arena.allocate(MIXED);
            pair.set(JAVA_DOUBLE, 0, 2.5);
            pair = (MemorySegment) LINKER.downcallHandle(stub("many", wide, arena), wide)
                .invoke(arena, (byte) -1, (short) -2, 'c', true, -5, 1L << 40, 7, 8.5f, pair);
            System.out.println(pair.get(JAVA_DOUBLE, 0) + " " + pair.get(JAVA_LONG, 8));

            int threads = Thread.getAllStackTraces().size();
            MemorySegment id = arena.allocate(JAVA_LONG);
            function("pthread_create", FunctionDescriptor.ofVoid(ADDRESS, ADDRESS, ADDRESS, ADDRESS))
                .invoke(id, MemorySegment.NULL, stub("onThread", FunctionDescriptor.of(ADDRESS, ADDRESS), arena), MemorySegment.NULL);
            function("pthread_join", FunctionDescriptor.ofVoid(JAVA_LONG, ADDRESS)).invoke(id.get(JAVA_LONG, 0), MemorySegment.NULL);
            System.out.println("detached: " + (threads == Thread.getAllStackTraces().size()));
        }
        FloatVector vector = FloatVector.fromArray(FloatVector.SPECIES_128, new float[] {1, 4, 9, 16}, 0);
        System.out.println(vector.sqrt().mul(vector).reduceLanes(VectorOperators.ADD) + " " + vector.sub(vector).lanewise(VectorOperators.COS));
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment[] segments = {arena.allocate(700, 8), MemorySegment.ofArray(new long[90]).asSlice(8, 700)};
            long hash = 0;
            for (int round = 0; round < 4000; round++) {
                if (round % 500 == 0) Thread.ofPlatform().start(System::gc);
                hash = 31 * hash + addVectors(segments[round / 1000 % 2], round) + addElements(segments[round / 1500 % 2], round);
            }
            System.out.println(hash);
        }
        long hash = 0;
        for (int round = 0; round < 4000; round++) hash = 31 * hash + select(round) + Math.round(wave(round % 50));
        System.out.println(hash);
    }

    static long select(int round) {
        ShortVector shorts = ShortVector.broadcast(ShortVector.SPECIES_256, round).addIndex(3);
        LongVector longs = LongVector.broadcast(LongVector.SPECIES_256, round).addIndex(5);
        VectorMask<Short> some = shorts.and((short) 5).eq((short) 1);
        VectorMask<Long> odd = longs.and(1).eq(1);
        return shorts.compress(some).expand(some.not()).toString().hashCode() + longs.compress(odd).expand(odd.not()).toString().hashCode()
                + longs.neg().reduceLanes(VectorOperators.UMAX);
    }

    /** The last places may differ. */
    static double wave(int round) {
        DoubleVector angles = DoubleVector.broadcast(DoubleVector.SPECIES_256, round).addIndex(1);
        return 100 * angles.lanewise(VectorOperators.SIN).lanewise(VectorOperators.ATAN2, angles).add(angles).reduceLanes(VectorOperators.ADD);
    }

    static long addVectors(MemorySegment segment, int round) {
        VectorSpecies<Integer> species = IntVector.SPECIES_256;
        IntVector sum = IntVector.broadcast(species, round);
        for (long offset = 4; offset < segment.byteSize(); offset += species.vectorByteSize()) {
            VectorMask<Integer> inside = species.indexInRange(offset / 4, segment.byteSize() / 4);
            sum = sum.add(IntVector.fromMemorySegment(species, segment, offset, java.nio.ByteOrder.BIG_ENDIAN, inside));
            sum.intoMemorySegment(segment, offset, java.nio.ByteOrder.nativeOrder(), inside);
        }
        return sum.reduceLanesToLong(VectorOperators.XOR);
    }

    /** Late rounds start before the segment, end behind it, or are misaligned. */
    static long addElements(MemorySegment segment, int round) {
        long sum = 0;
        try {
            for (int index = round == 3100 ? -1 : 0; index < (round == 3200 ? 176 : 175); index++) {
                segment.setAtIndex(JAVA_INT, index, index ^ round);
            }
            for (long index = 0; index < (round == 3300 ? 176 : 175); index++) sum += segment.getAtIndex(JAVA_INT, index);
            for (long offset = round == 3400 ? 2 : 0; offset < (round == 3500 ? 700 : 696); offset += 8) sum ^= segment.get(JAVA_LONG, offset);
            for (long offset = 699; offset >= (round == 3600 ? -1 : 0); offset--) sum += segment.get(JAVA_BYTE, offset);
        } catch (IndexOutOfBoundsException | IllegalArgumentException refused) {
            sum += refused.getClass().getName().length();
        }
        return sum;
    }
}
