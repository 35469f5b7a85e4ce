// DLPack's capsules. They are made and freed in C because a consumer may call the deleter on any thread.
#include "dlpack.h"

typedef struct unversioned {
    gt_dl_tensor tensor;
    PyObject *owner;
    void (*deleter)(struct unversioned *);
} unversioned;

typedef struct versioned {
    uint32_t major, minor;
    PyObject *owner;
    void (*deleter)(struct versioned *);
    uint64_t flags;
    gt_dl_tensor tensor;
} versioned;

static const char UNVERSIONED[] = "dltensor", VERSIONED[] = "dltensor_versioned";

static void release_owner(PyObject *owner) {
    if (!Py_IsInitialized()) return;
    PyGILState_STATE state = PyGILState_Ensure();
    Py_DECREF(owner);
    PyGILState_Release(state);
}

static void delete_unversioned(unversioned *self) {
    release_owner(self->owner);
    free(self);
}

static void delete_versioned(versioned *self) {
    release_owner(self->owner);
    free(self);
}

// A consumer renames the capsule, and so takes over the duty to call the deleter.
static void destroy_capsule(PyObject *capsule) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    if (PyCapsule_IsValid(capsule, VERSIONED)) {
        versioned *managed = PyCapsule_GetPointer(capsule, VERSIONED);
        if (managed->deleter) managed->deleter(managed);
    } else if (PyCapsule_IsValid(capsule, UNVERSIONED)) {
        unversioned *managed = PyCapsule_GetPointer(capsule, UNVERSIONED);
        if (managed->deleter) managed->deleter(managed);
    }
    PyErr_Restore(type, value, traceback);
}

// Makes a capsule that keeps owner alive. Sizes holds the shape and then the strides.
PyObject *gt_dl_wrap(PyObject *owner, gt_dl_tensor tensor, const int64_t *sizes, int is_versioned, uint64_t flags) {
    struct {
        union {
            unversioned unversioned;
            versioned versioned;
        };
        int64_t sizes[];
    } *made = malloc(sizeof *made + 2 * tensor.rank * sizeof *sizes);
    if (made == NULL) return PyErr_NoMemory();
    for (int i = 0; i < 2 * tensor.rank; i++) made->sizes[i] = sizes[i];
    tensor.shape = made->sizes;
    tensor.strides = made->sizes + tensor.rank;
    if (is_versioned) {
        made->versioned = (versioned){1, 0, owner, delete_versioned, flags, tensor};
    } else {
        made->unversioned = (unversioned){tensor, owner, delete_unversioned};
    }
    PyObject *capsule = PyCapsule_New(made, is_versioned ? VERSIONED : UNVERSIONED, destroy_capsule);
    if (capsule == NULL) {
        free(made);
    } else {
        Py_INCREF(owner);
    }
    return capsule;
}

// Returns what an unused capsule describes, and leaves it unused.
gt_dl_tensor *gt_dl_open(PyObject *capsule, uint64_t *flags) {
    *flags = 0;
    if (PyCapsule_IsValid(capsule, UNVERSIONED)) {
        return &((unversioned *)PyCapsule_GetPointer(capsule, UNVERSIONED))->tensor;
    }
    if (!PyCapsule_IsValid(capsule, VERSIONED)) {
        PyErr_Format(PyExc_RuntimeError,
                     "expected an object with __dlpack__, or a DLPack capsule that has not been used yet, got %R",
                     PyCapsule_CheckExact(capsule) ? capsule : (PyObject *)Py_TYPE(capsule));
        return NULL;
    }
    versioned *managed = PyCapsule_GetPointer(capsule, VERSIONED);
    if (managed->major != 1) {
        PyErr_Format(PyExc_BufferError, "the capsule is of DLPack %u, and only 1 is supported", managed->major);
        return NULL;
    }
    *flags = managed->flags;
    return &managed->tensor;
}

// Marks a capsule that gt_dl_open has accepted as used, and returns an object that now owns its memory.
PyObject *gt_dl_consume(PyObject *capsule) {
    int is_versioned = PyCapsule_IsValid(capsule, VERSIONED);
    const char *name = is_versioned ? VERSIONED : UNVERSIONED;
    void *managed = PyCapsule_GetPointer(capsule, name);
    PyObject *owner = managed ? PyCapsule_New(managed, name, destroy_capsule) : NULL;
    if (owner) PyCapsule_SetName(capsule, is_versioned ? "used_dltensor_versioned" : "used_dltensor");
    return owner;
}
