// A free list for the Python objects of nodes. Python's general way to make and free an instance of a class costs as
// much as a small simplification. All of this runs under the GIL.
#pragma once

#include <Python.h>

using Emptying = void (*)(PyObject*);

static struct {
    PyTypeObject* base;  // the compiled class, to which each class of nodes adds one slot
    Emptying empty;      // drops the references that the base holds
    PyObject* items[32];
    int count;
} spare_nodes;

// A chain of nodes passes through tuples, which keep the depth of this recursion in check.
static void free_node(PyObject* node) {
    PyTypeObject* type = Py_TYPE(node);
    PyObject_GC_UnTrack(node);
    PyObject** slot = reinterpret_cast<PyObject**>(reinterpret_cast<char*>(node) + spare_nodes.base->tp_basicsize);
    Py_CLEAR(*slot);
    spare_nodes.empty(node);
    // An instance of a user's subclass ends up here too, and may be larger.
    if (type->tp_dealloc == free_node && spare_nodes.count < int(Py_ARRAY_LENGTH(spare_nodes.items))) {
        spare_nodes.items[spare_nodes.count++] = node;
    } else {
        spare_nodes.base->tp_dealloc(node);
        if (PyType_HasFeature(spare_nodes.base, Py_TPFLAGS_HEAPTYPE)) return;  // it has released the type
    }
    Py_DECREF(type);
}

static void recycle_instances(PyTypeObject* type, PyTypeObject* base, Emptying empty) {
    spare_nodes.base = base, spare_nodes.empty = empty;
    bool adds_one_slot = type->tp_basicsize == base->tp_basicsize + Py_ssize_t(sizeof(PyObject*));
    if (adds_one_slot && !type->tp_dictoffset && !type->tp_weaklistoffset && !type->tp_finalize)
        type->tp_dealloc = free_node;
}

static inline bool has_spare_node(PyTypeObject* type) { return spare_nodes.count && type->tp_dealloc == free_node; }

// The collector does not track it: a view holds only its arena's owner, and so is in no cycle.
static inline PyObject* take_spare_node(PyTypeObject* type) {
    return PyObject_Init(spare_nodes.items[--spare_nodes.count], type);
}
