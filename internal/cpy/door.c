// Every way into Go passes here, or through object.c, and checks for a fork first.
#include "cpy.h"

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "_cgo_export.h"

gt_shared gt;

static _Thread_local struct {
    gt_thread settings;
    // The lowest address of the C stack, and the bytes above it in which no call begins.
    uintptr_t stack_end, stack_reserve;
} thread;

gt_thread *gt_own_settings(void) { return &thread.settings; }

void gt_release_dropped(void) {
    // A decref may call back in and add more. A long chain of those is left to the outer loops.
    enum { MAX_NESTING = 8 };
    static _Thread_local int nesting;
    if (nesting == MAX_NESTING) return;
    for (nesting++; gt.dropped_count > 0;) {
        PyObject *object = gt.dropped[--gt.dropped_count];
        Py_DECREF(object);
    }
    nesting--;
}

int gt_grow_dropped(void) {
    int32_t capacity = 2 * gt.dropped_capacity + 64;
    PyObject **grown = realloc(gt.dropped, capacity * sizeof *grown);
    if (grown == NULL) return -1;
    gt.dropped = grown;
    gt.dropped_capacity = capacity;
    return 0;
}

void gt_release_dead(void) {
    gtReleaseDead();
    if (gt.dropped_count > 0) gt_release_dropped();
}

static int flatten_arguments(gt_frame *frame, PyObject *receiver, PyObject *const *args, Py_ssize_t count,
                             PyObject *names) {
    int at = 0;
    frame->keywords = names ? PyTuple_Size(names) : 0;
    frame->positional = count + (receiver != NULL);
    frame->used = frame->positional + 2 * frame->keywords;
    if (frame->used > frame->capacity) {
        frame->used = 0;
        if (gt_reserve(frame, frame->positional + 2 * frame->keywords) < 0) return -1;
    }
    if (receiver && gt_flatten(frame, at++, receiver, 0) < 0) return -1;
    for (Py_ssize_t i = 0; i < count + frame->keywords; i++) {
        if (gt_flatten(frame, at++, args[i], 0) < 0) return -1;
    }
    for (int i = 0; i < frame->keywords; i++) {
        if (gt_flatten(frame, at++, PyTuple_GetItem(names, i), 0) < 0) return -1;
    }
    return 0;
}

static void clear_frame(gt_frame *frame) {
    if (frame->owns_objects) {
        for (int i = frame->positional + 2 * frame->keywords; i < frame->used; i++) {
            Py_XDECREF(frame->values[i].object);
        }
    }
    if (frame->values != frame->inline_values) free(frame->values);
}

static PyObject *build_result(gt_value result) {
    double real;
    switch (result.tag) {
    case GT_INT:
        return PyLong_FromLongLong(result.bits);
    case GT_FLOAT:
        memcpy(&real, &result.bits, sizeof real);
        return PyFloat_FromDouble(real);
    default:
        return result.object;
    }
}

static int ensure_spare(void) {
    if (gt.spare != NULL) return 0;
    gt_object *spare = (gt_object *)PyType_GenericAlloc(gt.tensor_class, 0);
    if (spare == NULL) return -1;
    // Allocating may have run the collector, and through it another call.
    if (gt.spare != NULL) {
        Py_DECREF(spare);
    } else {
        PyObject_GC_UnTrack(spare);
        gt.spare = spare;
    }
    return 0;
}

static void find_stack_end(void) {
    enum { MOST_RESERVED_BYTES = 128 << 10 };
    pthread_attr_t attributes;
    void *end;
    size_t bytes;
    thread.stack_end = 1;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0) return;
    if (pthread_attr_getstack(&attributes, &end, &bytes) == 0) {
        thread.stack_end = (uintptr_t)end;
        thread.stack_reserve = bytes / 4 < MOST_RESERVED_BYTES ? bytes / 4 : MOST_RESERVED_BYTES;
    }
    pthread_attr_destroy(&attributes);
}

// Calls that go back and forth between Python and Go use up the C stack, whatever Python's recursion limit is.
static int require_stack(uintptr_t here) {
    if (thread.stack_end == 0) find_stack_end();
    if (here - thread.stack_end >= thread.stack_reserve) return 0;
    PyErr_SetString(PyExc_RecursionError, "calls are nested too deeply for this thread's stack");
    return -1;
}

PyObject *gt_enter(int entry, PyObject *receiver, PyObject *const *args, Py_ssize_t count, PyObject *names) {
    if (!gt_go_runs()) {
        PyErr_SetString(PyExc_RuntimeError,
                        "gotensor can't be used in this process, which was forked while the Go runtime ran: fork "
                        "with os.fork, or in C between PyOS_BeforeFork and PyOS_AfterFork_Child, and use a gotensor "
                        "that pip or setup.py built");
        return NULL;
    }
    gt_frame frame;
    if (require_stack((uintptr_t)&frame) != 0) return NULL;
    frame.values = frame.inline_values;
    frame.capacity = GT_INLINE_VALUES;
    frame.used = frame.owns_objects = frame.positional = frame.keywords = 0;
    frame.entry = entry;
    frame.thread = &thread.settings;
    frame.result = (gt_value){0};
    frame.may_be_overridden = gt_overrides.has_modes;
    if (ensure_spare() == 0 && flatten_arguments(&frame, receiver, args, count, names) == 0 &&
        !(frame.may_be_overridden && gt_redirect(&frame, names))) {
        gtDispatch(&frame);
        // Go took the spare object as the result, and leaves it to C to show it to the collector.
        if (frame.result.count) PyObject_GC_Track(frame.result.object);
    }
    clear_frame(&frame);
    if (gt.dropped_count > 0) gt_release_dropped();
    return build_result(frame.result);
}

PyThreadState *gt_release_gil(void) {
    gt_count_away(1);
    return PyEval_SaveThread();
}

// At shutdown, CPython ends a daemon thread that asks for the GIL with pthread_exit,
// which must not unwind Go's frames. The thread sleeps until the process ends instead.
static void sleep_forever(void *unused) {
    for (;;) pause();
}

void gt_reacquire(PyThreadState *state) {
    gt_count_away(-1);
    pthread_cleanup_push(sleep_forever, NULL);
    PyEval_RestoreThread(state);
    pthread_cleanup_pop(0);
}

PyObject *gt_call(PyObject *callable, PyObject **args, int count) {
    PyObject *result, *tuple = gt_tuple(NULL, args, count);
    if (tuple == NULL) return NULL;
    pthread_cleanup_push(sleep_forever, NULL);
    result = PyObject_CallObject(callable, tuple);
    pthread_cleanup_pop(0);
    Py_DECREF(tuple);
    return result;
}

int gt_check_ctrl_c(void) {
    // An import could run Python code. This module is loaded before the extension is.
    PyObject *signals = PyDict_GetItemString(PyImport_GetModuleDict(), "_signal");
    if (signals == NULL) return 0;
    PyObject *handler = PyObject_CallMethod(signals, "getsignal", "i", SIGINT);
    if (handler == NULL) return -1;
    int is_default = handler == PyDict_GetItemString(PyModule_GetDict(signals), "default_int_handler");
    Py_DECREF(handler);
    // This takes the signal, so that the handler doesn't run as well.
    if (!is_default || !PyOS_InterruptOccurred()) return 0;
    PyErr_SetNone(PyExc_KeyboardInterrupt);
    return -1;
}
