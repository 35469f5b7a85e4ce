// Builds a whole tuple or list in one crossing.
#include "cpy.h"

// Turns a tuple, whose reference it takes, into a subclass's instance without running Python code.
PyObject *gt_as_subclass(PyObject *type, PyObject *tuple) {
    if (type == NULL || tuple == NULL) return tuple;
    PyObject *args = PyTuple_Pack(1, tuple), *result = NULL;
    if (args) result = ((newfunc)PyType_GetSlot(&PyTuple_Type, Py_tp_new))((PyTypeObject *)type, args, NULL);
    Py_XDECREF(args);
    Py_DECREF(tuple);
    return result;
}

// A null type means tuple itself.
PyObject *gt_tuple(PyObject *type, PyObject **items, Py_ssize_t count) {
    PyObject *tuple = PyTuple_New(count);
    for (Py_ssize_t i = 0; tuple && i < count; i++) PyTuple_SetItem(tuple, i, Py_NewRef(items[i]));
    return gt_as_subclass(type, tuple);
}

PyObject *gt_int_tuple(PyObject *type, const int64_t *values, Py_ssize_t count) {
    // From 3.14 a tuple caches its hash, which only tuple's own constructor knows how to reset.
    int direct = type && Py_Version < 0x030E0000;
    PyObject *tuple = direct ? PyType_GenericAlloc((PyTypeObject *)type, count) : PyTuple_New(count);
    for (Py_ssize_t i = 0; tuple && i < count; i++) {
        PyObject *item = PyLong_FromLongLong(values[i]);
        if (item == NULL || PyTuple_SetItem(tuple, i, item) < 0) Py_CLEAR(tuple);
    }
    return direct ? tuple : gt_as_subclass(type, tuple);
}

static PyObject *nest(const void *data, Py_ssize_t *next, int tag, const int64_t *shape, int rank) {
    if (rank == 0) {
        Py_ssize_t at = (*next)++;
        if (gt_heed_ctrl_c(at) < 0) return NULL;
        if (tag == GT_FLOAT) return PyFloat_FromDouble(((const double *)data)[at]);
        if (tag == GT_COMPLEX) return PyComplex_FromDoubles(((const double *)data)[2 * at], ((const double *)data)[2 * at + 1]);
        if (tag == GT_INT) return PyLong_FromLongLong(((const int64_t *)data)[at]);
        if (tag == GT_HUGE_INT) return PyLong_FromUnsignedLongLong(((const uint64_t *)data)[at]);
        return PyBool_FromLong(((const uint8_t *)data)[at]);
    }
    PyObject *list = PyList_New(shape[0]);
    for (Py_ssize_t i = 0; list && i < shape[0]; i++) {
        PyObject *item = nest(data, next, tag, shape + 1, rank - 1);
        if (item == NULL || PyList_SetItem(list, i, item) < 0) Py_CLEAR(list);
    }
    return list;
}

// Data holds doubles, pairs of them, int64s, uint64s or bools, as the tag says, in row-major order.
PyObject *gt_nested_list(const void *data, int tag, const int64_t *shape, int rank) {
    Py_ssize_t next = 0;
    return nest(data, &next, tag, shape, rank);
}
