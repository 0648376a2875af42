/* The invocation interface, in the scenario that the second argument names. */
#include "host.h"
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

static sigjmp_buf recovery;
static int printed;

static void on_exit_hook(jint status) { printf("exit hook: %d\n", status); }
static void on_abort_hook(void) { printf("abort hook, after printing: %d\n", printed); _exit(9); }
static jint on_print(FILE *stream, const char *format, va_list arguments) { return printed = 1; }
static void on_fault(int signal) { siglongjmp(recovery, 1); }

static void *visit(void *as_daemon) {
    SHOW((*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_1_8));
    JavaVMAttachArgs arguments = {JNI_VERSION_1_8, "visitor", NULL};
    for (int round = 0; round < 2; round++) {
        SHOW((as_daemon ? (*vm)->AttachCurrentThreadAsDaemon : (*vm)->AttachCurrentThread)(vm, (void **)&env, &arguments));
        ask("describeThread");
        /* Detaching releases it. */
        SHOW(JNI(MonitorEnter, guest));
        SHOW((*vm)->DetachCurrentThread(vm));
    }
    return NULL;
}

static void count_vms(void) {
    JavaVM *found = NULL;
    jsize count;
    ((jint (*)(JavaVM **, jsize, jsize *))dlsym(library, "JNI_GetCreatedJavaVMs"))(&found, 1, &count);
    SHOW(count + (found == vm));
}

static void threads(const char *path) {
    count_vms();
    SHOW(create(path, NULL, 0));
    SHOW(((jint (*)(void *))dlsym(library, "JNI_GetDefaultJavaVMInitArgs"))(&(JavaVMInitArgs){JNI_VERSION_9}));
    void *unused;
    SHOW((*vm)->GetEnv(vm, &unused, 0x7F0000));
    ask("describeThread");
    for (long as_daemon = 0; as_daemon < 2; as_daemon++) {
        pthread_t thread;
        pthread_create(&thread, NULL, visit, (void *)as_daemon);
        pthread_join(thread, NULL);
    }
    run("lingerAndHook");
    SHOW((*vm)->DestroyJavaVM(vm));
    count_vms();
}

static void attach_too_late(void) {
    JNIEnv *late;
    SHOW((*vm)->GetEnv(vm, (void **)&late, JNI_VERSION_9));
    SHOW((*vm)->AttachCurrentThread(vm, (void **)&late, NULL));
}

int main(int count, char **arguments) {
    const char *path = arguments[1], *scenario = arguments[2];
    JavaVMOption options[] = {
        {"-Djava.class.path=."}, {"exit", on_exit_hook}, {"abort", on_abort_hook}, {"vfprintf", on_print},
        {"-XX:-CreateCoredumpOnCrash"}, {"-Xunknown"},
    };
    if (!strcmp(scenario, "retry")) SHOW(create(path, options, 6));
    if (!strcmp(scenario, "signals")) signal(SIGSEGV, on_fault);
    if (!strcmp(scenario, "crowded")) {
        /* Takes the addresses that a boot image is made for. */
        mmap((void *)0x300000000000, 1 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    }
    SHOW(create(path, options, 5));
    if (!strcmp(scenario, "late-signals")) sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault}, NULL);
    if (!strcmp(scenario, "late-signals")) {
        /* The VM keeps its own handler, which passes the signal on. */
        signal(SIGPIPE, on_fault);
        if (!sigsetjmp(recovery, 1)) printf("not passed on: %d\n", raise(SIGPIPE));
    }
    ask("catchNull");
    if (!strcmp(scenario, "threads")) threads(path);
    if (!strcmp(scenario, "exit")) {
        atexit(attach_too_late);
        run("exit");
    }
    if (!strcmp(scenario, "abort")) JNI(FatalError, "on purpose");
    if (strstr(scenario, "signals")) {
        if (!sigsetjmp(recovery, 1)) *(volatile int *)NULL = 0;
        puts("the host's handler ran");
        ask("catchNull");
    }
    return 0;
}
