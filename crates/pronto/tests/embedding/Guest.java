/** What the C programs beside it call. */
public class Guest {
    boolean z; byte b; char c; short s; int i; long j; float f; double d; Object l;
    static boolean Z; static byte B; static char C; static short S; static int I; static long J;
    static float F; static double D; static Object L;

    Guest(int i, double d) { this.i = i; this.d = d; }

    boolean echo(boolean x) { return !x; }
    byte echo(byte x) { return (byte) -x; }
    char echo(char x) { return (char) -x; }
    short echo(short x) { return (short) -x; }
    int echo(int x) { return -x; }
    long echo(long x) { return -x; }
    float echo(float x) { return -x; }
    double echo(double x) { return -x; }
    String name() { return "guest"; }
    void count(int by) { i += by; }

    static boolean twice(boolean x) { return x; }
    static byte twice(byte x) { return (byte) (2 * x); }
    static char twice(char x) { return (char) (2 * x); }
    static short twice(short x) { return (short) (2 * x); }
    static int twice(int x) { return 2 * x; }
    static long twice(long x) { return 2 * x; }
    static float twice(float x) { return 2 * x; }
    static double twice(double x) { return 2 * x; }
    static void add(int by) { I += by; }

    static String join(byte a, float b, long c, double d, char e, Object f, short g, boolean h, int i, float j) {
        return a + " " + b + " " + c + " " + d + " " + e + " " + f + " " + g + " " + h + " " + i + " " + j;
    }

    static class Heir extends Guest {
        Heir() { super(0, 0); }
        @Override String name() { return "heir"; }
    }

    static native double registered(int a, float b, long c, int d, int e, int f, double g, String h);
    native synchronized String named(int[] numbers);

    /** As an agent leaves a native method that it has wrapped. */
    private static native int inner_wrapped();
    static int wrapped() { return inner_wrapped() + 1; }

    static String useLibrary(String path) {
        System.load(path);
        return new Guest(0, 0).named(new int[] {3, 4}) + " " + I + " " + wrapped();
    }

    static String describeThread() {
        Thread thread = Thread.currentThread();
        return thread.getName() + " " + thread.isDaemon() + " " + thread.getThreadGroup().getName();
    }

    static String catchNull() {
        try {
            return L.toString();
        } catch (NullPointerException expected) {
            return "caught";
        }
    }

    static void lingerAndHook() {
        Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("shutdown hook")));
        new Thread(() -> {
            java.util.concurrent.locks.LockSupport.parkNanos(100_000_000);
            System.out.println("last user thread");
        }).start();
    }

    static void fail() { throw new IllegalStateException("from Java"); }
    static void exit() { System.exit(7); }

    public static void main(String[] arguments) {
        System.out.println(System.getProperty("java.vm.name"));
    }
}
