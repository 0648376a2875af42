// releases: 25
// options: -Djdk.attach.allowAttachSelf -XX:+EnableDynamicAgentLoading
// collect every: 20000
import com.sun.tools.attach.VirtualMachine;
import java.lang.classfile.*;
import java.lang.classfile.instruction.ConstantInstruction;
import java.lang.constant.*;
import java.lang.instrument.*;
import java.nio.file.*;
import java.security.ProtectionDomain;
import java.util.jar.*;

/** An agent that attaches to its own VM, and changes classes as they load, while they run and once they are hot. */
public class Agents {
    static Instrumentation instrumentation;
    static volatile int answer = 1;

    public static void agentmain(String options, Instrumentation given) {
        System.out.println("agent with " + options);
        instrumentation = given;
    }

    static class Subject {
        final int fixed;

        Subject() { fixed = 4242; }

        private int inner() { return 4242; }
        int get() { return inner(); }

        static String whileRunning(Runnable change) {
            change.run();
            return 4242 + new Subject().get() + " in " + new Throwable().getStackTrace()[0].getMethodName();
        }
    }

    static byte[] replace(byte[] bytes, ConstantDesc old, ConstantDesc replacement) {
        return ClassFile.of().transformClass(ClassFile.of().parse(bytes), ClassTransform.transformingMethodBodies((code, element) -> {
            if (element instanceof ConstantInstruction constant && constant.constantValue().equals(old)) code.loadConstant(replacement);
            else code.with(element);
        }));
    }

    static void retransform(int value, Class<?>... classes) {
        try {
            answer = value;
            instrumentation.retransformClasses(classes);
        } catch (UnmodifiableClassException refused) {
            System.out.println("unmodifiable");
        }
    }

    static long hot(Subject subject) {
        long sum = 0;
        for (int round = 0; round < 3_000_000; round++) sum += subject.get();
        return sum;
    }

    static class Marked {
        @Deprecated(since = "first") int field;
        @Deprecated(since = "first") void method() {}
    }

    /** Objects from before a redefinition keep their annotations, although the new pool has another order. */
    static void reflectAfterRedefining() throws Exception {
        var before = Marked.class.getDeclaredMethod("method");
        byte[] bytes = Agents.class.getResourceAsStream("Agents$Marked.class").readAllBytes();
        bytes = new String(bytes, "ISO-8859-1").replace("first", "later").getBytes("ISO-8859-1");
        ClassFile reordering = ClassFile.of(ClassFile.ConstantPoolSharingOption.NEW_POOL);
        instrumentation.redefineClasses(new ClassDefinition(Marked.class, reordering.transformClass(reordering.parse(bytes), ClassTransform.ACCEPT_ALL)));
        for (var member : java.util.List.of(before, Marked.class.getDeclaredMethod("method"), Marked.class.getDeclaredField("field"))) {
            System.out.println(member.getAnnotation(Deprecated.class).since());
        }
    }

    static byte[] withoutStackMaps(ConstantDesc result) {
        return ClassFile.of().build(ClassDesc.of("Aged"), type -> type.withVersion(49, 0)
            .withMethodBody("get", MethodTypeDesc.of(ConstantDescs.CD_int), ClassFile.ACC_STATIC, code -> code.ldc(result).ireturn()));
    }

    static void redefineWithoutStackMaps() throws Exception {
        Class<?> aged = java.lang.invoke.MethodHandles.lookup().defineClass(withoutStackMaps(1));
        instrumentation.redefineClasses(new ClassDefinition(aged, withoutStackMaps(2)));
        try {
            instrumentation.redefineClasses(new ClassDefinition(aged, withoutStackMaps("text")));
        } catch (VerifyError refused) {
            System.out.println("still " + aged.getDeclaredMethod("get").invoke(null));
        }
    }

    static void attach() throws Exception {
        Manifest manifest = new Manifest(new java.io.ByteArrayInputStream(
            "Manifest-Version: 1.0\nAgent-Class: Agents\nCan-Redefine-Classes: true\nCan-Retransform-Classes: true\n".getBytes()));
        new JarOutputStream(Files.newOutputStream(Path.of("agent.jar")), manifest).close();
        VirtualMachine self = VirtualMachine.attach("" + ProcessHandle.current().pid());
        self.loadAgent("agent.jar", "options");
        System.out.println(self.getSystemProperties().get("jdk.attach.allowAttachSelf").equals(""));
        self.detach();
    }

    public static void main(String[] arguments) throws Exception {
        attach();
        reflectAfterRedefining();
        redefineWithoutStackMaps();
        ClassFileTransformer transformer = new ClassFileTransformer() {
            @Override public byte[] transform(ClassLoader loader, String name, Class<?> old, ProtectionDomain domain, byte[] bytes) {
                return name.equals("Agents$Subject") ? replace(bytes, 4242, answer)
                    : name.equals("java/util/OptionalInt") && old != null ? replace(bytes, "OptionalInt.empty", "nothing") : null;
            }
        };
        replace(Agents.class.getResourceAsStream("Agents.class").readAllBytes(), 0, 0);
        instrumentation.addTransformer(transformer, true);
        Subject subject = new Subject();
        for (int value = 2; value < 5; value++) {
            System.out.println(hot(subject) + " " + new Subject().fixed);
            retransform(value, Subject.class);
        }
        System.out.println(Subject.whileRunning(() -> retransform(100, Subject.class)));
        retransform(5, java.util.OptionalInt.class);
        System.out.println(java.util.OptionalInt.empty());

        instrumentation.removeTransformer(transformer);
        retransform(0, Subject.class, java.util.OptionalInt.class);
        System.out.println(subject.get() + " " + java.util.OptionalInt.empty());
        retransform(0, int.class);

        byte[] bytes = Agents.class.getResourceAsStream("Agents$Subject.class").readAllBytes();
        instrumentation.redefineClasses(new ClassDefinition(Subject.class, replace(bytes, 4242, 7)));
        System.out.println(subject.get());
        byte[] wider = ClassFile.of().transformClass(ClassFile.of().parse(bytes),
            ClassTransform.endHandler(builder -> builder.withField("more", ConstantDescs.CD_int, 0)));
        for (byte[] bad : new byte[][] {wider, replace(bytes, 4242, "text"), new byte[3]}) {
            try {
                instrumentation.redefineClasses(new ClassDefinition(Subject.class, bad));
            } catch (UnsupportedOperationException | LinkageError refused) {
                System.out.println(refused.getClass() + " " + subject.get());
            }
        }
        System.out.println(java.util.List.of(instrumentation.getAllLoadedClasses()).contains(Subject.class));
    }
}
