#ifndef GOTENSOR_METACLASS_H
#define GOTENSOR_METACLASS_H

#include "../internal/cpy/cpy.h"

#pragma GCC visibility push(hidden)

enum { GT_TYPE_KEYS = 128 };

PyObject *gt_new_metaclass(void);
PyObject *gt_new_legacy_type(int key, const char *name, const char *doc, PyObject *properties);

#pragma GCC visibility pop

#endif
