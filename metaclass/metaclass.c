// tensortype, the class of FloatTensor and its kin.
#include "metaclass.h"

static PyTypeObject *metaclass;

// A tensor object's code is the key of its legacy type, so isinstance never enters Go.
static struct {
    PyObject *type;
    PyObject *properties;  // a tuple, indexed by the positions in class_properties
    PyObject *check;       // its bound __instancecheck__
} legacy[GT_TYPE_KEYS];

static PyObject *instancecheck(PyObject *type, PyObject *object) {
    return PyBool_FromLong(gt_is_tensor(object) && legacy[((gt_object *)object)->code].type == type);
}

static PyMethodDef check_method = {"__instancecheck__", instancecheck, METH_O,
                                   "Whether an object is a tensor of this dtype, device and layout."};
static PyObject *unbound_check;

// isinstance binds the metaclass's method anew each time, which takes as long as all the rest. This
// descriptor gives a legacy type the one that it keeps.
static PyObject *bind_check(PyObject *descriptor, PyObject *type, PyObject *owner) {
    // The keys of the types that were asked about, by a hash of their addresses.
    static uint8_t recent[256];
    uint8_t *found = &recent[(uintptr_t)type * 0x9E3779B97F4A7C15 >> 56];
    for (int key = 0; type && legacy[*found].type != type && key < GT_TYPE_KEYS; key++) {
        if (legacy[key].type == type) *found = key;
    }
    if (type && legacy[*found].type == type) return Py_NewRef(legacy[*found].check);
    return ((descrgetfunc)PyType_GetSlot(Py_TYPE(unbound_check), Py_tp_descr_get))(unbound_check, type, owner);
}

static int define_check(void) {
    PyType_Slot slots[] = {{Py_tp_descr_get, bind_check}, {0, NULL}};
    unsigned flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION;
    PyObject *class = PyType_FromSpec(&(PyType_Spec){"gotensor._C._InstanceCheck", sizeof(PyObject), 0, flags, slots});
    PyObject *descriptor = class ? PyType_GenericAlloc((PyTypeObject *)class, 0) : NULL;
    PyObject *dict = descriptor ? PyObject_GenericGetDict((PyObject *)metaclass, NULL) : NULL;
    unbound_check = dict ? PyDescr_NewMethod(metaclass, &check_method) : NULL;
    int status = unbound_check ? PyDict_SetItemString(dict, check_method.ml_name, descriptor) : -1;
    PyType_Modified(metaclass);
    Py_XDECREF(class);
    Py_XDECREF(descriptor);
    Py_XDECREF(dict);
    return status;
}

static PyObject *get_property(PyObject *type, void *position) {
    for (int key = 0; key < GT_TYPE_KEYS; key++) {
        if (legacy[key].type == type) return Py_XNewRef(PyTuple_GetItem(legacy[key].properties, (intptr_t)position));
    }
    PyErr_SetString(PyExc_AttributeError, "only gotensor's own tensor types have this attribute");
    return NULL;
}

// What the type lacks is looked up on Tensor, which gives FloatTensor.add, and follows later changes.
static PyObject *getattro(PyObject *type, PyObject *name) {
    PyObject *found = ((getattrofunc)PyType_GetSlot(&PyType_Type, Py_tp_getattro))(type, name);
    if (found || !PyErr_ExceptionMatches(PyExc_AttributeError)) return found;
    PyErr_Clear();
    return PyObject_GetAttr((PyObject *)gt.tensor_class, name);
}

static PyObject *list_attributes(PyObject *type, PyObject *unused) { return PyObject_Dir((PyObject *)gt.tensor_class); }

// Tensor's attributes under the type's own, as they are now.
static PyObject *get_dict(PyObject *type, void *unused) {
    PyObject *merged = PyObject_GenericGetDict((PyObject *)gt.tensor_class, NULL);
    PyObject *own = merged ? PyObject_GenericGetDict(type, NULL) : NULL;
    PyObject *both = own ? PyNumber_Or(merged, own) : NULL;
    PyObject *view = both ? PyDictProxy_New(both) : NULL;
    Py_XDECREF(merged);
    Py_XDECREF(own);
    Py_XDECREF(both);
    return view;
}

static PyObject *set_module(PyObject *unused, PyObject *args) {
    PyObject *type, *name;
    if (!PyArg_ParseTuple(args, "OU", &type, &name)) return NULL;
    if (type != (PyObject *)metaclass && !PyObject_TypeCheck(type, metaclass)) {
        return PyErr_Format(PyExc_TypeError, "expected tensortype or one of its classes");
    }
    PyObject *dict = PyObject_GenericGetDict(type, NULL);
    int status = dict ? PyDict_SetItemString(dict, "__module__", name) : -1;
    Py_XDECREF(dict);
    PyType_Modified((PyTypeObject *)type);
    return status < 0 ? NULL : Py_NewRef(Py_None);
}

static PyMethodDef methods[] = {
    {"_set_module", set_module, METH_VARARGS | METH_STATIC, "Sets an immutable type's __module__."},
    {"__dir__", list_attributes, METH_NOARGS, "Tensor's attributes, which the type shares."},
    {NULL},
};

static PyGetSetDef class_properties[] = {
    {"__dict__", get_dict, NULL, "The type's attributes, with Tensor's."},
    {"dtype", get_property, NULL, "The dtype of the type's tensors.", (void *)0},
    {"layout", get_property, NULL, "The layout of the type's tensors.", (void *)1},
    {"is_cuda", get_property, NULL, "Whether the type's tensors are on an NVIDIA GPU.", (void *)2},
    {"is_xpu", get_property, NULL, "Whether the type's tensors are on an Intel GPU.", (void *)3},
    {"is_sparse", get_property, NULL, "Whether the type's tensors are sparse.", (void *)4},
    {"is_sparse_csr", get_property, NULL, "Whether the type's tensors are in compressed rows.", (void *)5},
    {NULL},
};

PyObject *gt_new_metaclass(void) {
    PyType_Slot slots[] = {
        {Py_tp_doc, "The class of the legacy tensor types, which makes isinstance(x, FloatTensor) work."},
        {Py_tp_getattro, getattro},
        {Py_tp_methods, methods},
        {Py_tp_getset, class_properties},
        {0, NULL},
    };
    PyType_Spec spec = {"gotensor.tensortype", 0, 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_IMMUTABLETYPE, slots};
    metaclass = (PyTypeObject *)PyType_FromSpecWithBases(&spec, (PyObject *)&PyType_Type);
    return metaclass && define_check() == 0 ? Py_NewRef((PyObject *)metaclass) : NULL;
}

// The limited API of 3.11 can't name a metaclass in a spec, so the type is made as a plain one and
// then changes class. That is sound because tensortype adds nothing to type's layout.
PyObject *gt_new_legacy_type(int key, const char *name, const char *doc, PyObject *properties) {
    PyType_Slot slots[] = {{Py_tp_doc, (void *)doc}, {Py_tp_new, gt_construct}, {0, NULL}};
    PyType_Spec spec = {name, sizeof(PyObject), 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE, slots};
    PyObject *type = PyType_FromSpec(&spec);
    if (type == NULL) return NULL;
    Py_INCREF((PyObject *)metaclass);
    Py_SET_TYPE(type, metaclass);
    if ((legacy[key].check = PyCFunction_New(&check_method, type)) == NULL) {
        Py_DECREF(type);
        return NULL;
    }
    legacy[key].type = Py_NewRef(type);
    legacy[key].properties = Py_NewRef(properties);
    return type;
}
