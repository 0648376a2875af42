// Each method whose name starts with "fails" meets a null. Prints its name and the message.
import java.lang.reflect.*;

class T {
    static T shared;
    static int[][] grid = new int[2][];
    T next;
    T self = this;
    T[] many = new T[200];
    long count;
    int zero;

    static T none(String a, Object[][] b, StringBuilder c, long d, java.util.List<?> e) { return null; }
    int index() { return 0; }

    void failsOnParameter(long wide, T t) { t.count = wide; }
    static void failsOnStaticParameter(int i, long[] longs) { longs[i] = 1; }
    void failsOnAssignedParameter(T t) { t = null; t.index(); }
    void failsOnParameterAssignedInBranch(T t) { if (zero != 0) t = this; t.index(); }
    void failsOnParameterAssignedInFirstArm(T t) { if (zero != 0) t = this; else count++; t.index(); }
    void failsOnParameterAssignedInLastArm(T t) { if (zero != 0) count++; else t = null; t.index(); }
    void failsOnParameterAssignedLater(T t) { while (zero == 0) t = t.next; }
    void failsOnParameterInHandler(T t) { t = null; try { zero /= zero; } catch (ArithmeticException e) { t.index(); } }
    void failsOnLocal() { String text = null; text.length(); }
    void failsOnField() { next.count++; }
    void failsOnStatic() { shared.toString(); }
    void failsOnLongChain() { self.self.self.self.self.self.next.index(); }
    void failsOnElement(int i) { grid[i][0]++; }
    void failsOnConstantIndex() { many[150].index(); }
    void failsOnComputedIndex(int i) { many[i + 1].index(); }
    void failsOnCalledIndex() { many[self.index()].index(); }
    void failsOnDeepElement() { T[][][][][][] deep = new T[1][1][1][1][1][1]; deep[0][0][0][0][0][0].index(); }
    void failsOnElementOfNew() { (new T[1])[0].index(); }
    void failsOnResult() { none(null, null, null, 0, null).index(); }
    void failsOnFieldOfResult() { java.util.Objects.requireNonNull(this).next.index(); }
    void failsOnFieldOfNew() { new T().next.index(); }
    void failsOnChoice(T a, T b) { (zero == 0 ? a : b).index(); }
    void failsOnChoiceOfField(T a, T b) { count = (zero == 0 ? a : b).count; }
    void failsAfterChoiceOfArgument(T t) { t.equals(zero == 0 ? "a" : "b"); }
    void failsOnCast(Object o) { ((String) o).length(); }
    void failsOnThrow() { throw null; }
    void failsOnLock(Object lock) { synchronized (lock) { count++; } }
    void failsOnLength(byte[] bytes) { zero = bytes.length; }
    void failsOnBooleans(boolean[] flags) { count = flags[0] ? 1 : 0; }
    void failsOnClone(String[] texts) { texts.clone(); }
    void failsOnInterface(Runnable task) { task.run(); }

    public static void main(String[] unused) throws Exception {
        for (Method method : T.class.getDeclaredMethods()) {
            if (!method.getName().startsWith("fails")) continue;
            Object[] arguments = new Object[method.getParameterCount()];
            java.util.Arrays.setAll(arguments, i -> method.getParameterTypes()[i].isPrimitive() ? 0 : null);
            try {
                method.invoke(new T(), arguments);
            } catch (InvocationTargetException e) {
                System.out.println(method.getName() + " " + e.getCause().getMessage());
            }
        }
    }
}
