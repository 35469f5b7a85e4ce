// Tensor's slots. The arithmetic ones lead straight to an entry, where a method named __add__
// would be looked up on the class at every use.
#include "cpy.h"

#define EACH_OPERATOR(F) \
    F(add, add) F(sub, subtract) F(mul, multiply) F(truediv, true_divide)

enum { FORWARD, REFLECTED, IN_PLACE };

// CPython copies a subclass's __iadd__ to its slot for `sequence += x` too, whose result it assigns
// unchecked. So NotImplemented mustn't get out: take the step that would follow it.
static PyObject *or_add(PyObject *result, PyObject *a, PyObject *b) {
    if (result != Py_NotImplemented) return result;
    Py_DECREF(result);
    return PyNumber_Add(a, b);
}

#define DEFINE_SLOTS(name, slot) \
    static int name##_entries[3]; \
    static PyObject *name##_slot(PyObject *a, PyObject *b) { \
        if (gt_is_tensor(a)) return gt_enter(name##_entries[FORWARD], a, &b, 1, NULL); \
        return gt_enter(name##_entries[REFLECTED], b, &a, 1, NULL); \
    } \
    static PyObject *name##_in_place_slot(PyObject *a, PyObject *b) { \
        PyObject *result = gt_enter(name##_entries[IN_PLACE], a, &b, 1, NULL); \
        return Py_nb_##slot == Py_nb_add ? or_add(result, a, b) : result; \
    }
EACH_OPERATOR(DEFINE_SLOTS)

static int matmul_entries[2], getitem_entry;

static PyObject *matmul_slot(PyObject *a, PyObject *b) {
    if (gt_is_tensor(a)) return gt_enter(matmul_entries[FORWARD], a, &b, 1, NULL);
    return gt_enter(matmul_entries[REFLECTED], b, &a, 1, NULL);
}

static PyObject *getitem_slot(PyObject *tensor, PyObject *index) { return gt_enter(getitem_entry, tensor, &index, 1, NULL); }

// With this slot CPython takes a tensor for a sequence.
static PyObject *item_slot(PyObject *tensor, Py_ssize_t position) {
    PyObject *index = PyLong_FromSsize_t(position);
    PyObject *item = index ? getitem_slot(tensor, index) : NULL;
    Py_XDECREF(index);
    return item;
}

// As in PyTorch, hash(tensor) is id(tensor).
static Py_hash_t hash_slot(PyObject *tensor) { return (Py_hash_t)tensor; }

#define LIST_SLOTS(name, slot) {Py_nb_##slot, name##_slot}, {Py_nb_inplace_##slot, name##_in_place_slot},
const PyType_Slot gt_tensor_slots[GT_TENSOR_SLOTS] = {
    {Py_nb_matrix_multiply, matmul_slot}, {Py_mp_subscript, getitem_slot}, {Py_sq_item, item_slot},
    {Py_tp_hash, hash_slot},              EACH_OPERATOR(LIST_SLOTS)};

#define LIST_METHODS(name, slot) \
    {"__" #name "__", &name##_entries[FORWARD]}, {"__r" #name "__", &name##_entries[REFLECTED]}, \
        {"__i" #name "__", &name##_entries[IN_PLACE]},
static const struct {
    const char *name;
    int *entry;
} methods[] = {{"__matmul__", &matmul_entries[FORWARD]},
               {"__rmatmul__", &matmul_entries[REFLECTED]},
               {"__getitem__", &getitem_entry},
               EACH_OPERATOR(LIST_METHODS)};

// Points the slot behind a method's name at an entry. Returns 0 if the method has no slot.
int gt_fill_slot(const char *name, int entry) {
    for (size_t i = 0; i < sizeof methods / sizeof *methods; i++) {
        if (strcmp(methods[i].name, name) == 0) {
            *methods[i].entry = entry;
            return 1;
        }
    }
    return 0;
}
