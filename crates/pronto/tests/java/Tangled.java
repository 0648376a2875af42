// releases: 25
// collect every: 5000
import static java.lang.constant.ConstantDescs.*;

import java.lang.classfile.*;
import java.lang.constant.*;
import java.lang.invoke.*;
import java.util.*;

/** Random graphs of jumps, whose loops have several ways in, as those of Kotlin's coroutines do. */
public class Tangled {
    static final int VALUE = 0, FUEL = 1, OTHER = 2;

    public static void main(String[] arguments) throws Throwable {
        Random random = new Random(3);
        for (int method = 0; method < 60; method++) {
            int blocks = 3 + method % 9;
            byte[] bytes = ClassFile.of().build(ClassDesc.of("Knot"), knot -> knot.withMethodBody(
                "run", MethodTypeDesc.of(CD_int, CD_int, CD_int), ClassFile.ACC_STATIC, code -> write(code, blocks, random)));
            MethodHandles.Lookup knot = MethodHandles.lookup().defineHiddenClass(bytes, true);
            MethodHandle run = knot.findStatic(knot.lookupClass(), "run", MethodType.methodType(int.class, int.class, int.class));
            // Some get hot in one call.
            long sum = method % 3 == 0 ? (int) run.invokeExact(method, 60_000) : 0;
            for (int round = 0; round < 2000; round++) sum = 31 * sum + (int) run.invokeExact(round, round % 23);
            System.out.println(sum);
        }
    }

    static void write(CodeBuilder code, int count, Random random) {
        List<Label> blocks = new ArrayList<>();
        List<java.lang.classfile.instruction.SwitchCase> cases = new ArrayList<>();
        for (int index = 0; index < count; index++) {
            blocks.add(code.newLabel());
            cases.add(java.lang.classfile.instruction.SwitchCase.of(index, blocks.getLast()));
        }
        Label end = code.newLabel();
        code.iconst_1().istore(OTHER).iload(VALUE).loadConstant(count).irem().tableswitch(blocks.getFirst(), cases);
        for (Label block : blocks) {
            int changed = random.nextInt(3) == 0 ? OTHER : VALUE;
            code.labelBinding(block).iinc(FUEL, -1).iload(FUEL).iflt(end);
            code.iload(VALUE).loadConstant(random.nextInt() | 1).imul().iload(OTHER).iadd().iload(FUEL).ixor().istore(changed);
            code.iload(changed).loadConstant(256 << random.nextInt(8)).iand().ifeq(blocks.get(random.nextInt(count)));
            code.goto_(blocks.get(random.nextInt(count)));
        }
        code.labelBinding(end).iload(VALUE).iload(OTHER).isub().ireturn();
    }
}
