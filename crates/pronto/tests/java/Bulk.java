// collect every: 200
import java.nio.ByteBuffer;
import java.security.*;
import java.security.spec.AlgorithmParameterSpec;
import java.util.*;
import java.util.zip.*;
import javax.crypto.*;
import javax.crypto.spec.*;

/** The ciphers, checksums, encodings and sorts for which the VM has code of its own, on pieces of every size. */
public class Bulk {
    static final Random RANDOM = new Random(7);

    public static void main(String[] arguments) throws Exception {
        // These lie so close to multiples of a right angle that reducing them takes over a hundred bits.
        for (double angle : new double[] {0x1.604759040fb6fp68, 0x1.81ae0dffa3b33p959}) {
            double tangent = StrictMath.tan(angle), sine = StrictMath.sin(angle);
            System.out.println(Math.abs(Math.tan(angle) - tangent) <= Math.ulp(tangent) && Math.abs(Math.sin(angle) - sine) <= Math.ulp(sine));
        }
        for (int keySize : new int[] {16, 24, 32}) {
            byte[] nearOverflow = new byte[16];
            Arrays.fill(nearOverflow, 3, 16, (byte) -1);
            nearOverflow[15] = -9;
            cipher("AES/CTR/NoPadding", "AES", keySize, new IvParameterSpec(nearOverflow));
            cipher("AES/CBC/PKCS5Padding", "AES", keySize, new IvParameterSpec(bytes(16)));
            cipher("AES/GCM/NoPadding", "AES", keySize, new GCMParameterSpec(128, bytes(keySize - 4)));
        }
        cipher("DESede/CBC/PKCS5Padding", "DESede", 24, new IvParameterSpec(bytes(8)));
        cipher("ChaCha20-Poly1305", "ChaCha20", 32, new IvParameterSpec(bytes(12)));
        for (int round = 0; round < 20; round++) cipher("ChaCha20-Poly1305", "ChaCha20", 32, new IvParameterSpec(bytes(12)));
        cipher("ChaCha20", "ChaCha20", 32, new ChaCha20ParameterSpec(bytes(12), -100));
        for (Checksum checksum : List.of(new CRC32(), new CRC32C(), new Adler32())) {
            byte[] data = bytes(9000);
            inPieces(data.length, (start, length) -> checksum.update(data, start, length));
            System.out.println(checksum.getValue());
        }
        for (String algorithm : List.of("MD5", "SHA-1", "SHA-224", "SHA-256", "SHA-384", "SHA-512/256", "SHA3-256")) {
            MessageDigest digest = MessageDigest.getInstance(algorithm);
            byte[] data = bytes(5000);
            inPieces(data.length, (start, length) -> digest.update(data, start, length));
            System.out.println(algorithm + " " + HexFormat.of().formatHex(digest.digest()));
        }
        base64();
        for (int length : new int[] {23, 24, 500, 300_000}) {
            int[] ints = RANDOM.ints(length, -length, length).toArray();
            long[] longs = RANDOM.longs(length / 10).toArray();
            Arrays.sort(ints, 1, length);
            Arrays.parallelSort(longs);
            System.out.println(Arrays.hashCode(ints) + " " + Arrays.hashCode(longs));
        }
        double[] edges = {0, -0.0, 1, -1, 2, 0.5, -3, 1e300, Double.NaN, Double.NEGATIVE_INFINITY, Double.POSITIVE_INFINITY};
        for (double x : edges) {
            // The last place may differ.
            for (double y : new double[] {Math.sin(x), Math.cos(x), Math.tan(x), Math.exp(x), Math.log(x)}) System.out.print((float) y + " ");
            for (double power : edges) System.out.print((float) Math.pow(x, power) + " ");
            System.out.println();
        }
    }

    static byte[] bytes(int length) {
        byte[] bytes = new byte[length];
        RANDOM.nextBytes(bytes);
        return bytes;
    }

    interface Step {
        void take(int start, int length) throws Exception;
    }

    static void inPieces(int total, Step step) throws Exception {
        for (int start = 0, length; start < total; start += length) {
            length = Math.min(total - start, RANDOM.nextInt(RANDOM.nextBoolean() ? 40 : 700));
            step.take(start, length);
        }
    }

    /** Encrypts in pieces, and decrypts in place. */
    static void cipher(String transformation, String algorithm, int keySize, AlgorithmParameterSpec nonce) throws Exception {
        Key key = new SecretKeySpec(bytes(keySize), algorithm);
        Cipher there = Cipher.getInstance(transformation), back = Cipher.getInstance(transformation);
        there.init(Cipher.ENCRYPT_MODE, key, nonce);
        back.init(Cipher.DECRYPT_MODE, key, nonce);
        byte[] plain = bytes(5003);
        ByteBuffer sealed = ByteBuffer.allocate(plain.length + 64).position(5);
        inPieces(plain.length, (start, length) -> there.update(ByteBuffer.wrap(plain, start, length), sealed));
        sealed.put(there.doFinal());
        System.out.print(transformation + " " + sealed.duplicate().flip().hashCode());
        int length = back.doFinal(sealed.array(), 5, sealed.position() - 5, sealed.array(), 0);
        System.out.println(" " + Arrays.equals(plain, Arrays.copyOf(sealed.array(), length)));
    }

    static void base64() {
        var encoders = List.of(Base64.getEncoder(), Base64.getUrlEncoder().withoutPadding(), Base64.getMimeEncoder());
        var decoders = List.of(Base64.getDecoder(), Base64.getUrlDecoder(), Base64.getMimeDecoder());
        for (int length = 30; length < 400; length += 37) {
            for (int kind = 0; kind < 3; kind++) {
                byte[] data = bytes(length), text = encoders.get(kind).encode(data);
                System.out.print(Arrays.hashCode(text) + " " + Arrays.equals(data, decoders.get(kind).decode(text)) + " ");
                text[text.length / 2] = (byte) "=*".charAt(length % 2);
                try {
                    System.out.println(Arrays.hashCode(decoders.get(kind).decode(text)));
                } catch (IllegalArgumentException refused) {
                    System.out.println(refused.getMessage());
                }
            }
        }
    }
}
