// releases: 25
// collect every: 3000
import static java.lang.constant.ConstantDescs.*;

import java.lang.classfile.*;
import java.lang.classfile.instruction.DiscontinuedInstruction.*;
import java.lang.constant.*;
import java.util.function.Consumer;

/** Class files without stack maps, which the JDK's own verifier checks. */
public class OldClasses extends ClassLoader {
    static void run(Consumer<CodeBuilder> body) throws Exception {
        byte[] bytes = ClassFile.of(ClassFile.StackMapsOption.DROP_STACK_MAPS).build(ClassDesc.of("Old"), old -> old
            .withVersion(48, 0).withFlags(ClassFile.ACC_PUBLIC)
            .withMethodBody("run", MethodTypeDesc.of(CD_int), ClassFile.ACC_PUBLIC | ClassFile.ACC_STATIC, body));
        try {
            System.out.println(new OldClasses().defineClass("Old", bytes, 0, bytes.length).getMethod("run").invoke(null));
        } catch (VerifyError refused) {
            System.out.println(refused);
        }
    }

    public static void main(String[] arguments) throws Exception {
        run(code -> {
            Label subroutine = code.newLabel();
            code.iconst_1().istore(0).with(JsrInstruction.of(subroutine)).with(JsrInstruction.of(subroutine)).iload(0).ireturn()
                .labelBinding(subroutine).astore(1).iinc(0, 20).with(RetInstruction.of(1));
        });
        run(code -> code.trying(
            block -> block.aconst_null().athrow(),
            handlers -> handlers.catching(CD_Exception, block -> block.pop().ldc("four")
                .invokevirtual(CD_String, "length", MethodTypeDesc.of(CD_int)).ireturn())));
        run(code -> code.ldc("text").ireturn());
        run(code -> code.ldc("text").invokevirtual(CD_Integer, "intValue", MethodTypeDesc.of(CD_int)).ireturn());
    }
}
