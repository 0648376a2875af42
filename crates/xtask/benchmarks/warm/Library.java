import java.io.*;
import java.lang.foreign.MemorySegment;
import java.math.*;
import java.net.*;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.*;
import java.security.*;
import java.util.*;
import java.util.zip.*;
import javax.crypto.*;
import javax.crypto.spec.*;
import javax.net.ssl.*;
import jdk.incubator.vector.*;

/** The parts of the class library that lean on intrinsics or on the operating system. */
public class Library {
    static final String TEXT = "Grüße from a short line of text, number 12345.\n".repeat(5000);
    static final byte[] BYTES = TEXT.getBytes(StandardCharsets.UTF_8);

    public static void main(String[] names) throws Throwable {
        new Warm()
                .add("files", Library::files)
                .add("sockets", () -> echo(new ServerSocket(), new Socket()))
                .add("tls", Library::tls)
                .add("deflate", Library::deflate)
                .add("crc32", () -> checksum(new CRC32()))
                .add("crc32c", () -> checksum(new CRC32C()))
                .add("adler32", () -> checksum(new Adler32()))
                .add("md5", () -> digest("MD5"))
                .add("sha-256", () -> digest("SHA-256"))
                .add("sha-512", () -> digest("SHA-512"))
                .add("sha3-256", () -> digest("SHA3-256"))
                .add("aes-gcm", () -> cipher("AES/GCM/NoPadding", "AES", new GCMParameterSpec(128, new byte[12])))
                .add("aes-cbc", () -> cipher("AES/CBC/PKCS5Padding", "AES", new IvParameterSpec(new byte[16])))
                .add("chacha20", () -> cipher("ChaCha20-Poly1305", "ChaCha20", new IvParameterSpec(new byte[12])))
                .add("base64", () -> Base64.getDecoder().decode(Base64.getEncoder().encode(BYTES)).length)
                .add("charsets", Library::charsets)
                .add("big-integers", Library::bigIntegers)
                .add("big-decimals", Library::bigDecimals)
                .add("math", Library::math)
                .add("formatting", Library::formatting)
                .add("sort-numbers", Library::sortNumbers)
                .add("array-search", Library::arraySearch)
                .add("vector-api", () -> Vectors.dotProducts())
                .add("vector-bytes", () -> Vectors.distances())
                .time(names);
    }

    static long files() throws IOException {
        Path path = Files.createTempFile(Path.of("."), "lines", ".txt");
        try (Writer out = Files.newBufferedWriter(path)) {
            for (int index = 0; index < 20_000; index++) out.write("line " + index + "\n");
        }
        long sum = Files.readAllLines(path).size();
        try (InputStream in = new FileInputStream(path.toFile())) {
            for (int index = 0; index < 2000; index++) sum += in.read();
        }
        Files.delete(path);
        return sum;
    }

    /** Sends blocks over loopback, and reads each back. */
    static long echo(ServerSocket server, Socket client) throws Exception {
        try (server; client) {
            server.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
            Thread.ofPlatform().start(() -> {
                try (Socket accepted = server.accept()) {
                    accepted.setTcpNoDelay(true);
                    accepted.getInputStream().transferTo(accepted.getOutputStream());
                } catch (IOException closed) {
                    // The client counts what has come back.
                }
            });
            client.setTcpNoDelay(true);
            client.connect(server.getLocalSocketAddress());
            long sum = 0;
            for (int index = 0; index < 200; index++) {
                client.getOutputStream().write(BYTES, 0, 8000);
                sum += client.getInputStream().readNBytes(8000).length;
            }
            return sum;
        }
    }

    static long tls() throws Exception {
        SSLContext context = Keys.CONTEXT;
        return echo(context.getServerSocketFactory().createServerSocket(), context.getSocketFactory().createSocket());
    }

    static final class Keys {
        static final SSLContext CONTEXT;

        static {
            try {
                char[] password = "benchmark".toCharArray();
                KeyStore store = KeyStore.getInstance(new File("keys.p12"), password);
                KeyManagerFactory keys = KeyManagerFactory.getInstance("PKIX");
                TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
                keys.init(store, password);
                trust.init(store);
                CONTEXT = SSLContext.getInstance("TLS");
                CONTEXT.init(keys.getKeyManagers(), trust.getTrustManagers(), null);
            } catch (GeneralSecurityException | IOException failure) {
                throw new AssertionError(failure);
            }
        }
    }

    static long deflate() throws IOException {
        ByteArrayOutputStream packed = new ByteArrayOutputStream();
        try (OutputStream out = new GZIPOutputStream(packed)) {
            out.write(BYTES);
        }
        return new GZIPInputStream(new ByteArrayInputStream(packed.toByteArray())).readAllBytes().length;
    }

    static long checksum(Checksum checksum) {
        for (int round = 0; round < 10; round++) checksum.update(BYTES);
        for (int start = 0; start < 10_000; start++) checksum.update(BYTES, start, 40);
        return checksum.getValue();
    }

    static long digest(String algorithm) throws GeneralSecurityException {
        MessageDigest digest = MessageDigest.getInstance(algorithm);
        for (int round = 0; round < 4; round++) digest.update(BYTES);
        return ByteBuffer.wrap(digest.digest()).getLong();
    }

    static long cipher(String transformation, String algorithm, java.security.spec.AlgorithmParameterSpec nonce)
            throws GeneralSecurityException {
        byte[] data = BYTES;
        for (int mode : new int[] {Cipher.ENCRYPT_MODE, Cipher.DECRYPT_MODE}) {
            Cipher cipher = Cipher.getInstance(transformation);
            cipher.init(mode, new SecretKeySpec(new byte[32], algorithm), nonce);
            data = cipher.doFinal(data);
        }
        return data.length + data[1000];
    }

    static long charsets() throws IOException {
        String ascii = TEXT.replace('ü', 'u').replace('ß', 's');
        long sum = new String(BYTES, StandardCharsets.UTF_8).getBytes(StandardCharsets.UTF_16).length;
        sum += new String(ascii.getBytes(StandardCharsets.UTF_8), StandardCharsets.UTF_8).toCharArray().length;
        return sum + new InputStreamReader(new ByteArrayInputStream(BYTES), StandardCharsets.UTF_8).transferTo(Writer.nullWriter());
    }

    static long bigIntegers() {
        Random random = new Random(1);
        BigInteger modulus = new BigInteger(2048, random).setBit(0), product = BigInteger.ONE;
        for (int factor = 2; factor < 2000; factor++) product = product.multiply(BigInteger.valueOf(factor));
        return product.modPow(new BigInteger(2048, random), modulus).longValue() + product.pow(3).toString().length();
    }

    static long bigDecimals() {
        BigDecimal balance = new BigDecimal("1000.00"), rate = new BigDecimal("1.000137");
        for (int day = 0; day < 30_000; day++) balance = balance.multiply(rate).add(BigDecimal.ONE).setScale(2, RoundingMode.HALF_EVEN);
        return balance.longValue();
    }

    static long math() {
        double sum = 0;
        for (int index = 1; index < 50_000; index++) {
            double x = index / 1000.0;
            sum += Math.sin(x) * Math.cos(x) + Math.log(x) + Math.exp(-x) + Math.pow(x, 1.3) + Math.tan(x / 100) + Math.floor(x);
        }
        return Math.round(sum);
    }

    static long formatting() {
        long sum = 0;
        for (int index = 0; index < 3000; index++) {
            sum += String.format(Locale.ROOT, "%d of %s: %.2f", index, "all", index / 7.0).length();
            sum += (long) Double.parseDouble(Double.toString(index / 3.0)) + java.time.LocalDate.ofEpochDay(index).toString().length();
        }
        return sum;
    }

    static long sortNumbers() {
        int[] numbers = new Random(1).ints(50_000).toArray();
        Arrays.sort(numbers);
        return numbers[100];
    }

    static long arraySearch() {
        byte[] copy = BYTES.clone();
        long sum = 0;
        for (int round = 0; round < 20; round++) {
            sum += Arrays.hashCode(copy) + Arrays.mismatch(copy, BYTES) + TEXT.indexOf("absent") + TEXT.indexOf('!');
            Arrays.fill(copy, copy.length - 1000, copy.length, (byte) round);
        }
        return sum;
    }

    static final class Vectors {
        static final VectorSpecies<Float> SPECIES = FloatVector.SPECIES_PREFERRED;
        static final VectorSpecies<Integer> INTS = IntVector.SPECIES_PREFERRED;
        static final VectorSpecies<Short> SHORTS = ShortVector.SPECIES_MAX.withShape(VectorShape.forBitSize(16 * INTS.length()));
        static final VectorSpecies<Byte> NARROW = ByteVector.SPECIES_MAX.withShape(VectorShape.forBitSize(8 * INTS.length()));
        static final MemorySegment STORED = MemorySegment.ofArray(BYTES);

        /** As a search engine compares quantized embeddings. */
        static int distance(MemorySegment left, MemorySegment right) {
            IntVector total = IntVector.zero(INTS);
            for (int index = 0; index < NARROW.loopBound(left.byteSize()); index += NARROW.length()) {
                var difference = widened(left, index).sub(widened(right, index)).convertShape(VectorOperators.S2I, INTS, 0);
                total = total.add(difference.mul(difference));
            }
            return total.reduceLanes(VectorOperators.ADD);
        }

        static ShortVector widened(MemorySegment bytes, int index) {
            ByteVector narrow = ByteVector.fromMemorySegment(NARROW, bytes, index, ByteOrder.LITTLE_ENDIAN);
            return (ShortVector) narrow.convertShape(VectorOperators.B2S, SHORTS, 0);
        }

        static long distances() {
            long sum = 0;
            for (int index = 0; index < 1000; index++) sum += distance(STORED.asSlice(0, 768), STORED.asSlice(100L * index, 768));
            return sum;
        }

        static long dotProducts() {
            float[] left = new float[1024], right = new float[1024];
            Arrays.fill(left, 2);
            Arrays.fill(right, 3);
            long sum = 0;
            for (int round = 0; round < 1000; round++) {
                FloatVector total = FloatVector.zero(SPECIES);
                for (int index = 0; index < left.length; index += SPECIES.length()) {
                    total = FloatVector.fromArray(SPECIES, left, index).fma(FloatVector.fromArray(SPECIES, right, index), total);
                }
                sum += (long) total.reduceLanes(VectorOperators.ADD);
            }
            return sum;
        }
    }
}
