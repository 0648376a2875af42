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

    public static void main(String[] arguments) throws Exception {
        digests();
        bigIntegers();
        copies();
    }
}
