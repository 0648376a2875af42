// releases: 25
// options: -Xss32m
// collect every: 200000
import static java.lang.constant.ConstantDescs.*;

import java.lang.classfile.*;
import java.lang.classfile.instruction.DiscontinuedInstruction.*;
import java.lang.constant.*;
import java.util.*;
import java.util.function.*;

/** Classes at the limits of the format. With an argument, it scales them by that percentage and prints their times too. */
public class Extremes extends ClassLoader {
    static int percent = 100;
    static boolean isTimed;
    final Map<String, byte[]> files = new HashMap<>();

    @Override protected Class<?> findClass(String name) {
        return defineClass(name, files.get(name), 0, files.get(name).length);
    }

    Extremes with(String name, Consumer<ClassBuilder> content) {
        files.put(name, ClassFile.of().build(ClassDesc.of(name), type -> content.accept(type.withFlags(ClassFile.ACC_PUBLIC))));
        return this;
    }

    static Consumer<ClassBuilder> method(Consumer<CodeBuilder> body) {
        return type -> type.withMethodBody("run", MethodTypeDesc.of(CD_int, CD_int), ClassFile.ACC_PUBLIC | ClassFile.ACC_STATIC, body);
    }

    void run(String name) throws Exception {
        long started = System.nanoTime(), sum = 0;
        var method = loadClass(name).getMethod("run", int.class);
        for (int round = 0; round < 40; round++) sum += (int) method.invoke(null, round);
        System.out.println(name + " " + sum + (isTimed ? " " + (System.nanoTime() - started) / 1000 + " us" : ""));
    }

    static void check(String name, int largest, BiConsumer<CodeBuilder, Integer> body) throws Exception {
        new Extremes().with(name, method(code -> body.accept(code, largest * percent / 100))).run(name);
    }

    static void nest(CodeBuilder code, int level, int levels) {
        Label inner = code.newLabel();
        code.astore(level).iinc(0, level);
        if (level < levels) code.with(JsrInstruction.of(inner));
        code.with(RetInstruction.of(level));
        if (level < levels) nest(code.labelBinding(inner), level + 1, levels);
    }

    public static void main(String[] arguments) throws Exception {
        isTimed = arguments.length > 0;
        if (isTimed) percent = Integer.parseInt(arguments[0]);
        check("Branches", 7000, (code, count) -> {
            for (int index = 0; index < count; index++) code.iload(0).ifThen(then -> then.iinc(0, 3));
            code.iload(0).ireturn();
        });
        check("Calls", 9000, (code, count) -> {
            for (int index = 0; index < count; index++) code.iload(0).invokestatic(CD_String, "valueOf", MethodTypeDesc.of(CD_String, CD_int)).pop();
            code.invokestatic(ClassDesc.of("java.lang.System"), "gc", MTD_void).iload(0).ireturn();
        });
        check("Operands", 30_000, (code, count) -> {
            for (int index = 0; index < count; index++) code.iload(0);
            for (int index = 1; index < count; index++) code.iadd();
            code.ireturn();
        });
        check("Locals", 65_000, (code, count) -> {
            for (int index = 1; index < count; index += 20) code.iload(0).istore(index);
            code.iload(1).ireturn();
        });
        check("Handlers", 4000, (code, count) -> {
            for (int index = 0; index < count; index++) {
                code.trying(body -> body.iload(0).iload(0).idiv().pop(), handlers -> handlers.catchingAll(handler -> handler.pop().iinc(0, 1)));
            }
            code.iload(0).ireturn();
        });
        int fields = 65_000 * percent / 100, depth = 1000 * percent / 100, levels = 200 * percent / 100;
        new Extremes().with("Constants", method(code -> code.getstatic(ClassDesc.of("Constants"), "f" + (fields - 1), CD_int).ireturn()).andThen(type -> {
            for (int index = 0; index < fields; index++) type.withField("f" + index, CD_int, ClassFile.ACC_STATIC);
        })).run("Constants");
        new Extremes().with("Methods", method(code -> code.iload(0).ireturn()).andThen(type -> {
            for (int index = 0; index < fields / 4; index++) type.withMethodBody("m" + index, MTD_void, ClassFile.ACC_PUBLIC, CodeBuilder::return_);
        })).run("Methods");
        Extremes deep = new Extremes().with("Level0", method(code -> code.iload(0).ireturn()));
        for (int level = 1; level <= depth; level++) {
            String parent = "Level" + (level - 1);
            deep.with("Level" + level, type -> type.withSuperclass(ClassDesc.of(parent)).withMethodBody(parent, MTD_void, 0, CodeBuilder::return_));
        }
        deep.run("Level" + depth);
        Consumer<ClassBuilder> old = type -> type.withVersion(49, 0);
        new Extremes().with("Subroutines", old.andThen(method(code -> {
            Label first = code.newLabel();
            nest(code.with(JsrInstruction.of(first)).iload(0).ireturn().labelBinding(first), 1, levels);
        }))).run("Subroutines");
    }
}
