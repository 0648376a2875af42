// A class with many kinds of instruction, stack map and attribute, for damaging at random.
record T(long total, String[] names) {
    static final double RATE = 1.5;

    T(boolean empty) { this(empty ? 0 : 1L << 40, new String[empty ? 0 : 1]); }

    Object mix(int key, double[][] grid) throws Exception {
        long sum = total;
        for (int i = 0; i < grid.length; i++) {
            double cell = grid[i][key] += RATE;
            switch (i) {
                case 0, 1, 2 -> sum += cell;
                case 3 -> sum ^= names[i].length();
                default -> { continue; }
            }
        }
        try {
            synchronized (this) {
                Runnable task = () -> names[0] = "n" + key;
                task.run();
            }
        } catch (RuntimeException e) {
            return e instanceof Comparable<?> c ? c : new int[2][3];
        } finally {
            sum--;
        }
        return switch (key) {
            case -100, 5000 -> new T(sum > 0);
            default -> (T) names.clone()[0].transform(name -> this);
        };
    }
}
