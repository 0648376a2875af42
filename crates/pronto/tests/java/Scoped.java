// releases: 25
// collect every: 200000
// options: -Xss256k
/** A binding ends with its call, also if the stack overflows while it is being undone. */
public class Scoped {
    static final ScopedValue<Integer> DEPTH = ScopedValue.newInstance();
    static int wrong;

    static int pad(int frames, Runnable rest) {
        if (frames == 0) rest.run();
        return frames == 0 ? 0 : pad(frames - 1, rest) + 1;
    }

    static void descend(int padding) {
        Integer own = DEPTH.get();
        try {
            ScopedValue.where(DEPTH, own + 1).run(() -> pad(padding, () -> descend(padding)));
        } catch (StackOverflowError full) {
            if (!own.equals(DEPTH.get())) wrong++;
        }
    }

    public static void main(String[] arguments) {
        for (int round = 0; round < 600; round++) {
            int padding = round % 13;
            pad(round % 47, () -> ScopedValue.where(DEPTH, 0).run(() -> descend(padding)));
        }
        System.out.println(wrong + " " + DEPTH.isBound());
    }
}
