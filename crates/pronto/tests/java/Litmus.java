// collect every: 100000
import java.lang.invoke.*;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.function.*;

/** Two threads race over many cells, and never see an outcome that the memory model forbids. */
public class Litmus {
    static final int CELLS = 2000, ROUNDS = 12;
    static final VarHandle X, Y;

    static {
        try {
            X = MethodHandles.lookup().findVarHandle(Cell.class, "x", int.class);
            Y = MethodHandles.lookup().findVarHandle(Cell.class, "y", int.class);
        } catch (ReflectiveOperationException unexpected) {
            throw new AssertionError(unexpected);
        }
    }

    static final class Frozen {
        final int[] values;
        Frozen(int value) { values = new int[] {value}; }
    }

    static final class Cell {
        int x, y, first, second;
        volatile int u, v;
        volatile long wide;
        Frozen published;
    }

    static void race(String name, Consumer<Cell> one, Consumer<Cell> other, Predicate<Cell> isForbidden) throws Exception {
        int forbidden = 0;
        for (int round = 0; round < ROUNDS; round++) {
            Cell[] cells = new Cell[CELLS];
            java.util.Arrays.setAll(cells, index -> new Cell());
            AtomicIntegerArray places = new AtomicIntegerArray(2);
            ObjIntConsumer<Consumer<Cell>> walk = (actor, side) -> {
                for (int index = 0; index < CELLS; index++) {
                    // Keeping step makes the accesses overlap. The wait is bounded, in case there is one processor.
                    places.set(side, index);
                    for (int spin = 0; spin < 30 && places.get(1 - side) < index; spin++) Thread.onSpinWait();
                    actor.accept(cells[index]);
                }
            };
            Thread thread = new Thread(() -> walk.accept(other, 1));
            thread.start();
            while (places.get(1) == 0) Thread.yield();
            walk.accept(one, 0);
            thread.join();
            forbidden += java.util.Arrays.stream(cells).filter(isForbidden).count();
        }
        System.out.println(name + ": " + forbidden);
    }

    public static void main(String[] arguments) throws Exception {
        Predicate<Cell> bothMiss = c -> c.first == 0 && c.second == 0, overtakes = c -> c.first == 1 && c.second == 0;
        race("volatile stores before loads", c -> { c.u = 1; c.first = c.v; }, c -> { c.v = 1; c.second = c.u; }, bothMiss);
        race("volatile mode", c -> { X.setVolatile(c, 1); c.first = (int) Y.getVolatile(c); },
            c -> { Y.setVolatile(c, 1); c.second = (int) X.getVolatile(c); }, bothMiss);
        race("full fences", c -> { c.x = 1; VarHandle.fullFence(); c.first = c.y; }, c -> { c.y = 1; VarHandle.fullFence(); c.second = c.x; }, bothMiss);
        race("volatile message", c -> { c.x = 1; c.u = 1; }, c -> { c.second = c.x; c.first = c.u; c.second = c.x; }, overtakes);
        race("release and acquire", c -> { c.x = 1; Y.setRelease(c, 1); },
            c -> { c.second = c.x; c.first = (int) Y.getAcquire(c); c.second = c.x; }, overtakes);
        race("opaque coherence", c -> X.setOpaque(c, 1), c -> { c.first = (int) X.getOpaque(c); c.second = (int) X.getOpaque(c); }, overtakes);
        race("final fields", c -> c.published = new Frozen(1), c -> {
            Frozen seen = c.published;
            if (seen != null) { c.first = 1; c.second = seen.values == null ? 0 : seen.values[0]; }
        }, overtakes);
        race("whole longs", c -> c.wide = -1, c -> c.first = Long.bitCount(c.wide), c -> c.first % 64 != 0);
        race("one winner", c -> c.first = X.compareAndSet(c, 0, 1) ? 1 : 0, c -> c.second = X.compareAndSet(c, 0, 2) ? 1 : 0, c -> c.first == c.second);
        Consumer<Cell> locked = c -> { synchronized (c) { c.x++; } };
        race("monitors", locked, locked, c -> c.x != 2);

        // These loops end only if their loads are not hoisted.
        Cell flags = new Cell();
        Thread spinner = new Thread(() -> {
            while (flags.u == 0) {}
            while ((int) X.getOpaque(flags) == 0) {}
            while ((int) Y.getAcquire(flags) == 0) {}
        });
        spinner.start();
        for (Runnable raise : java.util.List.<Runnable>of(() -> flags.u = 1, () -> X.setOpaque(flags, 1), () -> Y.setRelease(flags, 1))) {
            Thread.sleep(60);
            raise.run();
        }
        spinner.join();
    }
}
