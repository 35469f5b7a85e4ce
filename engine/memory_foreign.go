package engine

import (
	"math"
	"slices"

	"gotensor/engine/cuda"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// PointerOptions describe memory that the engine did not allocate.
type PointerOptions struct {
	// DType must be given.
	DType dtype.DType
	// Device is the CPU if it is not given, whatever the scope's default is.
	Device Device
	// Strides count elements. Nil means row-major.
	Strides []int
	// ReadOnly makes the first write through a tensor move it, and its views, to a copy.
	ReadOnly bool
	// OnRelease, if given, is called exactly once, by the goroutine that releases the last view,
	// and after the work queued on the memory's GPU is complete.
	OnRelease func()
}

// FromPointer returns a tensor over the memory at an address, without copying it. The memory must
// stay valid and in place until OnRelease is called: pin Go's own with a [runtime.Pinner].
// The tensor can't be resized beyond it. If FromPointer panics, OnRelease is never called.
func (s *Scope) FromPointer(address uintptr, shape []int, options PointerOptions) *Tensor {
	d, on := options.DType, s.Resolve(options.Device.Or(device.CPU))
	if d == dtype.None {
		panic(errs.New(errs.Type, "memory at an address needs a dtype"))
	}
	strides.Validate(shape)
	g := Geometry{Shape: slices.Clone(shape), Strides: slices.Clone(options.Strides)}
	if g.Strides == nil {
		g.Strides = strides.Contiguous(shape)
	}
	bytes := strides.CheckedExtent(g.Shape, g.Strides) * d.Size()
	switch {
	case on.IsMeta():
		panic(errs.New(errs.Value, "memory at an address can't be on the meta device"))
	case bytes == 0:
		address = 0
	case address == 0 || address > uintptr(math.MaxInt-bytes):
		panic(errs.New(errs.Value, "%#x is not the address of %d bytes", address, bytes))
	case on.IsCUDA() && on.OnHost():
		panic(errs.New(errs.Runtime, "a GPU's memory can't be used while CUDA tensors run on the CPU"))
	case on.IsCUDA() && address%uintptr(d.Size()) != 0:
		panic(errs.New(errs.Value, "a GPU can't read %s at %#x, which is not a multiple of %d", d, address, d.Size()))
	}
	backend := backendOf(on)
	release := func() {
		if gpu, ok := backend.(*cuda.Backend); ok {
			gpu.Drain()
		}
		if options.OnRelease != nil {
			options.OnRelease()
		}
	}
	st := &device.Storage{Fixed: true, ReadOnly: options.ReadOnly}
	st.Init(device.Block{Addr: address, Bytes: bytes, Owner: device.Foreign(release)}, backend, on)
	defer st.Release()
	return s.Internal().FromStorage(st, d, g)
}

// Expose prepares a storage for its address to be given to another library: it makes sure that the
// storage has memory, and that this never moves.
func (s InternalScope) Expose(st *device.Storage) {
	s.RefuseTracing("share a tensor's memory with another library")
	st.Restore()
	st.Fix()
}
