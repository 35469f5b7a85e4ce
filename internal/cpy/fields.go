package cpy

// #include "cpy.h"
import "C"

import (
	"gotensor/engine"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

var (
	_ [C.GT_CPU]byte      = [device.KindCPU]byte{}
	_ [C.GT_CUDA]byte     = [device.KindCUDA]byte{}
	_ [C.GT_META]byte     = [device.KindMeta]byte{}
	_ [C.GT_MAX_RANK]byte = [strides.MaxRank]byte{}
)

// DefineFields tells fields.c where a tensor's fields lie, and gives a module that file's functions.
func DefineFields(module *Object) {
	f := engine.InternalTensorFields()
	at := &C.gt_fields.at
	at.shape, at.strides, at.base = C.size_t(f.Shape), C.size_t(f.Strides), C.size_t(f.Base)
	at.storage, at.dtype, at.flags = C.size_t(f.Storage), C.size_t(f.DType), C.size_t(f.Flags)
	at.device_kind, at.device_index, at.sparse = C.size_t(f.DeviceKind), C.size_t(f.DeviceIndex), C.size_t(f.Sparse)
	at.contiguous, at.requires_grad = C.size_t(f.Contiguous), C.size_t(f.RequiresGrad)
	at.offset, at.node, at.peer, at.leaf = C.size_t(f.Offset), C.size_t(f.Node), C.size_t(f.Peer), C.size_t(f.Leaf)
	at.outlived = C.size_t(f.Outlived)
	check(C.gt_define_fields(module.c()))
}

// NoteDType tells fields.c about a dtype, whose object must last as long as the process.
func NoteDType(d dtype.DType, object *Object) {
	C.gt_fields.dtypes[d] = C.gt_dtype{
		object: object.c(), size: C.int(d.Size()), is_float: flag(d.IsFloat()), is_complex: flag(d.IsComplex()),
	}
}

// NoteStrided is NoteDType for the usual layout.
func NoteStrided(object *Object) { C.gt_fields.strided = object.c() }

// NoteDevice is NoteDType for a device. It ignores the kinds that no tensor can be on, such as mps.
func NoteDevice(d engine.Device, object *Object) {
	if int(d.Kind) < len(C.gt_fields.devices) {
		C.gt_fields.devices[d.Kind][uint8(d.Index)] = object.c()
	}
}
