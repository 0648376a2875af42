// releases: 21 25
// collect every: 3000
import java.lang.invoke.*;
import java.lang.ref.WeakReference;
import java.net.*;
import java.nio.channels.FileChannel;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.CountDownLatch;
import java.util.function.IntSupplier;

/** Changes what optimized code takes for granted, under frames that are running. */
public class Speculation {
    static final int HOT = 30_000;

    static class Shape {
        int sides() {
            return 0;
        }
    }

    static class Square extends Shape {
        int sides() {
            return 4;
        }
    }

    static Shape shape = new Shape();

    static void replaceShape(int round) throws Exception {
        if (round % 1000 == 999) shape = (Shape) Class.forName(round > HOT ? "Speculation$Square" : "Speculation$Shape").getDeclaredConstructor().newInstance();
    }

    static void newSubclass() throws Exception {
        long sides = 0;
        for (int round = 0; round < 2 * HOT; round++) {
            int[] kept = {round};
            replaceShape(round);
            sides += shape.sides() + kept[0] - round;
        }
        System.out.println("sides " + sides);
    }

    static final MutableCallSite SITE = new MutableCallSite(MethodHandles.constant(int.class, 1));
    static final MethodHandle INVOKER = SITE.dynamicInvoker();

    static int throughSite(Runnable between) throws Throwable {
        int before = (int) INVOKER.invokeExact();
        between.run();
        return 100 * before + (int) INVOKER.invokeExact();
    }

    static void newTarget() throws Throwable {
        CountDownLatch parked = new CountDownLatch(1), changed = new CountDownLatch(1);
        Runnable[] idle = {() -> {}, () -> {}, () -> {}};
        Thread waiter = Thread.startVirtualThread(() -> {
            try {
                for (int round = 0; round < HOT; round++) throughSite(idle[round % 3]);
                System.out.println("across a yield " + throughSite(() -> {
                    parked.countDown();
                    while (changed.getCount() > 0) Thread.yield();
                }));
            } catch (Throwable thrown) {
                System.out.println(thrown);
            }
        });
        parked.await();
        SITE.setTarget(MethodHandles.constant(int.class, 2));
        System.gc();
        changed.countDown();
        waiter.join();
    }

    static int depth(int levels) {
        return levels == 0 ? StackWalker.getInstance().walk(frames -> (int) frames.count()) : depth(levels - 1);
    }

    static int overflow(int depth) {
        return overflow(depth + 1) + 1;
    }

    static void frames() {
        Set<Integer> depths = new TreeSet<>();
        for (int round = 0; round < HOT / 10; round++) depths.add(depth(round % 4));
        System.out.println("depths " + depths);
        for (int round = 0; round < 3; round++) {
            try {
                overflow(0);
            } catch (StackOverflowError error) {
                System.out.println("overflow in " + error.getStackTrace()[1].getMethodName());
            }
        }
    }

    static void shrunkenFile() throws Exception {
        try (FileChannel file = FileChannel.open(Path.of("mapped"), StandardOpenOption.CREATE, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            var mapped = file.map(FileChannel.MapMode.READ_WRITE, 0, 1 << 16);
            long sum = 0;
            try {
                for (int round = 0; round < 100 * HOT; round++) {
                    if (round % HOT == 0) file.truncate(round > 2 * HOT ? 0 : 1 << 16);
                    sum += mapped.getInt(round & 0xFFF0);
                }
                System.out.println("no fault " + sum);
            } catch (InternalError error) {
                System.out.println("fault");
            }
        }
    }

    public static class Plugin implements IntSupplier {
        public int getAsInt() {
            return 3;
        }
    }

    static long callOften(IntSupplier supplier) {
        long sum = 0;
        for (int round = 0; round < 10 * HOT; round++) sum += supplier.getAsInt();
        return sum;
    }

    static WeakReference<ClassLoader> usePlugin() throws Exception {
        URL classes = Speculation.class.getProtectionDomain().getCodeSource().getLocation();
        try (URLClassLoader loader = new URLClassLoader(new URL[] {classes}, null)) {
            System.out.println("plugin " + callOften((IntSupplier) loader.loadClass("Speculation$Plugin").getConstructor().newInstance()));
            return new WeakReference<>(loader);
        }
    }

    static void unloading() throws Exception {
        WeakReference<ClassLoader> loader = usePlugin();
        for (int attempt = 0; attempt < 50 && loader.get() != null; attempt++) {
            System.gc();
            Thread.sleep(10);
        }
        System.out.println("unloaded " + (loader.get() == null) + ", then " + callOften(() -> 2));
    }

    public static void main(String[] arguments) throws Throwable {
        newSubclass();
        newTarget();
        frames();
        shrunkenFile();
        unloading();
    }
}
