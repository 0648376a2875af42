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

    public static void main(String[] arguments) throws Exception {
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
