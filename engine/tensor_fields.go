package engine

import (
	"unsafe"

	"gotensor/engine/device"
)

// InternalFields says where the fields that describe a tensor lie, for an embedder that reads them
// without calling Go. Shape and Strides are slices of int64, and Offset is one. Base, Storage, Node, Peer and
// Leaf are pointers, Flags has 16 bits, and the rest are bytes.
type InternalFields struct {
	// These are offsets in a Tensor.
	Shape, Strides, Base, Storage, DType, Flags, Offset, Node, Peer uintptr
	// Leaf is an offset in its node.
	Leaf uintptr
	// These are offsets in its storage.
	DeviceKind, DeviceIndex, Sparse, Outlived uintptr
	// These are masks for Flags. A view also requires grad if its base does.
	Contiguous, RequiresGrad uintptr
}

// InternalTensorFields returns the places of the fields.
func InternalTensorFields() InternalFields {
	var t Tensor
	var st device.Storage
	// These fail to compile if a field's type changes.
	var _, _, _ = (*uint16)(&t.flags), (*uint8)(&t.dtype), (*uint8)(&st.Device.Kind)
	on := unsafe.Offsetof(st.Device)
	return InternalFields{
		Shape: unsafe.Offsetof(t.shape), Strides: unsafe.Offsetof(t.strides), Base: unsafe.Offsetof(t.base),
		Storage: unsafe.Offsetof(t.storage), DType: unsafe.Offsetof(t.dtype), Flags: unsafe.Offsetof(t.flags),
		Offset: unsafe.Offsetof(t.offset), Node: unsafe.Offsetof(t.node), Peer: unsafe.Offsetof(t.peer), Leaf: unsafe.Offsetof(t.node.leaf),
		DeviceKind: on + unsafe.Offsetof(st.Device.Kind), DeviceIndex: on + unsafe.Offsetof(st.Device.Index),
		Sparse: unsafe.Offsetof(st.Sparse), Outlived: unsafe.Offsetof(st.Outlived), Contiguous: uintptr(contiguous), RequiresGrad: uintptr(requiresGrad),
	}
}
