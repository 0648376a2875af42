import java.nio.ByteBuffer;
import java.util.*;

/** Loads classes first, and then calls their methods until the code of those has filled the VM's room. */
public class Prolific {
    static final int CLASSES = 400, STORES = 2000;

    /** A {@code Comparable} whose {@code compareTo} stores its receiver in an array, over and over. */
    static byte[] classFile() {
        ByteBuffer file = ByteBuffer.allocate(1 << 16).putInt(0xCAFEBABE).putInt(52).putShort((short) 15);
        String[] texts = {"Long", "java/lang/Object", "java/lang/Comparable", "<init>", "()V", "compareTo", "(Ljava/lang/Object;)I", "Code", "[Ljava/lang/Object;"};
        for (String text : texts) file.put((byte) 1).putShort((short) text.length()).put(text.getBytes());
        file.put(new byte[] {7, 0, 1, 7, 0, 2, 7, 0, 3, 12, 0, 4, 0, 5, 10, 0, 11, 0, 13});
        for (int number : new int[] {1, 10, 11, 1, 12, 0, 2}) file.putShort((short) number);
        method(file, 4, ByteBuffer.wrap(new byte[] {42, (byte) 183, 0, 14, (byte) 177}));
        ByteBuffer code = ByteBuffer.allocate(1 << 16).put(new byte[] {4, (byte) 189, 0, 11, 76});
        for (int index = 0; index < STORES; index++) code.put(new byte[] {43, 3, 42, 83});
        method(file, 6, code.put(new byte[] {4, (byte) 172}).flip());
        return Arrays.copyOf(file.putShort((short) 0).array(), file.position());
    }

    /** The descriptor follows the name in the pool. */
    static void method(ByteBuffer file, int name, ByteBuffer code) {
        for (int number : new int[] {1, name, name + 1, 1, 8}) file.putShort((short) number);
        file.putInt(12 + code.remaining()).putShort((short) 3).putShort((short) 2).putInt(code.remaining()).put(code).putInt(0);
    }

    @SuppressWarnings("unchecked")
    static Comparable<Object> load(byte[] file) throws Exception {
        Class<?> defined = new ClassLoader(null) {
            final Class<?> defined = defineClass(null, file, 0, file.length);
        }.defined;
        return (Comparable<Object>) defined.getConstructor().newInstance();
    }

    static void callAll(List<Comparable<Object>> instances) {
        for (Comparable<Object> instance : instances) {
            for (int call = 0; call < 4; call++) instance.compareTo(null);
        }
    }

    static void recover(byte[] file) throws Exception {
        callAll(List.of(load(file)));
        System.out.println("recovered");
    }

    public static void main(String[] arguments) throws Exception {
        byte[] file = classFile();
        List<Comparable<Object>> instances = new ArrayList<>();
        for (int round = 0; round < 2; round++) {
            while (instances.size() < CLASSES) instances.add(load(file));
            try {
                callAll(instances);
            } catch (OutOfMemoryError error) {
                System.out.println(error.getMessage());
            }
            instances.clear();
            recover(file);
        }
    }
}
