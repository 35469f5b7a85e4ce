// DLPack 1's binary interface. A parity test holds it against the project's own dlpack.h.
#ifndef GOTENSOR_DLPACK_H
#define GOTENSOR_DLPACK_H

#include "cpy.h"

#pragma GCC visibility push(hidden)

typedef struct {
    uintptr_t data;
    int32_t device_type, device_id;
    int32_t rank;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides;
    uint64_t byte_offset;
} gt_dl_tensor;

// dlpack.c
PyObject *gt_dl_wrap(PyObject *owner, gt_dl_tensor tensor, const int64_t *sizes, int versioned, uint64_t flags);
gt_dl_tensor *gt_dl_open(PyObject *capsule, uint64_t *flags);
PyObject *gt_dl_consume(PyObject *capsule);

#pragma GCC visibility pop

#endif
