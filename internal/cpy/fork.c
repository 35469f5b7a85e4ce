// Carries Go's runtime through a fork that Python makes.
//
// The world has to stay stopped from one pthread_atfork handler to the next, and Go can't return to C in
// that state. So the call into Go runs on a side stack, and is suspended there while the thread forks.
#include "cpy.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <ucontext.h>
#include <unistd.h>

#include "_cgo_export.h"

gt_go_state gt_go;

// The threads that are in Go without the GIL, and are not waiting for it.
static atomic_int threads_away;

// Whether Python has announced this thread's next fork, and whether Go is stopped for it.
static _Thread_local int is_announced, is_stopped;

// The GIL guards these.
static ucontext_t forking, side;
static char side_stack[128 << 10];
static int is_child;
static gt_revival revival;
static gt_thread *survivor;

// The threads that Go has started in this process. They never end.
static atomic_int go_threads;
static pthread_key_t first_thread;

int __real_pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);

// The linker sends this library's calls here.
__attribute__((visibility("hidden"))) int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                                                                void *(*start)(void *), void *argument) {
    int status = __real_pthread_create(thread, attributes, start, argument);
    if (status == 0) go_threads++;
    return status;
}

static int count_threads(void) {
    FILE *status = fopen("/proc/self/status", "re");
    char line[256];
    int count = -1;
    while (status && fgets(line, sizeof line, status) && sscanf(line, "Threads: %d", &count) != 1) continue;
    if (status) fclose(status);
    return count;
}

// A child that a Python thread forked has no main function to call exit. It ends with its last thread,
// which Go's threads would prevent. So its first thread, as it ends, waits until only those are left.
static void exit_after_other_threads(void *unused) {
    for (;; usleep(10000)) {
        int known = go_threads + 1, count = count_threads();
        if (count < 0) return;
        if (count <= known) exit(0);
    }
}

void gt_count_away(int change) { threads_away += change; }

int gt_revive_go(void) {
    if (gt_go == GT_GO_LOST) return 0;
    gt_go = GT_GO_RUNS;
    ((void (*)(void *))revival.start_threads)((void *)revival.argument);
    gtAfterFork(survivor);
    return 1;
}

static int let_thread_fork(void *unused) {
    swapcontext(&side, &forking);
    return is_child;
}

static void enter_go(void) { is_stopped = gtAroundFork(let_thread_fork, &revival); }

static void before_fork(void) {
    if (!is_announced || !gt_go_runs()) return;
    // This thread has the GIL. So each of the others ends up waiting for it, where it holds no lock.
    while (threads_away > 0) usleep(50);
    getcontext(&side);
    side.uc_stack = (stack_t){.ss_sp = side_stack, .ss_size = sizeof side_stack};
    side.uc_link = &forking;
    makecontext(&side, enter_go, 0);
    is_stopped = 1;
    swapcontext(&forking, &side);
}

static void resume_go(int in_child) {
    is_child = in_child;
    swapcontext(&forking, &side);
    is_stopped = 0;
}

static void after_fork_in_parent(void) {
    if (is_stopped) resume_go(0);
}

static void after_fork_in_child(void) {
    gt_go = is_stopped ? GT_GO_SLEEPS : GT_GO_LOST;
    go_threads = 0;
    if (!is_stopped) return;
    resume_go(1);
    survivor = gt_own_settings();
    pthread_setspecific(first_thread, survivor);
    if (revival.is_urgent) gt_revive_go();
}

static PyObject *announce(PyObject *is_coming, PyObject *unused) {
    is_announced = is_coming == Py_True;
    return Py_NewRef(Py_None);
}

// Only Python's own forks are announced. One by subprocess without preexec_fn isn't, and costs nothing.
int gt_watch_forks(void) {
    static PyMethodDef definition = {"announce_fork", announce, METH_NOARGS};
    if (pthread_key_create(&first_thread, exit_after_other_threads) != 0 ||
        pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child) != 0) {
        PyErr_NoMemory();
        return -1;
    }
    PyObject *hooks = Py_BuildValue("{sNsNsN}", "before", PyCFunction_New(&definition, Py_True), "after_in_parent",
                                    PyCFunction_New(&definition, Py_False), "after_in_child",
                                    PyCFunction_New(&definition, Py_False));
    PyObject *posix = hooks ? PyImport_ImportModule("posix") : NULL;
    PyObject *function = posix ? PyObject_GetAttrString(posix, "register_at_fork") : NULL;
    PyObject *none = function ? PyTuple_New(0) : NULL;
    PyObject *result = none ? PyObject_Call(function, none, hooks) : NULL;
    int status = result ? 0 : -1;
    Py_XDECREF(result);
    Py_XDECREF(none);
    Py_XDECREF(function);
    Py_XDECREF(posix);
    Py_XDECREF(hooks);
    return status;
}
