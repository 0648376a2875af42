// releases: 25
// collect every: 3000
import static java.lang.constant.ConstantDescs.*;

import java.lang.classfile.*;
import java.lang.constant.*;
import java.util.*;

/** Linkage errors that no compiler would let happen. */
public class Linking {
    public static class Token {}

    public interface Source {
        Token take();
    }

    public static class Implementation implements Source {
        public Token take() { return new Token(); }
    }

    /** Defines its own copies of the classes that it is given the names of. */
    static class Selfish extends ClassLoader {
        final List<String> own;

        Selfish(String... own) { this.own = List.of(own); }

        Class<?> define(byte[] bytes) { return defineClass(null, bytes, 0, bytes.length); }

        @Override protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            try (var in = getSystemResourceAsStream(name + ".class")) {
                return own.contains(name) ? define(in.readAllBytes()) : super.loadClass(name, resolve);
            } catch (java.io.IOException unexpected) {
                throw new AssertionError(unexpected);
            }
        }
    }

    static void attempt(java.util.concurrent.Callable<?> action) {
        try {
            System.out.println(action.call());
        } catch (Throwable thrown) {
            System.out.println(Objects.requireNonNullElse(thrown.getCause(), thrown).toString().replaceAll("@\\w+", "@"));
        }
    }

    /** Loads classes from the given bytes, each once two threads have asked for one. */
    static class Meeting extends ClassLoader {
        static { registerAsParallelCapable(); }

        final java.util.concurrent.CountDownLatch both = new java.util.concurrent.CountDownLatch(2);

        @Override protected Class<?> findClass(String name) {
            both.countDown();
            while (both.getCount() > 0) Thread.yield();
            byte[] bytes = ClassFile.of().build(ClassDesc.of(name), type -> type.withSuperclass(ClassDesc.of(name.equals("Hen") ? "Egg" : "Hen")));
            return defineClass(name, bytes, 0, bytes.length);
        }
    }

    static void circleFromBothEnds() throws Exception {
        Meeting loader = new Meeting();
        var tasks = List.of("Hen", "Egg").stream().map(name -> new java.util.concurrent.FutureTask<>(() -> loader.loadClass(name))).toList();
        tasks.forEach(task -> new Thread(task).start());
        for (var task : tasks) {
            while (!task.isDone()) Thread.yield();
            System.out.println(task.exceptionNow().getClass());
        }
    }

    static final MethodTypeDesc NUMBER = MethodTypeDesc.of(CD_int);

    /** A public class with a constructor, and with `int number()` unless its flags are -1. */
    static byte[] numbered(String name, String parent, int version, int flags, int number, String... interfaces) {
        return ClassFile.of().build(ClassDesc.of(name), type -> {
            type.withVersion(version, 0).withSuperclass(ClassDesc.of(parent)).withInterfaceSymbols(Arrays.stream(interfaces).map(ClassDesc::of).toList())
                .withFlags(ClassFile.ACC_PUBLIC | (flags == -1 ? 0 : flags & ClassFile.ACC_ABSTRACT))
                .withMethodBody(INIT_NAME, MTD_void, ClassFile.ACC_PUBLIC, code -> code.aload(0).invokespecial(ClassDesc.of(parent), INIT_NAME, MTD_void).return_());
            if (flags != -1) type.withMethod("number", NUMBER, flags, method -> {
                if ((flags & ClassFile.ACC_ABSTRACT) == 0) method.withCode(code -> code.loadConstant(number).ireturn());
            });
        });
    }

    public static class Top { public int number() { return 1; } }
    public interface Numbered { int number(); }
    public interface Defaulted extends Numbered { default void other() {} }
    public interface Copyable { Object clone(); }

    static Object create(byte[]... classes) throws Exception {
        Selfish loader = new Selfish();
        return Arrays.stream(classes).map(loader::define).toList().getLast().getConstructor().newInstance();
    }

    static void selection() {
        int visible = ClassFile.ACC_PUBLIC;
        attempt(() -> ((Top) create(numbered("Middle", "Linking$Top", 52, visible | ClassFile.ACC_ABSTRACT, 0), numbered("Bottom", "Middle", 52, -1, 0))).number());
        for (int version : new int[] {50, 51}) {
            attempt(() -> ((Top) create(numbered("a.Middle", "Linking$Top", 51, 0, 2), numbered("b.Bottom", "a.Middle", version, visible, 3))).number());
        }
        attempt(() -> ((Numbered) create(numbered("a.Middle", "Linking$Top", 52, 0, 2), numbered("b.Bottom", "a.Middle", 52, visible, 3, "Linking$Numbered"))).number());
        for (String implemented : List.of("Linking$Numbered", "Linking$Defaulted")) {
            attempt(() -> ((Numbered) create(numbered("a.Empty", "java.lang.Object", 52, -1, 0, implemented))).number());
        }
        attempt(() -> ((Copyable) create(numbered("Empty", "java.lang.Object", 52, -1, 0, "Linking$Copyable"))).clone());
    }

    /** An interface calls its private method on an object that implements it, and then on one that does not. */
    static void foreignReceiver() throws Exception {
        ClassDesc self = ClassDesc.of("Private");
        Selfish loader = new Selfish();
        var call = loader.define(ClassFile.of().build(self, type -> type.withFlags(ClassFile.ACC_PUBLIC | ClassFile.ACC_INTERFACE | ClassFile.ACC_ABSTRACT)
            .withMethodBody("own", NUMBER, ClassFile.ACC_PRIVATE, code -> code.iconst_5().ireturn())
            .withMethodBody("call", MethodTypeDesc.of(CD_int, CD_Object), ClassFile.ACC_PUBLIC | ClassFile.ACC_STATIC,
                code -> code.aload(0).invokestatic(self, "pass", MethodTypeDesc.of(CD_int, self), true).ireturn())
            .withMethodBody("pass", MethodTypeDesc.of(CD_int, self), ClassFile.ACC_STATIC | ClassFile.ACC_PRIVATE,
                code -> code.aload(0).invokespecial(self, "own", NUMBER, true).ireturn()))).getMethod("call", Object.class);
        Object proper = loader.define(numbered("Proper", "java.lang.Object", 52, -1, 0, "Private")).getConstructor().newInstance();
        for (int round = 0; round < 50; round++) call.invoke(null, proper);
        attempt(() -> call.invoke(null, "text"));
    }

    static class Plain {}

    /** A class without an initializer can be first used where the stack is full. */
    static Object atTheBottom() {
        try {
            return atTheBottom();
        } catch (StackOverflowError full) {
            return new Plain();
        }
    }

    public static void main(String[] arguments) throws Exception {
        circleFromBothEnds();
        selection();
        foreignReceiver();
        Plain.class.getDeclaredMethods();
        System.out.println(atTheBottom().getClass());
        new Token();
        Selfish loader = new Selfish("Linking$Token", "Linking$Implementation");
        loader.loadClass("Linking$Token");
        attempt(() -> loader.loadClass("Linking$Implementation").getConstructor().newInstance());
        attempt(() -> loader.loadClass("Linking$Token"));

        var missing = MethodHandleDesc.of(DirectMethodHandleDesc.Kind.STATIC, CD_Object, "absent", "(LAbsent;)V");
        byte[] bytes = ClassFile.of().build(ClassDesc.of("Handle"), handle -> handle.withFlags(ClassFile.ACC_PUBLIC)
            .withMethodBody("get", MethodTypeDesc.of(CD_Object), ClassFile.ACC_PUBLIC | ClassFile.ACC_STATIC, code -> code.ldc(missing).areturn()));
        attempt(() -> loader.define(bytes).getMethod("get").invoke(null));

        // A hidden class is not the class that its own descriptors name.
        ClassDesc self = ClassDesc.of("Linking");
        byte[] impostor = ClassFile.of().build(self, type -> type.withMethodBody("self", MethodTypeDesc.of(self), 0, code -> code.aload(0).areturn()));
        try {
            java.lang.invoke.MethodHandles.lookup().defineHiddenClass(impostor, true);
        } catch (VerifyError refused) {
            System.out.println("not itself");
        }
        var handle = java.lang.invoke.MethodHandles.arrayElementVarHandle(int[].class);
        attempt(() -> java.lang.invoke.VarHandle.class.getMethod("get", Object[].class).invoke(handle, (Object) new Object[0]));

        java.lang.reflect.Proxy.newProxyInstance(null, new Class<?>[] {Runnable.class}, (_, _, _) -> null);
        System.out.println(Arrays.asList(Package.getPackages()).contains(null));
    }
}
