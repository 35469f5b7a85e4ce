#include "cpy.h"

// Raises an exception of a class, with its code if it has one. If that fails, the failure is raised instead.
void gt_raise(PyObject *kind, const char *text, Py_ssize_t text_bytes, const char *code, Py_ssize_t code_bytes) {
    PyObject *message = PyUnicode_DecodeUTF8(text, text_bytes, "replace");
    PyObject *error = message ? PyObject_CallFunctionObjArgs(kind, message, NULL) : NULL;
    Py_XDECREF(message);
    if (error && code_bytes > 0) {
        PyObject *name = PyUnicode_FromStringAndSize(code, code_bytes);
        if (name == NULL || PyObject_SetAttrString(error, "_gotensor_code", name) < 0) Py_CLEAR(error);
        Py_XDECREF(name);
    }
    if (error) PyErr_SetObject(kind, error);
    Py_XDECREF(error);
}
