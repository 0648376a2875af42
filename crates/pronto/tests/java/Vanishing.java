// collect every: 2000
import java.lang.invoke.MethodHandles;
import java.lang.ref.WeakReference;
import java.util.Arrays;

/** Boxes, locks and calls that the optimizer removes are all there when a guess fails at last. */
public class Vanishing {
    static final int ROUNDS = 40_000;

    public static void main(String[] arguments) throws Throwable {
        long sum = 0;
        for (int round = 0; round <= ROUNDS; round++) {
            boolean isLast = round == ROUNDS;
            sum += boxes(isLast ? 7 : round, isLast) + locks(round, isLast) + leaves(round, isLast) + asks() + rows(round, isLast);
        }
        System.out.println(sum);
        int[] numbers = new int[300];
        for (int round = 0; round < 3000; round++) sum += strides(numbers, 0, numbers.length - round % 7);
        for (int limit : new int[] {Integer.MIN_VALUE, Integer.MIN_VALUE + 5, -1, 0, 1, 9, 10, 11}) sum = 31 * sum + strides(numbers, 0, limit);
        try {
            strides(numbers, 250, 320);
        } catch (ArrayIndexOutOfBoundsException beyond) {
            System.out.println(beyond.getMessage());
        }
        System.out.println(sum + " " + Arrays.hashCode(numbers));
    }

    static long boxes(int number, boolean isLast) {
        Integer small = number, large = number + 1000;
        Long wide = (long) -number;
        Character letter = (char) number;
        Object[] held = {large, (short) number, (byte) number};
        if (isLast) {
            System.out.println((small == (Integer) 7) + " " + (wide == (Long) (-7L)) + " " + (letter == (Character) '\7'));
            System.out.println((held[0] == large) + " " + (large == (Integer) 1007) + " " + Arrays.toString(held));
        }
        return small + (Integer) held[0] + wide + letter + (Short) held[1] + (Byte) held[2];
    }

    static long locks(int number, boolean isLast) {
        Object lock = new Object();
        synchronized (lock) {
            synchronized (lock) {
                if (isLast) System.out.println(Thread.holdsLock(lock));
            }
            if (isLast) System.out.println(Thread.holdsLock(lock));
        }
        if (isLast) System.out.println(Thread.holdsLock(lock));
        return number;
    }

    static final class Account {
        int balance;

        synchronized int add(int amount, boolean fails) throws Throwable {
            return balance += (int) check.invokeExact(amount, fails);
        }
    }

    /** Through a handle that is no constant, so the exception comes from a call and not from an exit. */
    static java.lang.invoke.MethodHandle check;

    static int check(int amount, boolean fails) {
        if (fails) throw new IllegalStateException();
        return amount;
    }

    static {
        try {
            check = MethodHandles.lookup().unreflect(Vanishing.class.getDeclaredMethod("check", int.class, boolean.class));
        } catch (ReflectiveOperationException missing) {
            throw new AssertionError(missing);
        }
    }

    static long leaves(int number, boolean isLast) throws Throwable {
        Account account = new Account();
        try {
            return account.add(number, false) + account.add(1, isLast);
        } catch (IllegalStateException refused) {
            System.out.println(Thread.holdsLock(account) + " " + account.balance);
            return 0;
        }
    }

    static final class Asker {
        static Class<?> caller() {
            return MethodHandles.lookup().lookupClass();
        }
    }

    static final WeakReference<Class<?>> ASKER = new WeakReference<>(Asker.class);

    static long asks() {
        return (ASKER.refersTo(Asker.caller()) ? 1 : 0) + (ASKER.refersTo(MethodHandles.lookup().lookupClass()) ? 2 : 0);
    }

    static long rows(int number, boolean isLast) {
        try {
            long[][] rows = new long[2][isLast ? -3 : number % 4];
            return rows[1].length + (rows[0] == rows[1] ? 9 : 0) + Short.reverseBytes((short) number) + Character.reverseBytes((char) number);
        } catch (NegativeArraySizeException refused) {
            System.out.println(refused.getMessage());
            return 0;
        }
    }

    static int strides(int[] numbers, int start, int limit) {
        int hash = 1;
        for (int index = start; index < limit; index += 3) numbers[index] = hash = 31 * hash + numbers[index] + index;
        return hash;
    }
}
