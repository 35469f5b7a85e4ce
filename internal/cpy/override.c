// Finds the calls that a __torch_function__ takes over, and hands them to Python.
// python/gotensor/_tensor/overriding.py has the rest of the protocol.
#include "cpy.h"

_Thread_local gt_overriding gt_overrides;

// What an entry is called in Python. An entry with no name can't be overridden.
static struct {
    PyObject *owner;
    const char *name;
    uint8_t role, by_modes_only;
} entries[GT_MAX_ENTRIES];

static PyObject *protocol_name, *opt_out, *redirect;

void gt_allow_override(int entry, PyObject *owner, const char *name, int role, int by_modes_only) {
    entries[entry].owner = owner;
    entries[entry].name = name;
    entries[entry].role = role;
    entries[entry].by_modes_only = by_modes_only;
}

static int has_override(PyObject *object) {
    // Classes that lack the method and can't gain it, such as NumPy's. A failed look-up is slow.
    enum { REMEMBERED = 32 };
    static PyTypeObject *lacking[REMEMBERED];
    PyTypeObject *type = Py_TYPE(object), **slot = &lacking[(uintptr_t)type / 64 % REMEMBERED];
    if (type == gt.tensor_class || type == gt.parameter_class || object == Py_None) return 0;
    if (*slot == type || redirect == NULL) return 0;
    PyObject *method = PyObject_GetAttr((PyObject *)type, protocol_name);
    if (method == NULL) {
        PyErr_Clear();
        if (!(PyType_GetFlags(type) & Py_TPFLAGS_HEAPTYPE)) *slot = type;
        return 0;
    }
    Py_DECREF(method);
    return method != opt_out;
}

static int modes_apply(void) { return gt_overrides.has_modes && gt_overrides.state != GT_ALL_DISABLED; }

// Reports a call that is overridden, unless the thread has asked for one such call to run as it is.
static int unless_skipped(void) {
    int skips = gt_overrides.skips_next;
    gt_overrides.skips_next = 0;
    return !skips;
}

// Appends the overriding objects in a value to a list, which it makes on finding the first.
static int collect(gt_frame *frame, int at, PyObject **found) {
    gt_value value = frame->values[at];
    if (value.tag == GT_LIST || value.tag == GT_TUPLE || value.tag == GT_SLICE) {
        for (int i = 0; i < value.count; i++) {
            if (collect(frame, value.bits + i, found) < 0) return -1;
        }
        return 0;
    }
    if ((value.tag != GT_TENSOR && value.tag != GT_OTHER) || !has_override(value.object)) return 0;
    if (*found == NULL && (*found = PyList_New(0)) == NULL) return -1;
    return PyList_Append(*found, value.object);
}

static PyObject *call_redirect(gt_frame *frame, PyObject *overriding, PyObject *names) {
    int count = frame->positional + frame->keywords;
    PyObject *arguments = PyTuple_New(count);
    if (arguments == NULL) return NULL;
    for (int i = 0; i < count; i++) PyTuple_SetItem(arguments, i, Py_NewRef(frame->values[i].object));
    PyObject *call = Py_BuildValue("OsiNOO", entries[frame->entry].owner, entries[frame->entry].name,
                                   entries[frame->entry].role, arguments, names ? names : Py_None,
                                   overriding ? overriding : Py_None);
    if (call == NULL) return NULL;
    PyObject *result = gt_call(redirect, &call, 1);
    Py_DECREF(call);
    return result;
}

int gt_redirect(gt_frame *frame, PyObject *names) {
    if (entries[frame->entry].name == NULL) return 0;
    PyObject *overriding = NULL;
    if (gt_overrides.state == GT_ENABLED && !entries[frame->entry].by_modes_only) {
        for (int i = 0; i < frame->positional + frame->keywords; i++) {
            if (collect(frame, i, &overriding) < 0) {
                Py_XDECREF(overriding);
                return 1;
            }
        }
    }
    int is_redirected = (overriding || modes_apply()) && unless_skipped();
    if (is_redirected) frame->result.object = call_redirect(frame, overriding, names);
    Py_XDECREF(overriding);
    return is_redirected;
}

static PyObject *is_overridden(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    int found = count > 0 && modes_apply();
    for (Py_ssize_t i = 0; i < count && !found; i++) found = gt_overrides.state == GT_ENABLED && has_override(args[i]);
    return Py_NewRef(found && unless_skipped() ? Py_True : Py_False);
}

// is_overridden for arguments that may be lists or tuples of tensors.
static PyObject *is_any_overridden(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    int found = modes_apply();
    for (Py_ssize_t i = 0; i < count && !found && gt_overrides.state == GT_ENABLED; i++) {
        int is_list = PyList_Check(args[i]);
        if (!is_list && !PyTuple_Check(args[i])) {
            found = has_override(args[i]);
            continue;
        }
        // Looking for the method may run code that shortens a list.
        for (Py_ssize_t k = 0; !found && k < Py_SIZE(args[i]); k++) {
            PyObject *item = Py_NewRef(is_list ? PyList_GetItem(args[i], k) : PyTuple_GetItem(args[i], k));
            found = has_override(item);
            Py_DECREF(item);
        }
    }
    return Py_NewRef(found && unless_skipped() ? Py_True : Py_False);
}

static PyObject *has_own_override(PyObject *module, PyObject *object) { return PyBool_FromLong(has_override(object)); }

// Each setter returns the value that it replaces, and only reads it if given None.
static PyObject *swap(uint8_t *setting, PyObject *value) {
    long before = *setting, after = value == Py_None ? before : PyLong_AsLong(value);
    if (after == -1 && PyErr_Occurred()) return NULL;
    *setting = after;
    return PyLong_FromLong(before);
}

static PyObject *swap_state(PyObject *module, PyObject *value) { return swap(&gt_overrides.state, value); }
static PyObject *swap_has_modes(PyObject *module, PyObject *value) { return swap(&gt_overrides.has_modes, value); }
static PyObject *swap_skips_next(PyObject *module, PyObject *value) { return swap(&gt_overrides.skips_next, value); }

static PyObject *connect(PyObject *module, PyObject *args) {
    PyObject *function, *marker;
    if (!PyArg_ParseTuple(args, "OO", &function, &marker)) return NULL;
    if ((protocol_name = PyUnicode_InternFromString("__torch_function__")) == NULL) return NULL;
    redirect = Py_NewRef(function);
    opt_out = Py_NewRef(marker);
    return Py_NewRef(Py_None);
}

static PyObject *set_parameter_class(PyObject *module, PyObject *class) {
    if (!PyType_Check(class) || !PyType_IsSubtype((PyTypeObject *)class, gt.tensor_class)) {
        return PyErr_Format(PyExc_TypeError, "expected a subclass of Tensor");
    }
    gt.parameter_class = (PyTypeObject *)Py_NewRef(class);
    return Py_NewRef(Py_None);
}

static PyObject *list_entries(PyObject *module, PyObject *unused) {
    PyObject *list = PyList_New(0);
    for (int i = 0; list && i < GT_MAX_ENTRIES; i++) {
        if (entries[i].name == NULL) continue;
        PyObject *row = Py_BuildValue("Osi", entries[i].owner, entries[i].name, entries[i].role);
        if (row == NULL || PyList_Append(list, row) < 0) Py_CLEAR(list);
        Py_XDECREF(row);
    }
    return list;
}

static PyMethodDef functions[] = {
    {"is_overridden", (PyCFunction)(void (*)(void))is_overridden, METH_FASTCALL,
     "Whether a mode, or one of the arguments, takes over a call."},
    {"is_any_overridden", (PyCFunction)(void (*)(void))is_any_overridden, METH_FASTCALL,
     "The same, for arguments that may be lists or tuples."},
    {"has_override", has_own_override, METH_O, "Whether an object's class takes over calls."},
    {"swap_state", swap_state, METH_O, "Sets which overrides apply on this thread."},
    {"swap_has_modes", swap_has_modes, METH_O, "Sets whether this thread's stack holds a mode."},
    {"swap_skips_next", swap_skips_next, METH_O, "Sets whether the next overridden call runs as it is."},
    {"connect", connect, METH_VARARGS, "Takes the function that gets overridden calls, and the method that opts out."},
    {"set_parameter_class", set_parameter_class, METH_O, "Names the subclass that is never searched for an override."},
    {"entries", list_entries, METH_NOARGS, "The owner, name and role of each entry that can be overridden."},
    {NULL},
};

int gt_define_overriding(PyObject *module) { return PyModule_AddFunctions(module, functions); }
