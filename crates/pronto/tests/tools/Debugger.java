import com.sun.jdi.*;
import com.sun.jdi.event.*;
import com.sun.jdi.request.*;
import java.nio.charset.StandardCharsets;
import java.nio.file.*;
import java.util.*;

/** Debugs `Debugged` on the VM of the first argument, and prints what it sees. The second is that class's source. */
public class Debugger {
    static VirtualMachine vm;
    static EventRequestManager requests;
    static List<String> source;
    static ClassType program;
    static ThreadReference thread;

    /** Runs to the next event of a request, which is then deleted. */
    static <E extends Event> E await(EventRequest request, Class<E> sort) throws Exception {
        request.enable();
        vm.resume();
        E event = sort.cast(vm.eventQueue().remove().iterator().next());
        requests.deleteEventRequest(request);
        if (event instanceof LocatableEvent at) {
            thread = at.thread();
            show(sort.getSimpleName(), at.location(), thread.name());
        }
        return event;
    }

    static void runTo(String mark) throws Exception {
        int line = 1;
        while (!source.get(line - 1).endsWith("// " + mark)) line++;
        await(requests.createBreakpointRequest(program.locationsOfLine(line).get(0)), BreakpointEvent.class);
    }

    static void step(int depth) throws Exception {
        await(requests.createStepRequest(thread, StepRequest.STEP_LINE, depth), StepEvent.class);
    }

    static void show(Object... parts) {
        System.out.println(Arrays.toString(parts));
    }

    static void showLocals(int depth) throws Exception {
        StackFrame frame = thread.frame(depth);
        for (LocalVariable local : frame.visibleVariables()) {
            if (!(frame.getValue(local) instanceof ObjectReference it) || it instanceof StringReference) {
                show(local.name(), frame.getValue(local));
            }
        }
    }

    static void set(String name, Value value) throws Exception {
        thread.frame(0).setValue(thread.frame(0).visibleVariableByName(name), value);
    }

    static void stepAndChangeLocals() throws Exception {
        runTo("start");
        step(StepRequest.STEP_OVER);
        step(StepRequest.STEP_OVER);
        Method scale = program.methodsByName("scale").get(0);
        for (int number = 1; number < 4; number++) {
            List<Value> values = List.of(vm.mirrorOf(number), vm.mirrorOf(0.25));
            show("evaluated", program.invokeMethod(thread, scale, values, ClassType.INVOKE_SINGLE_THREADED));
        }
        set("count", vm.mirrorOf(4));
        set("text", vm.mirrorOf("changed"));
        step(StepRequest.STEP_INTO);
        showLocals(0);
        showLocals(1);
        set("factor", vm.mirrorOf(2.5));
        thread.popFrames(thread.frame(0));
        show("popped to", thread.frame(0).location());
        step(StepRequest.STEP_INTO);
        showLocals(0);
        step(StepRequest.STEP_OUT);
    }

    static void watchAndReturnEarly() throws Exception {
        var write = await(requests.createModificationWatchpointRequest(program.fieldByName("total")), ModificationWatchpointEvent.class);
        show(write.valueCurrent(), write.valueToBe(), thread.ownedMonitors().equals(List.of(write.object())));
        show("instances", program.instances(0).size());
        MethodExitRequest exit = requests.createMethodExitRequest();
        exit.addClassFilter(program);
        show("returns", await(exit, MethodExitEvent.class).returnValue());
        runTo("add");
        thread.forceEarlyReturn(vm.mirrorOf(-1L));
    }

    static void swapCode() throws Exception {
        runTo("swap");
        String bytes = Files.readString(Path.of("Debugged.class"), StandardCharsets.ISO_8859_1);
        vm.redefineClasses(Map.of(program, bytes.replace("first", "later").getBytes(StandardCharsets.ISO_8859_1)));
        show("no variables", program.methodsByName("greeting").get(0).variables());
        show("obsolete", thread.frame(0).location().method().isObsolete());
    }

    public static void main(String[] arguments) throws Exception {
        source = Files.readAllLines(Path.of(arguments[1]));
        var connector = Bootstrap.virtualMachineManager().listeningConnectors().stream()
            .filter(it -> it.transport().name().equals("dt_socket")).findFirst().get();
        var settings = connector.defaultArguments();
        settings.get("localAddress").setValue("127.0.0.1");
        String agent = "-agentlib:jdwp=transport=dt_socket,address=" + connector.startListening(settings);
        List<String> command = new ArrayList<>(List.of(arguments[0], agent, "Debugged"));
        command.addAll(1, List.of(arguments).subList(2, arguments.length));
        Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
        vm = connector.accept(settings);
        requests = vm.eventRequestManager();
        vm.eventQueue().remove();

        ClassPrepareRequest prepare = requests.createClassPrepareRequest();
        prepare.addClassFilter("Debugged");
        program = (ClassType) await(prepare, ClassPrepareEvent.class).referenceType();
        stepAndChangeLocals();
        watchAndReturnEarly();
        ExceptionRequest failure = requests.createExceptionRequest(null, true, true);
        failure.addClassFilter(program);
        ExceptionEvent thrown = await(failure, ExceptionEvent.class);
        show(thrown.exception().type().name(), "caught at", thrown.catchLocation());
        thrown.exception().disableCollection();
        step(StepRequest.STEP_OVER);
        runTo("virtual");
        show(thread.type().name());
        showLocals(0);
        swapCode();
        runTo("spin");
        vm.resume();
        thread.suspend();
        show("suspended", thread.isSuspended(), thread.frame(0).location());
        thread.stop(thrown.exception());
        thread.resume();
        System.out.write(process.getInputStream().readAllBytes());
        show("status", process.waitFor());
    }
}
