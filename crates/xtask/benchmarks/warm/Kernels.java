import java.nio.ByteBuffer;
import java.util.*;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantLock;
import java.util.regex.Pattern;
import java.util.stream.*;

/** Ordinary code that the optimizer has to do well on. */
public class Kernels {
    public static void main(String[] names) throws Throwable {
        new Warm()
                .add("sieve", Kernels::sieve)
                .add("matrix", Kernels::matrix)
                .add("bodies", Kernels::bodies)
                .add("sort", Kernels::sort)
                .add("recursion", () -> fibonacci(30))
                .add("hash-map", Kernels::hashMap)
                .add("tree-map", Kernels::treeMap)
                .add("lists", Kernels::lists)
                .add("strings", Kernels::strings)
                .add("regex", Kernels::regex)
                .add("streams", Kernels::streams)
                .add("trees", Kernels::trees)
                .add("records", Kernels::records)
                .add("dispatch", Kernels::dispatch)
                .add("locks", Kernels::locks)
                .add("buffers", Kernels::buffers)
                .add("exceptions", Kernels::exceptions)
                .time(names);
    }

    static long sieve() {
        boolean[] isComposite = new boolean[2_000_000];
        long sum = 0;
        for (int number = 2; number < isComposite.length; number++) {
            if (isComposite[number]) continue;
            sum += number;
            for (int multiple = 2 * number; multiple < isComposite.length; multiple += number) isComposite[multiple] = true;
        }
        return sum;
    }

    static long matrix() {
        int size = 160;
        double[][] left = new double[size][size], right = new double[size][size], product = new double[size][size];
        for (int row = 0; row < size; row++) {
            for (int column = 0; column < size; column++) {
                left[row][column] = row - column;
                right[row][column] = row + 2 * column;
            }
        }
        for (int row = 0; row < size; row++) {
            for (int inner = 0; inner < size; inner++) {
                double factor = left[row][inner];
                double[] from = right[inner], to = product[row];
                for (int column = 0; column < size; column++) to[column] += factor * from[column];
            }
        }
        return (long) product[size / 2][size / 3];
    }

    static final class Body {
        double x, y, speedX, speedY, mass;
    }

    static long bodies() {
        Body[] bodies = new Body[12];
        for (int index = 0; index < bodies.length; index++) {
            Body body = bodies[index] = new Body();
            body.x = index * index;
            body.y = 7 - 3 * index;
            body.mass = 1 + index;
        }
        for (int step = 0; step < 5000; step++) {
            for (Body one : bodies) {
                for (Body other : bodies) {
                    double dx = other.x - one.x, dy = other.y - one.y, square = dx * dx + dy * dy + 1;
                    double pull = 0.001 * other.mass / (square * Math.sqrt(square));
                    one.speedX += dx * pull;
                    one.speedY += dy * pull;
                }
            }
            for (Body body : bodies) {
                body.x += body.speedX;
                body.y += body.speedY;
            }
        }
        return (long) bodies[0].x;
    }

    static long sort() {
        Random random = new Random(1);
        List<Integer> numbers = new ArrayList<>();
        for (int index = 0; index < 30_000; index++) numbers.add(random.nextInt());
        numbers.sort(Comparator.comparing(number -> -number));
        return numbers.get(100);
    }

    static long fibonacci(int index) {
        return index < 2 ? index : fibonacci(index - 1) + fibonacci(index - 2);
    }

    static long hashMap() {
        Map<Integer, Integer> counts = new HashMap<>();
        for (int index = 0; index < 300_000; index++) counts.merge(index * 31 % 5003, 1, Integer::sum);
        long sum = 0;
        for (var entry : counts.entrySet()) sum += (long) entry.getKey() * entry.getValue();
        return sum;
    }

    static long treeMap() {
        TreeMap<Long, Long> map = new TreeMap<>();
        long sum = 0;
        for (long index = 0; index < 50_000; index++) {
            map.put(index * 7919 % 10_007, index);
            Long floor = map.floorKey(index % 10_007);
            sum += floor == null ? 0 : floor;
        }
        return sum;
    }

    static long lists() {
        List<String> words = new ArrayList<>();
        for (int index = 0; index < 1000; index++) words.add(Integer.toString(index));
        long sum = 0;
        for (int round = 0; round < 2000; round++) for (String word : words) sum += word.length();
        return sum;
    }

    static long strings() {
        long sum = 0;
        for (int round = 0; round < 3000; round++) {
            StringBuilder line = new StringBuilder();
            for (int index = 0; index < 12; index++) line.append("word").append(round + index).append(' ');
            for (String word : line.toString().split(" ")) sum += ("<" + word + ">").toUpperCase(Locale.ROOT).hashCode();
        }
        return sum;
    }

    static final Pattern ADDRESS = Pattern.compile("([a-z]+)\\.([a-z]+)@(\\w+)\\.org");

    static long regex() {
        return ADDRESS.matcher("write to ada.lovelace@engine.org or call 555-0100, ".repeat(3000)).results().count();
    }

    static long streams() {
        Map<Integer, Long> groups = IntStream.range(0, 200_000)
                .filter(number -> number % 3 != 0)
                .mapToObj(number -> number * 7)
                .collect(Collectors.groupingBy(number -> number % 64, Collectors.counting()));
        return groups.get(5) + LongStream.range(0, 1_000_000).map(number -> number * number).sum();
    }

    record Tree(Tree left, Tree right) {
        static Tree of(int depth) {
            return depth == 0 ? new Tree(null, null) : new Tree(of(depth - 1), of(depth - 1));
        }

        int size() {
            return left == null ? 1 : 1 + left.size() + right.size();
        }
    }

    static long trees() {
        long sum = 0;
        for (int round = 0; round < 100; round++) sum += Tree.of(12).size();
        return sum;
    }

    record Point(long x, long y) {
        Point plus(Point other) {
            return new Point(x + other.x, y ^ other.y);
        }
    }

    static long records() {
        long sum = 0;
        for (int index = 0; index < 2_000_000; index++) {
            Point point = new Point(index, sum).plus(new Point(3, index));
            sum += Optional.of(point).map(Point::x).orElse(0L) + point.y() % 5;
        }
        return sum;
    }

    interface Term {
        long value(long input);
    }

    static Term term(int depth) {
        if (depth == 0) return input -> input;
        Term left = term(depth - 1), right = term(depth / 2);
        return switch (depth % 4) {
            case 0 -> input -> left.value(input) + right.value(input);
            case 1 -> input -> left.value(input) * 3 - right.value(input);
            case 2 -> input -> left.value(input + 1) ^ right.value(input);
            default -> input -> Math.max(left.value(input), right.value(-input));
        };
    }

    static long dispatch() {
        Term term = term(20);
        long sum = 0;
        for (int input = 0; input < 2000; input++) sum += term.value(input);
        return sum;
    }

    static final ReentrantLock LOCK = new ReentrantLock();
    static long guarded;

    static synchronized void add(long amount) {
        guarded += amount;
    }

    static long locks() {
        Map<Integer, Integer> shared = new ConcurrentHashMap<>();
        guarded = 0;
        for (int index = 0; index < 200_000; index++) {
            add(index);
            LOCK.lock();
            try {
                shared.put(index & 127, index & 63);
            } finally {
                LOCK.unlock();
            }
        }
        return guarded + shared.size();
    }

    static long buffers() {
        ByteBuffer buffer = ByteBuffer.allocate(1 << 16);
        long sum = 0;
        for (int round = 0; round < 100; round++) {
            for (buffer.clear(); buffer.remaining() >= 8; ) buffer.putInt(round).putShort((short) sum++).putChar('x');
            for (buffer.flip(); buffer.hasRemaining(); ) sum += buffer.getLong() >>> 20;
        }
        return sum;
    }

    static final class Signal extends RuntimeException {
        final int payload;

        Signal(int payload) {
            super(null, null, false, false);
            this.payload = payload;
        }
    }

    static int descend(int depth, int payload) {
        if (depth == 0 && payload % 4 == 0) throw new Signal(payload);
        return depth == 0 ? 1 : 1 + descend(depth - 1, payload);
    }

    static long exceptions() {
        long sum = 0;
        for (int index = 0; index < 40_000; index++) {
            try {
                sum += descend(6, index);
            } catch (Signal signal) {
                sum += signal.payload;
            }
        }
        return sum;
    }
}
