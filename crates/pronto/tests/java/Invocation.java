// collect every: 300
import java.lang.annotation.*;
import java.lang.invoke.*;
import java.lang.reflect.*;
import java.util.*;
import java.util.function.*;

/** Dispatch through bytecode, lambdas, method handles, variable handles, reflection and proxies. */
public class Invocation {
    @Retention(RetentionPolicy.RUNTIME) @interface Tag { String value(); int[] numbers() default {1, 2}; }

    sealed interface Shape permits Square, Circle {
        double area();
        default String describe() { return prefix() + area(); }
        private String prefix() { return getClass().getSimpleName() + " "; }
    }

    record Square(@Tag("side") double side) implements Shape { public double area() { return side * side; } }
    record Circle(float radius) implements Shape { public double area() { return 3 * radius * radius; } }

    static volatile long counter;

    static String many(int a, long b, float c, double d, byte e, char f, short g, boolean h, Object i) {
        return a + " " + b + " " + c + " " + d + " " + e + " " + f + " " + g + " " + h + " " + i;
    }

    public static void main(String[] arguments) throws Throwable {
        List<Shape> shapes = List.of(new Square(2), new Circle(1.5f));
        shapes.stream().map(Shape::describe).forEach(System.out::println);
        System.out.println(shapes);
        System.out.println(Function.<Integer>identity().andThen(n -> n + 1).compose((String s) -> s.length()).apply("four"));

        MethodHandles.Lookup lookup = MethodHandles.lookup();
        Method many = Arrays.stream(Invocation.class.getDeclaredMethods()).filter(m -> m.getName().equals("many")).findAny().get();
        Object[] values = {1, 2L, 3f, 4d, (byte) -5, 'c', (short) -7, true, null};
        System.out.println(many.invoke(null, values) + " | " + lookup.unreflect(many).invokeWithArguments(values));
        MethodHandle area = lookup.findVirtual(Shape.class, "area", MethodType.methodType(double.class));
        System.out.println((double) area.invokeExact(shapes.get(1)) + " " + area.asType(area.type().generic()).invoke(shapes.get(0)));
        MutableCallSite site = new MutableCallSite(MethodHandles.constant(int.class, 1));
        MethodHandle invoker = site.dynamicInvoker();
        site.setTarget(MethodHandles.constant(int.class, 2));
        System.out.println((int) invoker.invokeExact());
        VarHandle handle = lookup.findStaticVarHandle(Invocation.class, "counter", long.class);
        System.out.println(handle.compareAndSet(0L, 5L) + " " + (long) handle.getAndAdd(2L) + " " + counter);

        System.out.println(Square.class.getRecordComponents()[0].getAnnotation(Tag.class).value());
        System.out.println(Arrays.toString(Shape.class.getPermittedSubclasses()) + Square.class.getDeclaringClass());
        Supplier<?> proxy = (Supplier<?>) Proxy.newProxyInstance(null, new Class<?>[] {Supplier.class}, (self, method, given) -> method.toString());
        System.out.println(proxy.get());
        System.out.println(StackWalker.getInstance().<List<String>>walk(frames -> frames.map(Object::toString).toList()));
    }
}
