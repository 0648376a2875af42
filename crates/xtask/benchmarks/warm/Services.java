import static java.lang.foreign.ValueLayout.*;

import java.lang.foreign.*;
import java.lang.invoke.*;
import java.lang.ref.*;
import java.lang.reflect.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.function.IntUnaryOperator;

/** What a program asks of the VM itself. */
public class Services {
    public static void main(String[] names) throws Throwable {
        System.loadLibrary("calls");
        new Warm()
                .add("jni-down", Services::jniDown)
                .add("jni-up", () -> callBack(50_000))
                .add("jni-data", () -> read(new int[8], "a short text", 20_000))
                .add("foreign-down", Foreign::down)
                .add("foreign-up", Foreign::up)
                .add("segments", Foreign::segments)
                .add("reflection", Services::reflection)
                .add("proxies", Services::proxies)
                .add("handles", Services::handles)
                .add("type-switch", Services::typeSwitch)
                .add("stack-traces", () -> atDepth(30, Services::stackTraces))
                .add("implicit-throws", Services::implicitThrows)
                .add("stack-walker", () -> atDepth(30, Services::stackWalker))
                .add("own-locks", Services::ownLocks)
                .add("contended-lock", Services::contendedLock)
                .add("parallel-stores", Services::parallelStores)
                .add("wait-notify", Services::waitAndNotify)
                .add("threads", () -> threads(Thread.ofPlatform(), 100))
                .add("virtual-threads", () -> threads(Thread.ofVirtual(), 10_000))
                .add("virtual-yield", Services::virtualYield)
                .add("thread-locals", Services::threadLocals)
                .add("class-loaders", Services::classLoaders)
                .add("weak-references", Services::weakReferences)
                .add("identity-hash", Services::identityHash)
                .add("interning", Services::interning)
                .add("array-making", Services::arrayMaking)
                .time(names);
    }

    static native int next(int number);

    static native long callBack(int times);

    static native long read(int[] array, String text, int times);

    public static int twice(int number) {
        return 2 * number;
    }

    static long jniDown() {
        int number = 0;
        for (int index = 0; index < 300_000; index++) number = next(number);
        return number;
    }

    static final class Foreign {
        static final Linker LINKER = Linker.nativeLinker();
        static final FunctionDescriptor UNARY = FunctionDescriptor.of(JAVA_INT, JAVA_INT);
        static final MethodHandle NEXT = function("next", UNARY);
        static final MethodHandle CALL_BACK = function("call_back", FunctionDescriptor.of(JAVA_LONG, ADDRESS, JAVA_INT));
        static final MemorySegment TWICE = LINKER.upcallStub(twiceHandle(), UNARY, Arena.global());

        static MethodHandle function(String name, FunctionDescriptor type) {
            return LINKER.downcallHandle(SymbolLookup.loaderLookup().find(name).orElseThrow(), type);
        }

        static long down() throws Throwable {
            int number = 0;
            for (int index = 0; index < 300_000; index++) number = (int) NEXT.invokeExact(number);
            return number;
        }

        static long up() throws Throwable {
            return (long) CALL_BACK.invokeExact(TWICE, 50_000);
        }

        static long segments() {
            long sum = 0;
            for (int round = 0; round < 200; round++) {
                try (Arena arena = Arena.ofConfined()) {
                    MemorySegment numbers = arena.allocate(JAVA_INT, 2000);
                    for (int index = 0; index < 2000; index++) numbers.setAtIndex(JAVA_INT, index, index ^ round);
                    for (int index = 0; index < 2000; index++) sum += numbers.getAtIndex(JAVA_INT, index);
                }
            }
            return sum;
        }
    }

    static MethodHandle twiceHandle() {
        try {
            return MethodHandles.lookup().findStatic(Services.class, "twice", MethodType.methodType(int.class, int.class));
        } catch (ReflectiveOperationException missing) {
            throw new AssertionError(missing);
        }
    }

    public int counted;

    static long reflection() throws Exception {
        Method method = Services.class.getMethod("twice", int.class);
        Field field = Services.class.getField("counted");
        Constructor<Services> constructor = Services.class.getConstructor();
        long sum = 0;
        for (int index = 0; index < 100_000; index++) {
            Services made = constructor.newInstance();
            field.setInt(made, (Integer) method.invoke(null, index));
            sum += made.counted + made.getClass().getSuperclass().getModifiers() + (List.class.isInstance(made) ? 1 : 0);
        }
        return sum;
    }

    static long proxies() {
        InvocationHandler handler = (proxy, method, arguments) -> (Integer) arguments[0] + method.getParameterCount();
        var operator = (IntUnaryOperator) Proxy.newProxyInstance(null, new Class<?>[] {IntUnaryOperator.class}, handler);
        long sum = 0;
        for (int index = 0; index < 500_000; index++) sum += operator.applyAsInt(index);
        return sum;
    }

    static final MethodHandle[] HANDLES = {
        twiceHandle(), MethodHandles.filterReturnValue(twiceHandle(), twiceHandle()), MethodHandles.identity(int.class)
    };

    static long handles() throws Throwable {
        long sum = 0;
        for (int index = 0; index < 300_000; index++) sum += (int) HANDLES[index % 3].invokeExact(index);
        return sum;
    }

    static long typeSwitch() {
        Object[] values = {1, 2L, "three", List.of(4), new int[5], 6.0};
        long sum = 0;
        for (int index = 0; index < 500_000; index++) {
            sum += switch (values[index % values.length]) {
                case Integer number -> number;
                case CharSequence text -> text.length();
                case Collection<?> items -> items.size();
                case int[] array -> array.length;
                default -> 7;
            };
        }
        return sum;
    }

    static long atDepth(int depth, Warm.Workload workload) throws Throwable {
        return depth == 0 ? workload.run() : atDepth(depth - 1, workload);
    }

    static long stackTraces() {
        long sum = 0;
        for (int index = 0; index < 3000; index++) {
            try {
                sum += Integer.parseInt("no number");
            } catch (NumberFormatException refused) {
                if (index % 10 == 0) sum += refused.getStackTrace()[0].getMethodName().length();
            }
        }
        return sum;
    }

    static long implicitThrows() {
        Object[] values = {"text", null, 1};
        long sum = 0;
        for (int index = 0; index < 10_000; index++) {
            try {
                sum += ((String) values[index % 4]).length();
            } catch (NullPointerException | ClassCastException | IndexOutOfBoundsException expected) {
                sum++;
            }
        }
        return sum;
    }

    static long stackWalker() {
        StackWalker walker = StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE);
        long sum = 0;
        for (int index = 0; index < 500; index++) {
            sum += walker.walk(frames -> frames.limit(20).mapToInt(frame -> frame.getMethodName().length()).sum());
            sum += walker.getCallerClass().getName().length();
        }
        return sum;
    }

    static long ownLocks() {
        long sum = 0;
        for (int index = 0; index < 100_000; index++) {
            Object lock = new Object();
            synchronized (lock) {
                sum = 31 * sum + new StringBuffer().append('a').append(index).length();
            }
        }
        return sum;
    }

    static long inThreads(Thread.Builder builder, int count, Runnable work) throws InterruptedException {
        List<Thread> threads = new ArrayList<>();
        for (int index = 0; index < count; index++) threads.add(builder.start(work));
        for (Thread thread : threads) thread.join();
        return threads.size();
    }

    static long contendedLock() throws InterruptedException {
        long[] count = {0};
        inThreads(Thread.ofPlatform(), 4, () -> {
            for (int index = 0; index < 100_000; index++) {
                synchronized (count) {
                    count[0]++;
                }
            }
        });
        return count[0];
    }

    static long waitAndNotify() throws InterruptedException {
        int[] turns = {0};
        inThreads(Thread.ofPlatform(), 2, () -> {
            synchronized (turns) {
                for (; turns[0] < 1000; turns[0]++) {
                    turns.notify();
                    try {
                        turns.wait();
                    } catch (InterruptedException unexpected) {
                        throw new AssertionError(unexpected);
                    }
                }
                turns.notify();
            }
        });
        return Math.min(turns[0], 1000);
    }

    static long threads(Thread.Builder builder, int count) throws InterruptedException {
        return inThreads(builder, count, () -> {});
    }

    /** The threads share no object and no line of the cache, but their arrays are near each other. */
    static long parallelStores() throws InterruptedException {
        Queue<Object[]> arrays = new ConcurrentLinkedQueue<>(List.of(new Object[256], new Object[256]));
        Object[] values = {1, 2L, "three", 4.0};
        return inThreads(Thread.ofPlatform(), arrays.size(), () -> {
            Object[] own = arrays.remove();
            for (int index = 0; index < 5_000_000; index++) own[64 + (index & 127)] = values[index & 3];
        });
    }

    static long virtualYield() throws InterruptedException {
        return inThreads(Thread.ofVirtual(), 20, () -> {
            for (int index = 0; index < 1000; index++) Thread.yield();
        });
    }

    static final ThreadLocal<int[]> OWN = ThreadLocal.withInitial(() -> new int[1]);

    static long threadLocals() {
        OWN.remove();
        for (int index = 0; index < 1_000_000; index++) OWN.get()[0]++;
        return OWN.get()[0];
    }

    public static final class Guest implements IntUnaryOperator {
        public int applyAsInt(int number) {
            return Integer.toString(number).length();
        }
    }

    static long classLoaders() throws Exception {
        byte[] bytes = Services.class.getResourceAsStream("Services$Guest.class").readAllBytes();
        long sum = 0;
        for (int index = 0; index < 500; index++) {
            Class<?> guest = new ClassLoader(null) {
                final Class<?> defined = defineClass(null, bytes, 0, bytes.length);
            }.defined;
            sum += ((IntUnaryOperator) guest.getConstructor().newInstance()).applyAsInt(index);
        }
        return sum;
    }

    static long weakReferences() {
        Map<Object, Integer> weak = new WeakHashMap<>();
        long sum = 0;
        for (int index = 0; index < 200_000; index++) {
            Object key = new int[] {index};
            weak.put(key, index);
            sum += weak.get(key) + (new WeakReference<>(key).refersTo(key) ? 1 : 0);
        }
        return sum;
    }

    static long identityHash() {
        Set<Object> seen = Collections.newSetFromMap(new IdentityHashMap<>());
        for (int index = 0; index < 50_000; index++) seen.add(new Object());
        return seen.size();
    }

    static long interning() {
        long sum = 0;
        for (int index = 0; index < 50_000; index++) sum += ("name" + index % 20_000).intern().length();
        return sum;
    }

    static long arrayMaking() {
        String[] words = {"a", "b", "c", "d", "e", "f"};
        long sum = 0;
        for (int index = 0; index < 50_000; index++) {
            sum += new int[3][index % 5].length + words.clone().length + Arrays.copyOf(words, 9).length;
            sum += List.of(words).toArray(new String[0]).length;
        }
        return sum;
    }
}
