// Functions, methods and properties that lead to a numbered entry in Go.
//
// CPython's fast calling convention passes no closure, so each entry has a C function of its own
// that supplies the number. That makes them real built-in methods, which the interpreter calls quickest.
#include "cpy.h"

static const gt_reader *readers[GT_MAX_ENTRIES];

static __attribute__((noinline)) PyObject *call(PyObject *self, PyObject *const *args, Py_ssize_t count,
                                                PyObject *names, int entry) {
    if (readers[entry] && names == NULL) return gt_read(readers[entry], entry, self, args, count);
    return gt_enter(entry, gt.takes_receiver[entry] ? self : NULL, args, count, names);
}

// EACH_4096(F) applies F to every four-digit octal number.
#define EACH_8(F, p) F(p##0) F(p##1) F(p##2) F(p##3) F(p##4) F(p##5) F(p##6) F(p##7)
#define EACH_64(F, p) \
    EACH_8(F, p##0) EACH_8(F, p##1) EACH_8(F, p##2) EACH_8(F, p##3) \
    EACH_8(F, p##4) EACH_8(F, p##5) EACH_8(F, p##6) EACH_8(F, p##7)
#define EACH_512(F, p) \
    EACH_64(F, p##0) EACH_64(F, p##1) EACH_64(F, p##2) EACH_64(F, p##3) \
    EACH_64(F, p##4) EACH_64(F, p##5) EACH_64(F, p##6) EACH_64(F, p##7)
#define EACH_4096(F) \
    EACH_512(F, 00) EACH_512(F, 01) EACH_512(F, 02) EACH_512(F, 03) \
    EACH_512(F, 04) EACH_512(F, 05) EACH_512(F, 06) EACH_512(F, 07)

#define DEFINE_TRAMPOLINE(n) \
    static PyObject *entry_##n(PyObject *self, PyObject *const *args, Py_ssize_t count, PyObject *names) { \
        return call(self, args, count, names, n); \
    }
#define LIST_TRAMPOLINE(n) (PyCFunction)(void (*)(void))entry_##n,

EACH_4096(DEFINE_TRAMPOLINE)

static const PyCFunction trampolines[GT_MAX_ENTRIES] = {EACH_4096(LIST_TRAMPOLINE)};

// Makes a method if owner is a class, and otherwise a function of the module owner.
// The definition and its strings last as long as the process.
PyObject *gt_new_function(int entry, const char *name, const char *doc, PyObject *owner, PyObject *module_name) {
    PyMethodDef *def = malloc(sizeof *def);
    if (def == NULL) return PyErr_NoMemory();
    *def = (PyMethodDef){name, trampolines[entry], METH_FASTCALL | METH_KEYWORDS, doc};
    gt.takes_receiver[entry] = PyType_Check(owner);
    readers[entry] = gt_reader_of(owner, name);
    if (PyType_Check(owner)) return PyDescr_NewMethod((PyTypeObject *)owner, def);
    return PyCFunction_NewEx(def, owner, module_name);
}

typedef struct {
    PyGetSetDef def;
    int getter, setter;
    const gt_reader *reader;
} property;

static PyObject *get(PyObject *self, void *closure) {
    property *p = closure;
    return p->reader ? gt_read(p->reader, p->getter, self, NULL, 0) : gt_enter(p->getter, self, NULL, 0, NULL);
}

// Deleting a property sets it to None.
static int set(PyObject *self, PyObject *value, void *closure) {
    if (value == NULL) value = Py_None;
    PyObject *result = gt_enter(((property *)closure)->setter, self, &value, 1, NULL);
    Py_XDECREF(result);
    return result ? 0 : -1;
}

// A negative setter makes the property read-only.
PyObject *gt_new_property(int getter, int setter, const char *name, const char *doc, PyObject *owner) {
    property *p = malloc(sizeof *p);
    if (p == NULL) return PyErr_NoMemory();
    *p = (property){{name, get, setter < 0 ? NULL : set, doc, p}, getter, setter, gt_reader_of(owner, name)};
    return PyDescr_NewGetSet((PyTypeObject *)owner, &p->def);
}
