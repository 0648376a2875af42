// options: -Xlog:disable -Xmx16m -XX:MaxDirectMemorySize=2m -XX:MaxMetaspaceSize=24m
// collect every: 1000000
import java.nio.*;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.Callable;

/** Each kind of exhaustion throws its error, and the program goes on. So does an access to a file that has shrunk. */
public class Exhaustion {
    record Link(Link next) {}

    static void exhaust(Callable<Object> make) throws Exception {
        List<Object> hoard = new LinkedList<>();
        for (int round = 0; round < 2; round++) {
            try {
                while (true) hoard.add(make.call());
            } catch (OutOfMemoryError error) {
                hoard.clear();
                System.out.println(error.getMessage().replaceAll("[0-9]+|: failed realloc.*", ""));
            }
        }
    }

    /** An empty class whose file is large. No two share the text. */
    static Class<?> define(int number) {
        byte[] filling = (number + "x".repeat(60_000)).getBytes(StandardCharsets.US_ASCII);
        ByteBuffer file = ByteBuffer.allocate(61_000).putInt(0xCAFEBABE).putInt(52).putShort((short) 6);
        for (byte[] text : List.of("Large".getBytes(), "java/lang/Object".getBytes(), filling)) {
            file.put((byte) 1).putShort((short) text.length).put(text);
        }
        file.put(new byte[] {7, 0, 1, 7, 0, 2, 0, 1, 0, 4, 0, 5, 0, 0, 0, 0, 0, 0, 0, 0});
        return new ClassLoader(null) {
            Class<?> define(ByteBuffer bytes) { return defineClass(null, bytes, null); }
        }.define(file.flip());
    }

    static void shrinkMappedFile() throws Exception {
        try (FileChannel file = FileChannel.open(Path.of("mapped"), StandardOpenOption.CREATE, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            ByteBuffer mapped = file.map(FileChannel.MapMode.READ_WRITE, 0, 1 << 16);
            file.truncate(0);
            for (Runnable access : List.<Runnable>of(() -> mapped.getLong(5000), () -> mapped.put(9000, (byte) 1), () -> mapped.get(20_000, new byte[20_000]))) {
                try {
                    access.run();
                    // The stock VM may deliver the error a little later.
                    Thread.yield();
                    System.gc();
                    System.out.println("no error");
                } catch (InternalError error) {
                    System.out.println(error.getClass());
                }
            }
        }
    }

    static int defined;

    public static void main(String[] arguments) throws Exception {
        System.out.println("prepared".replaceAll("[0-9]+|: failed realloc.*", "") + define(0));
        exhaust(() -> new Link(null));
        exhaust(() -> new byte[3 << 20]);
        exhaust(() -> new long[Integer.MAX_VALUE]);
        exhaust(() -> ByteBuffer.allocateDirect(3 << 20));
        exhaust(() -> define(++defined));
        try {
            new Thread(null, () -> {}, "huge", Long.MAX_VALUE / 2).start();
        } catch (OutOfMemoryError error) {
            System.out.println(error.getMessage());
        }
        shrinkMappedFile();

        Link list = null;
        for (int index = 0; index < 400_000; index++) list = new Link(list);
        System.gc();
        int length = 0;
        for (; list != null; list = list.next()) length++;
        System.out.println(length);
    }
}
