package engine

import (
	"slices"

	"gotensor/engine/cpu/memory"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// FromSlice returns a CPU tensor that holds a copy of values, in row-major order.
// With no shape it is a vector.
func FromSlice[T dtype.Element](s *Scope, values []T, shape ...int) *Tensor {
	if shape == nil {
		shape = []int{len(values)}
	}
	t := s.Empty(strides.Infer(shape, len(values)), Options{DType: dtype.Of[T](), Device: device.CPU})
	copy(device.Slice[T](t.Internal().Address(), len(values)), values)
	return t
}

// ToSlice returns a copy of t's elements, converted to T, in row-major order.
func ToSlice[T dtype.Element](s *Scope, t *Tensor) []T {
	call := s.Enter("")
	host := s.Internal().OnHost(t, dtype.Of[T]())
	memory.Require(host.Numel(), host.dtype.Size())
	values := slices.Clone(device.Slice[T](host.Internal().Address(), host.Numel()))
	call.Leave()
	return values
}

// OnHost returns t's elements as a contiguous CPU tensor, only to be read. One on Meta stays there.
func (s InternalScope) OnHost(t *Tensor, d dtype.DType) *Tensor {
	Require(t)
	t.Internal().RequirePlain()
	// While tracing, a tensor from outside has real values, which a read would fix in the trace as
	// constants. So it is copied: the copy has no values, and reading it is an error.
	isLive := s.IsTracing() && !t.is(isNumber) && !s.tracing.made(t.storage)
	if t.dtype == d && t.flags&(contiguous|pending) == contiguous && t.Device().IsCPU() && !isLive {
		return t
	}
	if t.isMeta() {
		return s.Empty(t.shape, Options{DType: d, Device: device.Meta})
	}
	host := s.Empty(t.shape, Options{DType: d, Device: device.CPU})
	s.Copy(host, t, false)
	return host
}

// Item returns the value of a tensor with one element. On a GPU it waits for it.
func (s *Scope) Item(t *Tensor) dtype.Scalar {
	if Require(t); t.Numel() != 1 {
		panic(errs.New(errs.Runtime, "only a tensor with one element is a number, got shape %s", strides.Format(t.shape)))
	}
	if t.isMeta() {
		panic(errs.New(errs.Runtime, "a tensor on the meta device has no value to read"))
	}
	if t.wrapping() != nil {
		t = s.Detach(t)
	}
	return dtype.Load(t.dtype, device.Pointer(s.Internal().OnHost(t, t.dtype).Internal().Address()))
}
