// Turns Python arguments into tagged values, so that Go reads a whole call after one crossing.
// Nothing here runs Python code, so no container changes while it is read.
#include "cpy.h"

#include <math.h>

// Enough for a tensor of the greatest rank, and an end to a list that contains itself.
enum { MAX_DEPTH = 66 };

static int too_many_items(void) {
    PyErr_Format(PyExc_ValueError, "the sequences of one call hold at most %d items in all", GT_MAX_ITEMS);
    return -1;
}

// Adds count blank values, and returns the index of the first.
int gt_reserve(gt_frame *frame, Py_ssize_t count) {
    Py_ssize_t first = frame->used, needed = first + count;
    if (needed > frame->capacity) {
        if (needed > GT_MAX_ITEMS) return too_many_items();
        Py_ssize_t capacity = needed + frame->capacity;
        int was_inline = frame->values == frame->inline_values;
        gt_value *grown = realloc(was_inline ? NULL : frame->values, capacity * sizeof *grown);
        if (grown == NULL) {
            PyErr_Format(PyExc_RuntimeError, "not enough memory to read %zd items of one call", needed);
            return -1;
        }
        if (was_inline) memcpy(grown, frame->values, first * sizeof *grown);
        frame->values = grown;
        frame->capacity = capacity;
    }
    for (Py_ssize_t i = first; i < needed; i++) {
        if (gt_heed_ctrl_c(i) < 0) return -1;
        frame->values[i].object = NULL;
    }
    frame->used = needed;
    return first;
}

static gt_value real_value(gt_tag tag, double real) {
    gt_value value = {tag};
    memcpy(&value.bits, &real, sizeof real);
    return value;
}

static gt_value int_value(PyObject *object) {
    int overflow;
    int64_t integer = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (!overflow) return (gt_value){PyBool_Check(object) ? GT_BOOL : GT_INT, 0, integer};
    uint64_t bits = PyLong_AsUnsignedLongLong(object);
    if (!PyErr_Occurred()) return (gt_value){GT_HUGE_INT, 1, (int64_t)bits};
    PyErr_Clear();
    double real = PyLong_AsDouble(object);
    if (PyErr_Occurred()) {
        PyErr_Clear();
        real = overflow * INFINITY;
    }
    return real_value(GT_HUGE_INT, real);
}

// Whether a sequence would hold too many items if each were like its first.
static int looks_too_large(PyObject *sequence, int depth) {
    for (double items = 1; Py_SIZE(sequence) > 0 && depth < MAX_DEPTH; depth++) {
        items *= Py_SIZE(sequence);
        sequence = PyList_Check(sequence) ? PyList_GetItem(sequence, 0) : PyTuple_GetItem(sequence, 0);
        int is_common_leaf = sequence == NULL || PyLong_CheckExact(sequence) || Py_TYPE(sequence) == gt.tensor_class;
        if (is_common_leaf || !(PyList_Check(sequence) || PyTuple_Check(sequence))) return items > GT_MAX_ITEMS;
    }
    return 0;
}

static int flatten_sequence(gt_frame *frame, gt_value *value, PyObject *sequence, int depth) {
    if (depth >= MAX_DEPTH) {
        PyErr_SetString(PyExc_ValueError, "a sequence is nested more deeply than a tensor can be, or contains itself");
        return -1;
    }
    if (looks_too_large(sequence, depth)) return too_many_items();
    int is_list = value->tag == GT_LIST, first = gt_reserve(frame, Py_SIZE(sequence));
    if (first < 0) return -1;
    value->bits = first;
    value->count = Py_SIZE(sequence);
    for (int i = 0; i < value->count; i++) {
        PyObject *item = is_list ? PyList_GetItem(sequence, i) : PyTuple_GetItem(sequence, i);
        if (item == NULL || gt_heed_ctrl_c(i) < 0) return -1;
        if (Py_TYPE(item) == &PyFloat_Type) {
            double real = PyFloat_AsDouble(item);
            gt_value *slot = &frame->values[first + i];
            slot->tag = GT_FLOAT;
            slot->count = 0;
            memcpy(&slot->bits, &real, sizeof real);
        } else if (gt_flatten(frame, first + i, item, depth + 1) < 0) {
            return -1;
        }
    }
    return 0;
}

static int flatten_slice(gt_frame *frame, gt_value *value, PyObject *slice, int depth) {
    static const char *const parts[] = {"start", "stop", "step"};
    // Calling the attributes' descriptors spares three look-ups.
    static PyObject *descriptors[3];
    static descrgetfunc getters[3];
    int first = gt_reserve(frame, 3);
    if (first < 0) return -1;
    value->bits = first;
    value->count = 3;
    for (int i = 0; i < 3; i++) {
        if (descriptors[i] == NULL) {
            if ((descriptors[i] = PyObject_GetAttrString((PyObject *)&PySlice_Type, parts[i])) == NULL) return -1;
            getters[i] = PyType_GetSlot(Py_TYPE(descriptors[i]), Py_tp_descr_get);
        }
        PyObject *part = getters[i](descriptors[i], slice, (PyObject *)&PySlice_Type);
        if (part == NULL) return -1;
        // Parts that nest are no indices, and need not be followed far.
        int status = gt_flatten(frame, first + i, PySlice_Check(part) ? Py_Ellipsis : part, depth + 1);
        Py_DECREF(part);
        if (status < 0) return -1;
    }
    return 0;
}

// Describes an object in the value at the given index. Below the top level, the frame keeps
// what isn't a plain number alive, since its container may change during the call.
int gt_flatten(gt_frame *frame, int at, PyObject *object, int depth) {
    PyTypeObject *type = Py_TYPE(object);
    gt_value value = {GT_OTHER};
    Py_ssize_t size;
    unsigned long flags;
    if (type == gt.tensor_class || type == gt.parameter_class) {
        value.tag = ((gt_object *)object)->tag;
    } else if (type == &PyFloat_Type) {
        value = real_value(GT_FLOAT, PyFloat_AsDouble(object));
    } else if (object == Py_None) {
        value.tag = GT_NONE;
    } else if (type == &PyLong_Type || (flags = PyType_GetFlags(type)) & Py_TPFLAGS_LONG_SUBCLASS) {
        value = int_value(object);
    } else if (flags & (Py_TPFLAGS_LIST_SUBCLASS | Py_TPFLAGS_TUPLE_SUBCLASS)) {
        value.tag = flags & Py_TPFLAGS_LIST_SUBCLASS ? GT_LIST : GT_TUPLE;
        if (flatten_sequence(frame, &value, object, depth) < 0) return -1;
    } else if (flags & Py_TPFLAGS_UNICODE_SUBCLASS) {
        const char *text = PyUnicode_AsUTF8AndSize(object, &size);
        if (text == NULL) return -1;
        value = (gt_value){GT_STR, size > INT32_MAX ? INT32_MAX : size, (intptr_t)text};
    } else if (PySlice_Check(object)) {
        value.tag = GT_SLICE;
        if (flatten_slice(frame, &value, object, depth) < 0) return -1;
    } else if (PyType_IsSubtype(type, gt.base_class)) {
        value.tag = ((gt_object *)object)->tag;
        frame->may_be_overridden |= value.tag == GT_TENSOR;
    } else if (object == Py_Ellipsis) {
        value.tag = GT_ELLIPSIS;
    } else if (PyComplex_Check(object)) {
        value.tag = GT_COMPLEX;
    } else if (PyFloat_Check(object)) {
        value = real_value(GT_FLOAT, PyFloat_AsDouble(object));
    } else {
        frame->may_be_overridden = 1;
    }
    // Storing the fields one by one is quicker than copying a struct that was just put together.
    gt_value *slot = &frame->values[at];
    slot->tag = value.tag;
    slot->count = value.count;
    slot->bits = value.bits;
    slot->object = object;
    if (depth > 0 && (type == &PyFloat_Type || type == &PyLong_Type)) {
        slot->object = NULL;
    } else if (depth > 0) {
        Py_INCREF(object);
        frame->owns_objects = 1;
    }
    return 0;
}
