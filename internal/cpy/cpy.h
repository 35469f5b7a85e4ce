// The C side of the Python boundary. It holds no logic of tensors: it flattens arguments,
// keeps Python objects in step with Go's handles, and guards the way into Go.
#ifndef GOTENSOR_CPY_H
#define GOTENSOR_CPY_H

#define Py_LIMITED_API 0x030B0000
#include <Python.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC visibility push(hidden)

typedef enum {
    GT_OTHER,
    GT_NONE,
    GT_ELLIPSIS,
    GT_BOOL,
    GT_INT,
    GT_HUGE_INT,  // beyond int64; bits holds it as a uint64 if count is 1, and otherwise as a double
    GT_FLOAT,
    GT_COMPLEX,  // its parts are read from the object
    GT_STR,
    GT_LIST,
    GT_TUPLE,
    GT_SLICE,
    // The kinds of gt_object.
    GT_TENSOR,
    GT_STORAGE,
    GT_GENERATOR,
    GT_NODE,
    GT_OPAQUE,
    GT_DTYPE,
    GT_DEVICE,
    GT_LAYOUT,
    GT_MEMORY_FORMAT,
} gt_tag;

// One argument, or one item of a list, tuple or slice.
typedef struct {
    uint8_t tag;
    int32_t count;  // a str's bytes, or a container's items
    int64_t bits;   // a number, a str's address, or the index of a container's first item
    PyObject *object;
} gt_value;

// An instance of any class that Go defines.
typedef struct {
    PyObject_HEAD
    PyObject *dict;
    PyObject *weaklist;
    uintptr_t tensor;  // the address of a tensor's Go value, for fields.c
    int32_t handle;  // the Go value behind it, or 0
    int32_t code;    // a constant's value, or a tensor's legacy type
    uint8_t tag;
    uint8_t urgent;  // it may keep much alive, so its release isn't left for the next call
    uint8_t parked;  // Go's value owns it, and not it Go's value
    uint8_t walks;   // how often the collector has looked through its graph, up to a few
} gt_object;

// The settings that each Python thread has to itself.
typedef struct {
    uintptr_t streams[16];
    int32_t tracer;  // the handle of the trace that the thread is in, or 0
    int32_t default_device;
    int8_t current_gpu;
    uint8_t no_grad;
    uint8_t inference;
    uint8_t whole_nodes;
    uint8_t recompute;
    uint8_t defers;
    uint8_t has_deferred;  // whether a call has left kernels in the queue
    uint8_t packing;      // which nodes the saved-tensor hooks apply to, or 0
    uint8_t autocast[2];  // the dtype that autocast lowers to on the CPU and on CUDA, or 0
    uint8_t counts_flops;
    intptr_t flops[6];  // the operations so far of each kind of product
} gt_thread;

enum { GT_INLINE_VALUES = 32, GT_MAX_ENTRIES = 4096, GT_QUEUE_SIZE = 64 };

// The most items in all of a call's sequences. A few lists that repeat each other can stand for far more.
enum { GT_MAX_ITEMS = 1 << 29 };

// One call from Python. Values holds the positional arguments, with a method's receiver first,
// then the keyword arguments, then their names, then the items of containers.
typedef struct {
    gt_value *values;
    int32_t used, capacity;
    int32_t entry, positional, keywords;
    int32_t owns_objects;
    int32_t may_be_overridden;  // a mode is in force, or an argument is of a class that C doesn't know
    gt_thread *thread;
    gt_value result;  // an int, a float, or a new reference; a null object means an exception
    gt_value inline_values[GT_INLINE_VALUES];
} gt_frame;

// What C and Go both read and write, under the GIL, to save crossings.
typedef struct {
    int32_t dead_handles[GT_QUEUE_SIZE];
    int32_t dead_count;
    // References that Go has dropped. C decrefs them once Go has returned, since that may run Python.
    PyObject **dropped;
    int32_t dropped_count, dropped_capacity;
    // How many Python objects tensors and nodes hold. With none, the collector needn't ask Go.
    int32_t held_count;
    // A blank tensor object, for Go to fill in as a call's result.
    gt_object *spare;
    PyTypeObject *base_class, *tensor_class, *parameter_class;
    int32_t constructor;
    uint8_t takes_receiver[GT_MAX_ENTRIES];
} gt_shared;

extern gt_shared gt;

static inline int gt_is_tensor(PyObject *object) {
    return Py_TYPE(object) == gt.tensor_class || PyType_IsSubtype(Py_TYPE(object), gt.tensor_class);
}

// fork.c
typedef enum {
    GT_GO_RUNS,
    GT_GO_SLEEPS,  // in a forked child that hasn't needed Go's threads yet
    GT_GO_LOST,    // in the child of a fork that Go wasn't stopped for
} gt_go_state;

// How a forked child starts Go's threads: a C function with its argument, and whether it has to at once.
typedef struct {
    uintptr_t start_threads, argument;
    int is_urgent;
} gt_revival;

extern gt_go_state gt_go;
int gt_watch_forks(void);
int gt_revive_go(void);
void gt_count_away(int change);
// Every way into Go asks this first.
static inline int gt_go_runs(void) { return gt_go == GT_GO_RUNS || gt_revive_go(); }

// door.c
gt_thread *gt_own_settings(void);
PyObject *gt_enter(int entry, PyObject *receiver, PyObject *const *args, Py_ssize_t count, PyObject *names);
void gt_release_dead(void);
void gt_release_dropped(void);
int gt_grow_dropped(void);
PyObject *gt_call(PyObject *callable, PyObject **args, int count);
PyThreadState *gt_release_gil(void);
void gt_reacquire(PyThreadState *state);
// Raises KeyboardInterrupt if Python's own handler would, and runs no Python code.
int gt_check_ctrl_c(void);
// The same, once in so many items of a loop.
static inline int gt_heed_ctrl_c(Py_ssize_t item) { return (item + 1) % (1 << 20) ? 0 : gt_check_ctrl_c(); }

// override.c
typedef enum { GT_ENABLED, GT_SUBCLASSES_DISABLED, GT_ALL_DISABLED } gt_override_state;

typedef struct {
    uint8_t state;
    uint8_t has_modes;
    uint8_t skips_next;  // the next call that is overridden runs as it is
} gt_overriding;

extern _Thread_local gt_overriding gt_overrides;
int gt_define_overriding(PyObject *module);
int gt_define_deferring(PyObject *module);
void gt_allow_override(int entry, PyObject *owner, const char *name, int role, int by_modes_only);
// If a __torch_function__ takes the call, sets the frame's result and returns 1.
int gt_redirect(gt_frame *frame, PyObject *names);

// fields.c
enum { GT_CPU = 1, GT_CUDA, GT_META, GT_MAX_RANK = 64 };

typedef struct {
    PyObject *object;
    int size, is_float, is_complex;
} gt_dtype;

typedef struct {
    // As engine.InternalFields has them.
    struct {
        size_t shape, strides, base, storage, dtype, flags, device_kind, device_index, sparse, contiguous, requires_grad;
        size_t offset, node, peer, leaf, outlived;
    } at;
    PyObject *strided;
    gt_dtype dtypes[256];
    PyObject *devices[GT_META + 1][256];
} gt_field_table;

// What answers a property or a method of Tensor, or a function about the thread. Null, with no exception set, leaves the call to Go.
typedef struct {
    const char *name;
    PyObject *(*whole)(uintptr_t tensor);
    PyObject *(*along)(uintptr_t tensor, PyObject *dim);
    PyObject *(*of_thread)(gt_thread *thread, PyObject *const *args, Py_ssize_t count);
} gt_reader;

extern gt_field_table gt_fields;
int gt_define_fields(PyObject *module);
const gt_reader *gt_reader_of(PyObject *owner, const char *name);
PyObject *gt_read(const gt_reader *reader, int entry, PyObject *self, PyObject *const *args, Py_ssize_t count);

// errors.c
void gt_raise(PyObject *kind, const char *text, Py_ssize_t text_bytes, const char *code, Py_ssize_t code_bytes);

// flatten.c
int gt_reserve(gt_frame *frame, Py_ssize_t count);
int gt_flatten(gt_frame *frame, int at, PyObject *object, int depth);

// object.c
PyObject *gt_new_class(const char *name, const char *doc, int subclassable, int is_tensor);
PyObject *gt_construct(PyTypeObject *type, PyObject *args, PyObject *kwargs);
int gt_visit(void *visitor, PyObject *object);
int gt_has_slots_or_finalizer(PyTypeObject *type);

// callable.c
PyObject *gt_new_function(int entry, const char *name, const char *doc, PyObject *owner, PyObject *module_name);
PyObject *gt_new_property(int getter, int setter, const char *name, const char *doc, PyObject *owner);

// slots.c
enum { GT_TENSOR_SLOTS = 12 };
extern const PyType_Slot gt_tensor_slots[GT_TENSOR_SLOTS];
int gt_fill_slot(const char *name, int entry);

// sequence.c
PyObject *gt_as_subclass(PyObject *type, PyObject *tuple);
PyObject *gt_tuple(PyObject *type, PyObject **items, Py_ssize_t count);
PyObject *gt_int_tuple(PyObject *type, const int64_t *values, Py_ssize_t count);
PyObject *gt_nested_list(const void *data, int tag, const int64_t *shape, int rank);

#pragma GCC visibility pop

#endif
