/** Each method shows one thing that the optimizer does. Those that come first run first. */
public class Samples {
    record Pair(int left, int right) {}

    static int escape(int left, int right) {
        Pair pair = new Pair(left, right);
        synchronized (pair) {
            return pair.left() + pair.right();
        }
    }

    static int box(int number) {
        Object boxed = number;
        return boxed instanceof Integer unboxed ? unboxed * 9 : 0;
    }

    int total;

    static void loop(Samples owner, int[] numbers, int count) {
        for (int index = 0; index < count; index++) owner.total = 31 * owner.total + numbers[index];
    }

    static int prune(int number) {
        if (number < 0) throw new IllegalArgumentException("negative: " + number);
        return number % 8;
    }

    public static void main(String[] arguments) {
        Samples owner = new Samples();
        int[] numbers = new int[40];
        for (int round = 0; round < 1000; round++) {
            numbers[round % 40] = escape(round, 1) + box(round) + prune(round);
            loop(owner, numbers, 40);
        }
    }
}
