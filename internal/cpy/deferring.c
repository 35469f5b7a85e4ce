// A thread's switch for deferring kernels. It is plain C, so that a compiled function which defers none
// never enters Go for it.
#include "cpy.h"

static PyObject *begin(PyObject *module, PyObject *unused) {
    gt_thread *thread = gt_own_settings();
    int outer = thread->defers;
    thread->defers = 1;
    return PyBool_FromLong(outer);
}

static PyObject *end(PyObject *module, PyObject *outer) {
    if (outer == Py_True) Py_RETURN_FALSE;
    gt_thread *thread = gt_own_settings();
    int has_deferred = thread->has_deferred;
    thread->defers = thread->has_deferred = 0;
    return PyBool_FromLong(has_deferred);
}

static PyMethodDef functions[] = {
    {"begin", begin, METH_NOARGS, "Makes this thread defer its kernels, and returns whether it did already."},
    {"end", end, METH_O, "Takes what begin returned and undoes it. Returns whether the caller has to run the queue."},
    {NULL},
};

int gt_define_deferring(PyObject *module) { return PyModule_AddFunctions(module, functions); }
