import java.util.Arrays;

/** The exceptions that the VM throws, their messages and their traces. */
public class Exceptions {
    interface Action { void run() throws Throwable; }

    static class Node { Node next; int[] values; }
    static class Broken { static int value = 1 / Integer.parseInt("0"); }

    static void show(Action action) {
        try {
            action.run();
            System.out.println("nothing");
        } catch (Throwable thrown) {
            System.out.println(thrown + " from " + Arrays.stream(thrown.getStackTrace()).limit(2).toList());
        }
    }

    static int depth;

    static synchronized void descend() {
        depth++;
        descend();
    }

    static int cleanedUp() {
        try {
            throw new IllegalStateException();
        } finally {
            return 7;
        }
    }

    public static void main(String[] arguments) {
        Node node = new Node();
        Object text = "text";
        Object[] strings = new String[1];
        show(() -> node.next.next = node);
        show(() -> node.values[0]++);
        show(() -> node.next.hashCode());
        show(() -> { throw null; });
        show(() -> { synchronized (node.next) { depth++; } });
        show(() -> strings[1] = null);
        show(() -> strings[0] = 1);
        show(() -> ((Integer) text).intValue());
        show(() -> depth = 1 % arguments.length);
        show(() -> strings[0] = new int[2][arguments.length - 1]);
        show(() -> System.arraycopy(strings, 0, new int[1], 0, 1));
        show(() -> System.arraycopy(new Object[] {1}, 0, strings, 0, 1));
        show(() -> System.arraycopy(strings, 1, strings, 0, 1));
        show(() -> node.notify());
        show(() -> Broken.value++);
        show(() -> Broken.value++);
        for (int round = 0; round < 2; round++) {
            try {
                descend();
            } catch (StackOverflowError error) {
                System.out.println(error.getStackTrace().length + " " + Thread.holdsLock(Exceptions.class));
            }
        }
        System.out.println(cleanedUp());
        throw new UnsupportedOperationException("ends with status 1");
    }
}
