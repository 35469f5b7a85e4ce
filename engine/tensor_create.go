package engine

import (
	"slices"
	"sync/atomic"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// Options describe a new tensor. A field that is not given follows the scope's settings.
type Options struct {
	DType        dtype.DType
	Device       Device
	RequiresGrad bool
	// Pinned asks for page-locked host memory, which a GPU can copy from asynchronously.
	Pinned bool
}

// fresh is a tensor, its storage's header and its version counter, in one allocation on Go's heap.
type fresh struct {
	tensor  Tensor
	storage device.Storage
	version atomic.Uint32
}

// adopt links up the parts of f, and gives the scope the tensor's one reference.
func (s *Scope) adopt(f *fresh, d dtype.DType) *Tensor {
	t := &f.tensor
	t.storage, t.version, t.dtype = &f.storage, &f.version, d
	t.refs.Store(1)
	s.tensors = append(s.tensors, t)
	return t
}

// allocate returns an uninitialised tensor of count elements, whose shape and strides the caller sets.
// Its memory comes from the back end, unless another allocator is given.
func (s *Scope) allocate(count int, d dtype.DType, on Device, backend device.Backend, from device.Allocator) *Tensor {
	waits := s.defers && from == nil && s.recorder == nil && s.queue.isLarge(count, on)
	plain := from == nil && on.OnHost() && s.recorder == nil && !waits
	if plain {
		if t := s.recycled(count*d.Size(), d, on); t != nil {
			return s.stamp(t)
		}
	}
	f, bytes := s.newFresh(), count*d.Size()
	f.storage.Init(device.Block{Bytes: bytes}, backend, on)
	t := s.adopt(f, d)
	switch {
	case on.IsMeta():
		s.Internal().RefuseTracing("use the meta device")
		f.storage.InitMeta(bytes)
	case s.recorder != nil && !s.recorder.adopt(&f.storage), bytes == 0:
	case waits:
		s.holdNew(&f.storage)
	case from != nil:
		f.storage.Block = from.Allocate(&s.context, bytes)
	default:
		f.storage.Block = backend.Allocate(&s.context, bytes)
	}
	// Set only now, so that a tensor whose allocation panicked doesn't go on a free list.
	t.set(recyclable, plain)
	return s.stamp(t)
}

// Empty returns a contiguous tensor whose elements are not initialised.
func (s *Scope) Empty(shape []int, options Options) *Tensor {
	l := s.layoutOf(shape, nil)
	return s.emptyStrided(l, l.count, options)
}

// EmptyStrided returns an uninitialised tensor with the given strides.
func (s *Scope) EmptyStrided(shape, steps []int, options Options) *Tensor {
	extent := strides.CheckedExtent(shape, steps)
	return s.emptyStrided(s.layoutOf(shape, steps), extent, options)
}

func (s *Scope) emptyStrided(l *layout, extent int, options Options) *Tensor {
	on := s.Resolve(options.Device)
	backend := backendOf(on)
	var from device.Allocator
	if options.Pinned {
		if !on.IsCPU() {
			panic(errs.New(errs.Runtime, "only CPU memory can be pinned, got device %s", on))
		}
		from = pinnedAllocator()
	}
	t := s.allocate(extent, options.DType.Or(s.FloatDType()), on, backend, from)
	t.shape, t.strides, t.flags = l.shape, l.strides, t.flags|l.flags
	if options.RequiresGrad {
		t.SetRequiresGrad(true)
	}
	return t
}

// EmptyLike returns an uninitialised tensor of t's shape, and by default its dtype and device.
func (s *Scope) EmptyLike(t *Tensor, options Options, format MemoryFormat) *Tensor {
	anySparse(t)
	options.DType, options.Device = options.DType.Or(t.dtype), options.Device.Or(t.Device())
	return s.emptyStrided(s.layoutOf(t.shape, format.stridesLike(t)), t.Numel(), options)
}

// EmptyResult returns an uninitialised result for a pointwise operator, on leader's device, with its
// dimensions in the same order in memory as the inputs'. It keeps the slice shape without copying it.
func (s InternalScope) EmptyResult(shape []int, d dtype.DType, leader *Tensor, inputs []*Tensor) *Tensor {
	st := leader.storage
	result := s.allocate(strides.Count(shape), d, st.Device, st.Backend, nil)
	var model *Tensor
	for _, t := range inputs {
		if !t.is(contiguous) {
			result.place(Geometry{Shape: shape, Strides: s.ResultStrides(shape, inputs)})
			return result
		}
		if model == nil && t.is(rowMajor) && slices.Equal(t.shape, shape) {
			model = t
		}
	}
	result.shape = shape
	result.set(contiguous|rowMajor, true)
	if model != nil {
		result.strides = model.strides
	} else {
		result.strides = s.layoutOf(shape, nil).strides
	}
	return result
}

// ResultStrides returns gapless strides in the order that the inputs' dimensions have.
func (InternalScope) ResultStrides(shape []int, inputs []*Tensor) []int {
	expanded := make([][]int, len(inputs))
	for i, t := range inputs {
		expanded[i] = strides.Expand(t.shape, t.strides, shape)
	}
	return strides.InOrder(shape, strides.Order(shape, expanded...))
}

// FromStorage returns a tensor over a storage, and panics if the geometry reaches past that.
func (s InternalScope) FromStorage(st *device.Storage, d dtype.DType, g Geometry) *Tensor {
	requireUnwrapped(st)
	requireWithin(st, d, g)
	return s.stamp(s.over(st, new(atomic.Uint32), d, g))
}

// over returns a tensor that shares a storage, and has no history. It copies the geometry.
func (s *Scope) over(st *device.Storage, version *atomic.Uint32, d dtype.DType, g Geometry) *Tensor {
	l, t := s.layoutOf(g.Shape, g.Strides), s.newView()
	t.storage, t.version, t.dtype = st.Retain(), version, d
	t.shape, t.strides, t.offset, t.flags = l.shape, l.strides, g.Offset, l.flags|standsAlone
	if s.tensors = append(s.tensors, t); s.IsTracing() {
		s.tracing.noteAlias(t)
	}
	return t
}

func requireWithin(st *device.Storage, d dtype.DType, g Geometry) {
	if st.Sparse {
		panic(sparseRefused())
	}
	extent := strides.CheckedExtent(g.Shape, g.Strides)
	if g.Offset < 0 {
		panic(errs.New(errs.Runtime, "a storage offset can't be negative, got %d", g.Offset))
	}
	if held := st.Bytes / d.Size(); extent > 0 && g.Offset > held-extent {
		panic(errs.New(errs.Runtime, "shape %s with strides %s at offset %d reaches past a storage of %d elements",
			strides.Format(g.Shape), strides.Format(g.Strides), g.Offset, held))
	}
}

// Zeros returns a contiguous tensor of zeros.
func (s *Scope) Zeros(shape []int, options Options) *Tensor {
	t := s.Empty(shape, options)
	s.Internal().Fill(t, dtype.Int(0))
	return t
}
