// releases: 17 21
// options: -Djava.security.manager=allow
// collect every: 5000
import java.security.*;
import java.util.*;
import java.util.concurrent.*;

/** The security manager: domains on the stack, privileged actions, inherited contexts and restricted packages. */
@SuppressWarnings("removal")
public class Guarded extends SecurityManager {
    static final Permission SECRET = new RuntimePermission("secret");

    static boolean isAllowed() {
        try {
            AccessController.checkPermission(SECRET);
            return true;
        } catch (AccessControlException refusal) {
            return false;
        }
    }

    /** It is defined a second time, in a domain without permissions. */
    public static class Guest implements java.util.function.Function<Callable<?>, Object> {
        @Override public Object apply(Callable<?> action) {
            try {
                return action == null ? sun.misc.Unsafe.class : action.call();
            } catch (Exception thrown) {
                return thrown;
            }
        }
    }

    @SuppressWarnings("unchecked")
    public static void main(String[] arguments) throws Exception {
        byte[] bytes = Guarded.class.getResourceAsStream("Guarded$Guest.class").readAllBytes();
        var guest = (java.util.function.Function<Callable<?>, Object>) new ClassLoader(null) {
            final Class<?> defined = defineClass(null, bytes, 0, bytes.length, new ProtectionDomain(null, new Permissions()));
        }.defined.getConstructor().newInstance();
        Policy.setPolicy(new Policy() {
            @Override public boolean implies(ProtectionDomain domain, Permission permission) { return true; }
        });
        Guarded manager = new Guarded();
        System.setSecurityManager(manager);

        PrivilegedAction<Boolean> check = Guarded::isAllowed;
        AccessControlContext restricted = (AccessControlContext) guest.apply(AccessController::getContext);
        Set<String> answers = new HashSet<>();
        for (int round = 0; round < 300; round++) {
            answers.add(isAllowed() + " " + guest.apply(Guarded::isAllowed) + " " + guest.apply(() -> AccessController.doPrivileged(check))
                + " " + AccessController.doPrivileged(check, restricted)
                + " " + guest.apply(() -> AccessController.doPrivileged(check, null, SECRET))
                + " " + guest.apply(() -> AccessController.doPrivileged(check, null, new RuntimePermission("other"))));
        }
        System.out.println(answers);
        FutureTask<Boolean> inherited = new FutureTask<>(Guarded::isAllowed);
        ((Thread) guest.apply(() -> new Thread(inherited))).start();
        System.out.println(inherited.get());
        System.out.println(guest.apply(null));
        System.out.println(guest.apply(() -> System.getProperty("user.home")));
        System.out.println(guest.apply(() -> Arrays.stream(manager.getClassContext()).filter(type -> !type.isHidden()).toList()));
    }
}
