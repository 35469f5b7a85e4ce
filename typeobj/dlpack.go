package typeobj

import (
	"gotensor/engine"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
	"gotensor/internal/cpy"
)

// DLPack's device types, and its codes for kinds of element.
const (
	dlCPU, dlCUDA, dlPinned, dlManaged = 1, 2, 3, 13

	dlInt, dlUint, dlFloat, dlBFloat, dlComplex, dlBool = 0, 1, 2, 4, 5, 6
)

var dlFloat8s = map[dtype.DType]int{
	dtype.Float8E4M3FN: 10, dtype.Float8E4M3FNUZ: 11, dtype.Float8E5M2: 12, dtype.Float8E5M2FNUZ: 13, dtype.Float8E8M0FNU: 14,
}

func dlElement(d dtype.DType) cpy.DLElement {
	code := dlInt
	switch {
	case d == dtype.Bool:
		code = dlBool
	case d.IsInteger() && !d.IsSigned():
		code = dlUint
	case d.IsFloat8():
		code = dlFloat8s[d]
	case d == dtype.BFloat16:
		code = dlBFloat
	case d.IsFloat():
		code = dlFloat
	case d.IsComplex():
		code = dlComplex
	}
	return cpy.DLElement{Code: code, Bits: 8 * d.Size(), Lanes: 1}
}

func dtypeOfElement(element cpy.DLElement) dtype.DType {
	for _, d := range append(dtype.All(), dtype.Limited()...) {
		if dlElement(d) == element {
			return d
		}
	}
	panic(cpy.BufferError("no dtype matches DLPack's type code %d with %d bits and %d lanes",
		element.Code, element.Bits, element.Lanes))
}

// ToCapsule returns a DLPack capsule that keeps t's memory alive and in place.
func (c *Call) ToCapsule(t *engine.Tensor, versioned, copied bool) *cpy.Object {
	engine.Require(t)
	st := t.Internal().Storage()
	described := cpy.DLTensor{
		Addr: t.Internal().Address(), DeviceType: dlCPU, Element: dlElement(t.DType()), Shape: t.Shape(), Strides: t.Strides(),
		ReadOnly: st.ReadOnly, Copied: copied,
	}
	if st.ReadOnly && !versioned {
		panic(cpy.BufferError("the tensor's memory is read-only, which an unversioned capsule can't say: clone() it first"))
	}
	if t.Numel() == 0 {
		described.Addr = 0
	}
	if st.Device.IsCUDA() {
		if st.Device.OnHost() {
			panic(cpy.BufferError("the tensor is on no real GPU, so another library can't use it as CUDA memory: use cpu() first"))
		}
		described.DeviceType, described.DeviceID = dlCUDA, int(st.Device.Index)
	}
	c.Scope.Internal().Expose(st)
	c.ForgetVolatile()
	return c.NewCapsule(c.TensorObject(c.Scope.Detach(t)), described, versioned)
}

// FromCapsule returns a tensor over a DLPack capsule's memory. A capsule that it refuses stays unused.
func (c *Call) FromCapsule(capsule *cpy.Object) *engine.Tensor {
	t := cpy.OpenCapsule(capsule)
	options := engine.PointerOptions{DType: dtypeOfElement(t.Element), Strides: t.Strides, ReadOnly: t.ReadOnly}
	switch t.DeviceType {
	case dlCPU, dlPinned:
	case dlCUDA, dlManaged:
		options.Device = device.Indexed(device.KindCUDA, t.DeviceID)
	default:
		panic(cpy.BufferError("DLPack's device type %d is neither the CPU nor CUDA", t.DeviceType))
	}
	for dim, step := range t.Strides {
		if step < 0 && t.Shape[dim] > 1 {
			panic(cpy.BufferError("the strides %s are negative: copy the array first", strides.Format(t.Strides)))
		}
		t.Strides[dim] = max(step, -step)
	}
	return c.FromPointer(t.Addr, t.Shape, options, func() *cpy.Object { return c.ConsumeCapsule(capsule) })
}
