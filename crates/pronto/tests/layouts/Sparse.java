import java.util.*;

/** Keeps objects behind 64 GB of arrays. Those are hardly touched and never move, so they take almost no memory. */
public class Sparse {
    static final long[][] ARRAYS = new long[4][];

    public static void main(String[] arguments) {
        // Whatever dies below the arrays would make them slide down.
        System.gc();
        long bytes = 0;
        for (int index = 0; index < ARRAYS.length; index++) {
            long[] array = ARRAYS[index] = new long[Integer.MAX_VALUE - 8];
            array[array.length - 1] = array.length;
        }
        List<Long> list = new LinkedList<>();
        for (long number = 0; number < 3_000_000; number++) {
            synchronized (list) {
                list.add(number);
            }
        }
        System.gc();
        long sum = 0;
        for (long number : list) sum += number;
        for (long[] array : ARRAYS) bytes += (array[array.length - 1] + 9) * Long.BYTES;
        System.out.printf("%d GB in %d arrays, and a list that sums to %d%n", bytes >> 30, ARRAYS.length, sum);
    }
}
