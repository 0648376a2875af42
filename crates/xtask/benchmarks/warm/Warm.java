import java.util.LinkedHashMap;
import java.util.Map;

/** A list of workloads that are timed once they are warm. */
final class Warm {
    static final long NANOS_FOR_EACH = 1_000_000_000;
    static final int FEWEST_ROUNDS = 8;

    interface Workload {
        long run() throws Throwable;
    }

    private final Map<String, Workload> workloads = new LinkedHashMap<>();

    Warm add(String name, Workload workload) {
        workloads.put(name, workload);
        return this;
    }

    /** Prints each named workload's name, its result and its best time in microseconds. Without names, it lists them. */
    void time(String[] names) throws Throwable {
        if (names.length == 0) workloads.keySet().forEach(System.out::println);
        for (String name : names) {
            long best = Long.MAX_VALUE, result = 0, end = System.nanoTime() + NANOS_FOR_EACH;
            for (int round = 0; round < FEWEST_ROUNDS || System.nanoTime() < end; round++) {
                long start = System.nanoTime();
                result = workloads.get(name).run();
                best = Math.min(best, System.nanoTime() - start);
            }
            System.out.println(name + " " + result + " " + best / 1000);
        }
    }
}
