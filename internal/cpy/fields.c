// Answers shape, dtype and the like from the fields of Go's tensor, and the grad mode from the thread's, without a call into Go.
//
// Each answer comes from the fields as they are, so none can be stale. Reading is safe: the object's handle keeps
// the tensor alive, Go's collector never moves what is on the heap, and the fields change only under the GIL.
// Anything unusual, errors included, is left to the entry in Go.
#include "cpy.h"

gt_field_table gt_fields;

static PyObject *size_class;

typedef struct {
    const int64_t *items;
    int64_t count;
} go_slice;

#define FIELD(type, owner, name) (*(const type *)((owner) + gt_fields.at.name))

static uintptr_t storage_of(uintptr_t t) { return FIELD(uintptr_t, t, storage); }
static int is_sparse(uintptr_t t) { return FIELD(uint8_t, storage_of(t), sparse); }
static int kind_of(uintptr_t t) { return FIELD(uint8_t, storage_of(t), device_kind); }
static int needs_grad(uintptr_t t) { return FIELD(uint16_t, t, flags) & gt_fields.at.requires_grad; }
static const gt_dtype *dtype_of(uintptr_t t) { return &gt_fields.dtypes[FIELD(uint8_t, t, dtype)]; }

static PyObject *as_tuple(PyObject *type, go_slice values) {
    // Allocating may run a finalizer that reshapes the tensor, and Go may then free the slice.
    int64_t copy[GT_MAX_RANK];
    if (values.count > GT_MAX_RANK) return NULL;
    for (int i = 0; i < values.count; i++) copy[i] = values.items[i];
    return gt_int_tuple(type, copy, values.count);
}

static PyObject *along(go_slice values, PyObject *index) {
    if (!PyLong_CheckExact(index)) return NULL;
    int overflow;
    long dim = PyLong_AsLongAndOverflow(index, &overflow);
    if (overflow || dim < -values.count || dim >= values.count) return NULL;
    return PyLong_FromLongLong(values.items[dim < 0 ? dim + values.count : dim]);
}

// A Size is immutable, so recent ones are given out again. A shape's hash picks its slot.
enum { SIZE_SLOT_BITS = 6, MOST_KEPT_RANK = 6 };
typedef struct {
    PyObject *object;
    int64_t rank, sizes[MOST_KEPT_RANK];
} kept_size;
static kept_size recent_sizes[1 << SIZE_SLOT_BITS];

static PyObject *shape(uintptr_t t) {
    go_slice sizes = FIELD(go_slice, t, shape);
    if (size_class == NULL) return NULL;
    if (sizes.count > MOST_KEPT_RANK) return as_tuple(size_class, sizes);
    uint64_t hash = 0;
    for (int i = 0; i < sizes.count; i++) hash = (hash + sizes.items[i] + 1) * 0x9E3779B97F4A7C15;
    kept_size *slot = &recent_sizes[hash >> (64 - SIZE_SLOT_BITS)];
    int is_same = slot->object && slot->rank == sizes.count;
    for (int i = 0; is_same && i < sizes.count; i++) is_same = slot->sizes[i] == sizes.items[i];
    if (is_same) return Py_NewRef(slot->object);

    kept_size fresh = {.rank = sizes.count};
    for (int i = 0; i < sizes.count; i++) fresh.sizes[i] = sizes.items[i];
    if ((fresh.object = gt_int_tuple(size_class, fresh.sizes, fresh.rank)) == NULL) return NULL;
    PyObject *replaced = slot->object;
    *slot = fresh;
    Py_XDECREF(replaced);
    return Py_NewRef(fresh.object);
}

static PyObject *size_along(uintptr_t t, PyObject *dim) { return along(FIELD(go_slice, t, shape), dim); }
static PyObject *strides(uintptr_t t) { return as_tuple(NULL, FIELD(go_slice, t, strides)); }
static PyObject *stride_along(uintptr_t t, PyObject *dim) { return along(FIELD(go_slice, t, strides), dim); }
static PyObject *rank(uintptr_t t) { return PyLong_FromLongLong(FIELD(go_slice, t, shape).count); }
static PyObject *dtype(uintptr_t t) { return Py_XNewRef(dtype_of(t)->object); }
static PyObject *element_size(uintptr_t t) { return PyLong_FromLong(dtype_of(t)->size); }
static PyObject *is_floating_point(uintptr_t t) { return PyBool_FromLong(dtype_of(t)->is_float); }
static PyObject *is_complex(uintptr_t t) { return PyBool_FromLong(dtype_of(t)->is_complex); }
static PyObject *is_cpu(uintptr_t t) { return PyBool_FromLong(kind_of(t) == GT_CPU); }
static PyObject *is_cuda(uintptr_t t) { return PyBool_FromLong(kind_of(t) == GT_CUDA); }
static PyObject *is_meta(uintptr_t t) { return PyBool_FromLong(kind_of(t) == GT_META); }
static PyObject *is_coo(uintptr_t t) { return is_sparse(t) ? NULL : Py_NewRef(Py_False); }

static PyObject *length(uintptr_t t) {
    go_slice sizes = FIELD(go_slice, t, shape);
    return sizes.count ? PyLong_FromLongLong(sizes.items[0]) : NULL;
}

static PyObject *numel(uintptr_t t) {
    go_slice sizes = FIELD(go_slice, t, shape);
    uint64_t count = 1;
    for (int i = 0; i < sizes.count; i++) count *= sizes.items[i];
    return PyLong_FromLongLong(count);
}

static PyObject *device(uintptr_t t) {
    return Py_XNewRef(gt_fields.devices[kind_of(t)][(uint8_t)FIELD(int8_t, storage_of(t), device_index)]);
}

static PyObject *is_contiguous(uintptr_t t) {
    return PyBool_FromLong(!is_sparse(t) && FIELD(uint16_t, t, flags) & gt_fields.at.contiguous);
}

static PyObject *requires_grad(uintptr_t t) {
    uintptr_t base = FIELD(uintptr_t, t, base);
    if (needs_grad(t)) return Py_NewRef(Py_True);
    return base && needs_grad(base) ? NULL : Py_NewRef(Py_False);
}

static PyObject *layout(uintptr_t t) { return is_sparse(t) ? NULL : Py_XNewRef(gt_fields.strided); }
static PyObject *storage_offset(uintptr_t t) { return PyLong_FromLongLong(FIELD(int64_t, t, offset)); }

// A view may be about to get a node from its base.
static int is_surely_leaf(uintptr_t t) {
    uintptr_t base = FIELD(uintptr_t, t, base), node = FIELD(uintptr_t, t, node);
    return !(base && needs_grad(base)) && (node == 0 || FIELD(uintptr_t, node, leaf) == t);
}

static PyObject *is_leaf(uintptr_t t) { return is_surely_leaf(t) ? Py_NewRef(Py_True) : NULL; }
static PyObject *grad_fn(uintptr_t t) { return is_surely_leaf(t) ? Py_NewRef(Py_None) : NULL; }

static PyObject *contiguous(uintptr_t t) {
    return !is_sparse(t) && FIELD(uint16_t, t, flags) & gt_fields.at.contiguous ? Py_NewRef((PyObject *)FIELD(uintptr_t, t, peer)) : NULL;
}

static const gt_reader readers[] = {
    {"shape", shape},
    {"size", shape, size_along},
    {"stride", strides, stride_along},
    {"ndim", rank},
    {"dim", rank},
    {"ndimension", rank},
    {"__len__", length},
    {"numel", numel},
    {"nelement", numel},
    {"dtype", dtype},
    {"element_size", element_size},
    {"is_floating_point", is_floating_point},
    {"is_complex", is_complex},
    {"device", device},
    {"is_cpu", is_cpu},
    {"is_cuda", is_cuda},
    {"is_meta", is_meta},
    {"is_sparse", is_coo},
    {"is_contiguous", is_contiguous},
    {"requires_grad", requires_grad},
    {"layout", layout},
    {"storage_offset", storage_offset},
    {"is_leaf", is_leaf},
    {"grad_fn", grad_fn},
    {"contiguous", contiguous},
};

static PyObject *is_grad_enabled(gt_thread *thread, PyObject *const *args, Py_ssize_t count) {
    return count ? NULL : PyBool_FromLong(!thread->no_grad);
}

static PyObject *swap_grad_enabled(gt_thread *thread, PyObject *const *args, Py_ssize_t count) {
    if (count != 1 || !PyBool_Check(args[0])) return NULL;
    int was_enabled = !thread->no_grad;
    thread->no_grad = args[0] == Py_False;
    return PyBool_FromLong(was_enabled);
}

static PyObject *is_tracing(gt_thread *thread, PyObject *const *args, Py_ssize_t count) {
    return count || thread->tracer ? NULL : Py_NewRef(Py_False);
}

static const gt_reader thread_readers[] = {
    {"is_grad_enabled", .of_thread = is_grad_enabled},
    {"_swap_grad_enabled", .of_thread = swap_grad_enabled},
    {"_is_tracing", .of_thread = is_tracing},
};

static const gt_reader *find(const gt_reader *table, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++) {
        if (strcmp(table[i].name, name) == 0) return &table[i];
    }
    return NULL;
}

const gt_reader *gt_reader_of(PyObject *owner, const char *name) {
    if (PyModule_Check(owner)) return find(thread_readers, sizeof thread_readers / sizeof *thread_readers, name);
    return owner == (PyObject *)gt.tensor_class ? find(readers, sizeof readers / sizeof *readers, name) : NULL;
}

// Whether no override, mode or tracer wants to see the call, and the tensor is in its usual state.
static int is_plain(PyObject *object) {
    const gt_object *self = (gt_object *)object;
    if (Py_TYPE(object) != gt.tensor_class && Py_TYPE(object) != gt.parameter_class) return 0;
    if (self->handle == 0 || self->parked || gt_go == GT_GO_LOST) return 0;
    // Go has to look at what may be a transform's wrapper: one that has outlived it becomes an ordinary tensor.
    uintptr_t storage = storage_of(self->tensor);
    return !gt_overrides.has_modes && gt_own_settings()->tracer == 0 && storage && !FIELD(uint8_t, storage, outlived);
}

PyObject *gt_read(const gt_reader *reader, int entry, PyObject *self, PyObject *const *args, Py_ssize_t count) {
    if ((count == 0 || (count == 1 && reader->along)) && is_plain(self)) {
        uintptr_t t = ((gt_object *)self)->tensor;
        PyObject *answer = count ? reader->along(t, args[0]) : reader->whole(t);
        if (answer || PyErr_Occurred()) return answer;
    } else if (reader->of_thread) {
        PyObject *answer = gt_overrides.has_modes ? NULL : reader->of_thread(gt_own_settings(), args, count);
        return answer ? answer : gt_enter(entry, NULL, args, count, NULL);
    }
    return gt_enter(entry, self, args, count, NULL);
}

// Size.__getitem__: a slice of a Size is a Size.
static PyObject *size_item(PyObject *self, PyObject *key) {
    static binaryfunc subscript;
    if (subscript == NULL) subscript = PyType_GetSlot(&PyTuple_Type, Py_mp_subscript);
    PyObject *item = subscript(self, key);
    return item && PySlice_Check(key) ? gt_as_subclass(size_class, item) : item;
}

static PyObject *adopt_size_class(PyObject *module, PyObject *class) {
    static PyMethodDef getitem = {"__getitem__", size_item, METH_O, "One size, or a Size for a slice."};
    if (!PyType_Check(class) || !PyType_IsSubtype((PyTypeObject *)class, &PyTuple_Type)) {
        return PyErr_Format(PyExc_TypeError, "expected a subclass of tuple");
    }
    PyObject *method = PyDescr_NewMethod((PyTypeObject *)class, &getitem);
    int failed = method == NULL || PyObject_SetAttrString(class, "__getitem__", method) < 0;
    Py_XDECREF(method);
    if (failed) return NULL;
    size_class = Py_NewRef(class);
    return Py_NewRef(Py_None);
}

static PyMethodDef functions[] = {
    {"adopt_size_class", adopt_size_class, METH_O, "Names the class of shapes, and gives it its __getitem__."},
    {NULL},
};

int gt_define_fields(PyObject *module) { return PyModule_AddFunctions(module, functions); }
