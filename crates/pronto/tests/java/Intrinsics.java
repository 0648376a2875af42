// collect every: 2000
import java.math.BigInteger;
import java.security.MessageDigest;
import java.util.*;

/** Exercises the methods that the VM has its own code for, at sizes around their edges. */
public class Intrinsics {
    static final Random RANDOM = new Random(5);

    static void digests() throws Exception {
        for (String name : List.of("SHA-1", "SHA-224", "SHA-256", "SHA-384", "SHA-512")) {
            MessageDigest digest = MessageDigest.getInstance(name);
            for (int length = 0; length < 400; length += 21) {
                byte[] bytes = new byte[length + 3];
                RANDOM.nextBytes(bytes);
                digest.update(bytes, 3, length);
            }
            System.out.println(name + " " + HexFormat.of().formatHex(digest.digest()));
        }
    }

    static void bigIntegers() {
        for (int bits = 31; bits < 3000; bits += bits / 2) {
            BigInteger ones = BigInteger.ONE.shiftLeft(bits).subtract(BigInteger.ONE);
            BigInteger any = new BigInteger(bits + 40, RANDOM), odd = new BigInteger(bits, RANDOM).setBit(0);
            List<BigInteger> results = List.of(any.multiply(odd), ones.multiply(any), any.pow(2), ones.pow(2), any.modPow(odd, ones), ones.modPow(any, odd));
            System.out.println(bits + " " + results.hashCode());
        }
    }

    static void copy(byte[] bytes, Object[] objects, int from, int to, int count) {
        System.arraycopy(bytes, from, bytes, to, count);
        System.arraycopy(objects, from, objects, to, count);
    }

    static void copies() {
        byte[] bytes = new byte[6000];
        Object[] objects = new Object[bytes.length];
        long hash = 0;
        for (int round = 0; round < 20_000; round++) {
            int count = RANDOM.nextInt(round % 16 == 0 ? 3000 : 70), reach = round % 3 == 0 ? 3000 : 40;
            int from = RANDOM.nextInt(reach), to = RANDOM.nextInt(reach), changed = from + count / 2;
            objects[changed] = 1000 + round;
            bytes[changed] = (byte) round;
            copy(bytes, objects, from, to, count);
            if (round % 100 == 0) hash = 31 * hash + Arrays.hashCode(bytes) + Arrays.hashCode(objects);
        }
        System.out.println("copies " + hash);
    }

    static int copyTexts(Object[] from, String[] to, int count) {
        try {
            System.arraycopy(from, 1, Arrays.copyOf(to, 8), 0, count);
            return Arrays.hashCode(Arrays.copyOf(from, count + 1, String[].class)) + Arrays.hashCode(to.clone());
        } catch (ArrayStoreException | IndexOutOfBoundsException refused) {
            return refused.getClass().getName().length();
        }
    }

    /** The elements are tested, and late rounds have one that does not fit. */
    static void fittingCopies() {
        long hash = 0;
        for (int round = 0; round < 20_000; round++) {
            Object[] from = {"a", null, "b" + round, round > 15_000 && round % 9 == 0 ? round : "c", "d", "e", "f", "g", "h"};
            hash = 31 * hash + copyTexts(from, new String[] {"x", "y", "z", "w", "v"}, round % (round > 18_000 ? 10 : 8));
        }
        System.out.println("fitting " + hash);
    }

    static long divide(long number) {
        return number / 3 ^ number / 5 * 3 ^ number % 7 * 5 ^ number / 10 * 9 ^ number / 15 ^ number % 1000 ^ number / 4
                ^ number / 1_000_000_007 ^ number / Long.MAX_VALUE ^ number % ((1L << 62) + 1);
    }

    static void remainders() {
        long hash = 0;
        for (int round = 0; round < 20_000; round++) {
            hash = 31 * hash + divide(RANDOM.nextLong()) + divide(Long.MIN_VALUE + round % 99) - divide(Long.MAX_VALUE - round % 99);
        }
        System.out.println("quotients " + hash);
        double[] edges = {0, -0.0, 7, -7, 3, -21, 0.5, 0x1p53, -0x1p63, 1e300, Double.NaN, Double.POSITIVE_INFINITY};
        for (double dividend : edges) System.out.println(Arrays.stream(edges).mapToObj(divisor -> dividend % divisor).toList());
    }

    public static void main(String[] arguments) throws Exception {
        digests();
        bigIntegers();
        copies();
        fittingCopies();
        remainders();
    }
}
