import java.nio.ByteBuffer;
import java.nio.file.*;
import java.util.*;
import java.util.zip.*;

/** The natives that the VM has in place of the JDK's: inflating, also of damaged streams, and the status of files. */
public class Inflation {
    static final byte[] DICTIONARY = "the quick brown fox".getBytes();

    static byte[] text(Random random, int size) {
        byte[] text = new byte[size];
        for (int i = 0; i < size; i++) text[i] = i > 40 && random.nextInt(9) > 0 ? text[i - 1 - i / 50 % 40] : (byte) random.nextInt(60);
        return text;
    }

    static byte[] deflate(byte[] text, int level, boolean isRaw, boolean hasDictionary) {
        Deflater deflater = new Deflater(level, isRaw);
        if (hasDictionary) deflater.setDictionary(DICTIONARY);
        deflater.setInput(text);
        deflater.finish();
        byte[] packed = new byte[text.length + 1000];
        // Some bytes follow the stream.
        packed = Arrays.copyOf(packed, deflater.deflate(packed) + 7);
        deflater.end();
        return packed;
    }

    static ByteBuffer buffer(int size, boolean isDirect) {
        return isDirect ? ByteBuffer.allocateDirect(size) : ByteBuffer.allocate(size);
    }

    /** All of the output buffer counts, since what lies behind the written part must stay as it is. */
    static String inflate(Inflater inflater, byte[] packed, int size, int step, int directs) {
        ByteBuffer in = buffer(packed.length, directs % 2 == 1).put(packed).limit(0), out = buffer(size + 300, directs > 1);
        String end = "ended";
        inflater.setInput(in);
        try {
            while (!inflater.finished() && out.position() < out.capacity()) {
                if (inflater.needsDictionary()) {
                    end += " with dictionary " + inflater.getAdler();
                    inflater.setDictionary(buffer(DICTIONARY.length, directs > 1).put(DICTIONARY).flip());
                }
                in.limit(Math.min(packed.length, in.position() + step));
                int read = in.position(), count = inflater.inflate(out.limit(Math.min(out.capacity(), out.position() + step)));
                if (count == 0 && in.position() == read && !inflater.needsDictionary()) break;
            }
            end += " " + inflater.finished() + " " + inflater.getBytesRead() + " " + inflater.getAdler();
            if (inflater.finished()) end += " " + inflater.inflate(new byte[9]) + " " + inflater.finished() + " " + inflater.getAdler();
        } catch (DataFormatException | IllegalArgumentException e) {
            end = e.toString();
        }
        return end + " " + inflater.getBytesWritten() + " " + out.clear().hashCode();
    }

    public static void main(String[] arguments) throws Exception {
        Random random = new Random(5);
        Inflater[] inflaters = {new Inflater(false), new Inflater(true)};
        for (int round = 0; round < 400; round++) {
            int size = round % 20 == 0 ? 100_000 + random.nextInt(50_000) : random.nextInt(3000), kind = random.nextInt(3);
            byte[] packed = deflate(text(random, size), random.nextInt(10), kind == 1, kind == 2);
            if (round % 3 == 0) packed[random.nextInt(Math.min(packed.length, 1 << random.nextInt(12)))] ^= 1 << random.nextInt(8);
            int step = size < 3000 && random.nextBoolean() ? 1 + random.nextInt(500) : 1 << 20;
            inflaters[kind % 2].reset();
            System.out.print(inflaters[kind % 2].getAdler() + " ");
            System.out.println(round + " " + inflate(inflaters[kind % 2], packed, size, step, random.nextInt(4)));
        }

        Path file = Files.write(Path.of("file"), new byte[321]);
        for (Path path : List.of(file, Path.of("."), Path.of("/dev/null"))) {
            // The second way is the JDK's own.
            var followed = Files.readAttributes(path, "unix:*");
            System.out.println(followed.equals(Files.readAttributes(path, "unix:*", LinkOption.NOFOLLOW_LINKS)));
        }
        for (String name : List.of("missing", "file/inside")) {
            try {
                Files.size(Path.of(name));
            } catch (FileSystemException e) {
                System.out.println(e);
            }
        }
    }
}
