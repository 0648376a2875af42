// collect every: 2000
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.*;

/** Counted loops that can run on vectors, with lengths, offsets and arrays that overlap in every way. */
public class Loops {
    static final Random RANDOM = new Random(3);
    static final double[] EDGES = {0, -0.0, Double.NaN, Double.NEGATIVE_INFINITY, 1e30, 0x1p31, -0x1p63};

    static void shifted(int[] to, int[] from, int start, int other, int length) {
        for (int index = 0; index < length; index++) to[start + index] = from[other + index] * 3 + (to[start + index] >> other);
    }

    static void narrow(byte[] to, byte[] from, int distance, int length) {
        for (int index = 0; index < length; index++) to[index + distance] = (byte) (from[index] * from[index + 1] ^ index);
    }

    static void mixed(char[] chars, byte[] bytes, short[] shorts, int length) {
        for (int index = 0; index < length; index++) {
            chars[index] = (char) (bytes[index] & 0xFF);
            shorts[index] = (short) (chars[index] + shorts[index] >>> 3);
            bytes[index] = (byte) ((char) (shorts[index] * 77) >> 9);
        }
    }

    static long sums(int[] ints, byte[] bytes, long[] longs, int length) {
        long wide = 5, bits = 0;
        int least = 99, most = -7, product = 1, signs = 0;
        for (int index = 0; index < length; index++) {
            wide += ints[index];
            least = Math.min(least, ints[index]);
            most = Math.max(bytes[index], most);
            product *= ints[index] | 1;
            bits ^= longs[index] >> 7;
            signs += Long.bitCount(longs[index]) + Math.abs(ints[index]);
        }
        return wide + least * 3L + most * 5L + product + bits + signs;
    }

    /** Each round needs the one before, though it looks like a sum. */
    static int running(int[] ints, int length) {
        int sum = 0, last = 0;
        for (int index = 0; index < length; index++) ints[index] = sum += ints[index];
        for (int index = 0; index < length; index++) last = Math.max(last, last + ints[index] % 7);
        for (int index = 1; index < length; index++) ints[index] ^= ints[index - 1];
        return sum + last;
    }

    static void reals(float[] floats, double[] doubles, int[] ints, long[] longs, float factor, int length) {
        for (int index = 0; index < length; index++) ints[index] += (int) floats[index] + (int) doubles[index];
        for (int index = 0; index < length; index++) longs[index] -= (long) doubles[index];
        for (int index = 0; index < length; index++) floats[index] = Math.fma(-floats[index], factor, index) / 3;
        for (int index = 0; index < length; index++) doubles[index] = Math.sqrt(Math.abs(doubles[index])) + floats[index] + ints[index];
    }

    static long buffers(ByteBuffer to, ByteBuffer from, int distance, int length) {
        long sum = 0;
        for (int index = 0; index < length; index++) to.put(index + distance, (byte) (from.get(index) + 1));
        for (int index = 0; index < length; index += 4) sum += from.getInt(index);
        return sum;
    }

    static long counts(long first, long limit, int[] ints) {
        long index = first, sum = 0;
        while (index < limit) index++;
        for (long other = first; other < limit; other += 2) sum += other;
        for (int other = 3; other < ints.length - 2; other += 4) sum += ints[other + (int) (limit & 3)];
        return index ^ sum;
    }

    /** Rounds that follow each other may share one locking, but an exception still leaves the lock. */
    static boolean lockEach(int[] counts, int length) {
        try {
            for (int index = 0; index < length; index++) {
                synchronized (counts) {
                    counts[index] += index;
                }
            }
        } catch (ArrayIndexOutOfBoundsException beyond) {
            counts[0]++;
        }
        return Thread.holdsLock(counts);
    }

    /** Both inner loops need the same vector, which so has to outlive the allocations and polls between them. */
    static int sharing(byte[] bytes, int term, int rounds) {
        int sum = 0;
        for (int index = 0; index < bytes.length; index++) bytes[index] += term;
        for (int round = 0; round < rounds; round++) {
            sum += bytes.clone()[round];
            for (int index = 0; index < bytes.length; index++) bytes[index] += term;
        }
        return sum;
    }

    static int weigh(int... numbers) {
        int sum = 0;
        for (int index = 0; index < numbers.length; index++) {
            if (numbers[index] % 16 == 0) break;
            if (numbers[index] % 5 == 0) continue;
            try {
                sum = 31 * sum + 1000 / (numbers[index] % 29);
            } catch (ArithmeticException zero) {
                index++;
            }
        }
        return sum;
    }

    /** Constants give the rounds, but the counters also stall, skip and leave early. */
    static int few(int[] ints, int round) {
        int sum = weigh(round, ints[0], 7, ints[1]) + weigh();
        for (int index = 1, stalls = round % 4; index <= 6; index++) {
            if (index == 3 && stalls-- > 0) index -= 2;
            sum += ints[index] * index;
        }
        return sum;
    }

    public static void main(String[] args) {
        long[] hashes = new long[8];
        for (int round = 0; round < 1500; round++) {
            int size = 500, length = round % 50 == 49 ? round % 7 : 250 + RANDOM.nextInt(130), near = RANDOM.nextInt(70);
            boolean isSame = round % 2 == 0;
            int[] ints = RANDOM.ints(size).toArray();
            long[] longs = RANDOM.longs(size).toArray();
            byte[] bytes = new byte[size];
            char[] chars = new char[size];
            short[] shorts = new short[size];
            float[] floats = new float[size];
            double[] doubles = new double[size];
            for (int index = 0; index < size; index++) {
                bytes[index] = (byte) (shorts[index] = (short) ints[index]);
                floats[index] = (float) (doubles[index] = ints[index] % 5 == 0 ? EDGES[index % EDGES.length] : longs[index] / 1e14);
            }
            shifted(ints, isSame ? ints : ints.clone(), near, 35, length);
            hashes[0] = 31 * hashes[0] + Arrays.hashCode(ints);
            narrow(bytes, isSame ? bytes : bytes.clone(), near, length);
            mixed(chars, bytes, shorts, length);
            hashes[1] = 31 * hashes[1] + Arrays.deepHashCode(new Object[] {chars, bytes, shorts});
            hashes[2] = 31 * hashes[2] + sums(ints, bytes, longs, length);
            if (lockEach(ints, round > 1400 ? size + round % 5 : length)) hashes[3]++;
            hashes[3] = 31 * hashes[3] + few(ints, round) + running(ints, length) + Arrays.hashCode(ints);
            reals(floats, doubles, ints, longs, round, length);
            hashes[4] = 31 * hashes[4] + Arrays.deepHashCode(new Object[] {floats, doubles, ints, longs});
            ByteBuffer buffer = ByteBuffer.wrap(bytes).order(ByteOrder.nativeOrder());
            hashes[5] = 31 * hashes[5] + buffers(isSame ? buffer : ByteBuffer.allocate(size), buffer, near, length) + buffer.hashCode();
            hashes[7] = 31 * hashes[7] + sharing(bytes, round, 12) + Arrays.hashCode(bytes);
            long first = round % 100 == 99 ? Long.MAX_VALUE - 401 : round - 200;
            try {
                hashes[6] = 31 * hashes[6] + counts(first, round % 30 == 0 ? first - 1 : first + length, Arrays.copyOf(ints, length));
            } catch (ArrayIndexOutOfBoundsException beyond) {
                hashes[6] = ~hashes[6];
            }
        }
        Arrays.stream(hashes).forEach(System.out::println);
    }
}
