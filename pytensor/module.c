#include "_cgo_export.h"

// Go's state belongs to the process, so the module keeps none per interpreter (m_size is -1).
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "gotensor._C", "The tensor engine, written in Go.", -1};

PyMODINIT_FUNC PyInit__C(void) {
    PyObject *module = PyModule_Create(&definition);
    if (module && gtSetUp(module) < 0) Py_CLEAR(module);
    return module;
}
