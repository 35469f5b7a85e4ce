// The life of an object that stands for a Go value.
//
// An object owns a reference to its value. When Python drops a tensor object that has state of
// its own (a subclass, attributes, weak references) while Go still uses the tensor, the roles
// swap: the object is parked, owned by the tensor, until Python asks for it again.
#include "cpy.h"

#include <stddef.h>
#include <structmember.h>

#include "_cgo_export.h"

static int has_own_state(gt_object *self) {
    return Py_TYPE((PyObject *)self) != gt.tensor_class || self->weaklist || (self->dict && PyDict_Size(self->dict));
}

int gt_has_slots_or_finalizer(PyTypeObject *type) {
    if (PyType_GetSlot(type, Py_tp_finalize)) return 1;
    for (; type && type != gt.tensor_class; type = PyType_GetSlot(type, Py_tp_base)) {
        PyMemberDef *members = PyType_GetSlot(type, Py_tp_members);
        if (members && members->name) return 1;
    }
    return 0;
}

// Queues the release of the Go value. Go drains the queue before it next hands out an object.
static void let_go(gt_object *self) {
    if (self->handle == 0 || gt_go == GT_GO_LOST) return;
    gt.dead_handles[gt.dead_count++] = self->handle;
    self->handle = 0;
    if ((self->urgent || gt.dead_count == GT_QUEUE_SIZE) && gt_go_runs()) gt_release_dead();
}

static void object_dealloc(PyObject *object) {
    gt_object *self = (gt_object *)object;
    PyTypeObject *type = Py_TYPE(object);
    PyObject_GC_UnTrack(object);
    if (self->tag == GT_TENSOR && self->handle && has_own_state(self) && gt_go_runs() && gtPark(self)) {
        Py_SET_REFCNT(object, 1);
        PyObject_GC_Track(object);
        return;
    }
    let_go(self);
    if (self->weaklist) PyObject_ClearWeakRefs(object);
    Py_CLEAR(self->dict);
    if (type == gt.tensor_class && gt.spare == NULL && !PyObject_GC_IsFinalized(object)) {
        *self = (gt_object){.ob_base = self->ob_base};
        Py_SET_REFCNT(object, 1);
        gt.spare = self;
        return;
    }
    PyObject_GC_Del(object);
    Py_DECREF(type);
}

typedef struct {
    visitproc visit;
    void *arg;
} visitor;

int gt_visit(void *v, PyObject *object) { return ((visitor *)v)->visit(object, ((visitor *)v)->arg); }

// Reports whether the object is the only way to its Go value, so that what that holds is its own.
static int is_sole_owner(gt_object *self) { return self->handle == 0 || self->parked || !gtShared(self); }

static int object_traverse(PyObject *object, visitproc visit, void *arg) {
    gt_object *self = (gt_object *)object;
    Py_VISIT(Py_TYPE(object));
    if (!gt_go_runs()) return 0;
    if (self->dict && is_sole_owner(self)) Py_VISIT(self->dict);
    if (gt.held_count > 0 && self->handle && self->urgent && !self->parked) {
        return gtVisitHeld(self, &(visitor){visit, arg});
    }
    return 0;
}

static int object_clear(PyObject *object) {
    gt_object *self = (gt_object *)object;
    if (!gt_go_runs() || !is_sole_owner(self)) return 0;
    if (!self->parked) let_go(self);
    Py_CLEAR(self->dict);
    return 0;
}

// The tp_new of every class that Go defines: Go finds the constructor from the class.
PyObject *gt_construct(PyTypeObject *type, PyObject *args, PyObject *kwargs) {
    Py_ssize_t count = PyTuple_Size(args), keywords = kwargs ? PyDict_Size(kwargs) : 0, position = 0;
    PyObject **all = PyMem_Malloc((count + 2 * keywords + 1) * sizeof *all);
    if (all == NULL) return PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < count; i++) all[i] = PyTuple_GetItem(args, i);
    PyObject **values = all + count, **keys = values + keywords, *result = NULL;
    for (Py_ssize_t i = 0; i < keywords; i++) PyDict_Next(kwargs, &position, &keys[i], &values[i]);
    PyObject *names = keywords ? gt_tuple(NULL, keys, keywords) : NULL;
    if (names || !keywords) result = gt_enter(gt.constructor, (PyObject *)type, all, count, names);
    Py_XDECREF(names);
    PyMem_Free(all);
    return result;
}

static PyMemberDef base_members[] = {
    {"__dictoffset__", T_PYSSIZET, offsetof(gt_object, dict), READONLY},
    {"__weaklistoffset__", T_PYSSIZET, offsetof(gt_object, weaklist), READONLY},
    {NULL},
};

static PyGetSetDef base_properties[] = {{"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict}, {NULL}};

// The first class made is the base of all the others. The name must outlive the class.
PyObject *gt_new_class(const char *name, const char *doc, int subclassable, int is_tensor) {
    enum { COMMON = 5 };
    PyType_Slot slots[COMMON + GT_TENSOR_SLOTS + 1] = {
        {Py_tp_doc, (void *)doc},          {Py_tp_new, gt_construct},   {Py_tp_dealloc, object_dealloc},
        {Py_tp_traverse, object_traverse}, {Py_tp_clear, object_clear},
    };
    if (gt.base_class == NULL) {
        slots[COMMON] = (PyType_Slot){Py_tp_members, base_members};
        slots[COMMON + 1] = (PyType_Slot){Py_tp_getset, base_properties};
    } else if (is_tensor) {
        memcpy(slots + COMMON, gt_tensor_slots, sizeof gt_tensor_slots);
    }
    unsigned flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | (subclassable ? Py_TPFLAGS_BASETYPE : 0);
    PyType_Spec spec = {name, sizeof(gt_object), 0, flags, slots};
    return PyType_FromSpecWithBases(&spec, (PyObject *)gt.base_class);
}
