package engine

import (
	"slices"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/graph"
	"gotensor/engine/paired"
	"gotensor/engine/strides"
)

// Operand is internal: it is a tensor as a kernel is to see it. The offset counts bytes.
type Operand struct {
	Storage        *device.Storage
	Offset         int
	Shape, Strides []int
	DType          dtype.DType
}

// Operand is internal. It panics if the storage has been shrunk from under t, so no kernel
// reaches past its memory.
func (t *Tensor) Operand() Operand {
	return Operand{t.storage, t.checkedOffset(), t.shape, t.strides, t.dtype}
}

// As returns the same memory under another shape and strides.
func (o Operand) As(shape, steps []int) Operand {
	o.Shape, o.Strides = shape, steps
	return o
}

func (t *Tensor) checkedOffset() int {
	st, size := t.live(), t.dtype.Size()
	if extent := strides.Extent(t.shape, t.strides); extent > 0 && (t.offset+extent)*size > st.Bytes {
		requireWithin(st, t.dtype, t.Geometry())
	}
	return t.offset * size
}

// Address is internal: it returns where t's first element lies. What the host reads or writes there
// is unseen by a recorder, except within [Scope.WithValues] or as a new tensor's first contents.
func (t *Tensor) Address() uintptr {
	offset := t.checkedOffset()
	if t.storage.Absent {
		t.restore()
	}
	return t.storage.Addr + uintptr(offset)
}

func (t *Tensor) restore() {
	if t.storage.Source == nil && t.Name() != "" {
		panic(errs.New(errs.Runtime, "the tensor %q has no memory: write all of it first", t.Name()))
	}
	t.storage.Restore()
}

func (o *Operand) backend() device.Backend {
	if o.DType.IsComplex() {
		return paired.Backend{Backend: o.Storage.Backend, OnHost: o.Storage.Device.OnHost()}
	}
	return o.Storage.Backend
}

// Launch is internal: it holds a back end, and the operands as that takes them.
type Launch = graph.Launch

// Launch is internal: it has run launch a kernel, unseen by autograd, which may change the first
// few operands. A recorder keeps run to call it again, so it may use nothing that changes.
func (s *Scope) Launch(kernel string, written int, run func(*Launch), operands ...Operand) {
	if s.recorder != nil {
		step := &graph.Step{Op: s.op, Kernel: kernel, Written: written, Backend: operands[0].backend(), Run: run}
		kept := slices.Clone(operands)
		s.recorder.record(s, step, kept, func() { s.launchNow(written, run, kept) })
		return
	}
	s.launchNow(written, run, operands)
}

func (s *Scope) launchNow(written int, run func(*Launch), operands []Operand) {
	l := &s.kernel
	l.Context, l.Backend = &s.context, operands[0].backend()
	l.Operands = slices.Grow(l.Operands[:0], len(operands))[:len(operands)]
	for i := range operands {
		from, to := &operands[i], &l.Operands[i]
		if from.Storage.Absent {
			from.Storage.Restore()
		}
		to.Addr, to.Shape, to.Strides, to.DType = from.Storage.Addr+uintptr(from.Offset), from.Shape, from.Strides, from.DType
	}
	for i := range written {
		operands[i].Storage.Writes++
	}
	run(l)
}

// WithValues is internal: it calls work, which may use the tensors' elements on the host and draw
// random numbers, and may change the first few of them. As with Launch, a recorder keeps work,
// which must therefore reach tensors only through its argument, and may run later or not at all.
func (s *Scope) WithValues(kernel string, written int, work func(s *Scope, tensors []*Tensor), tensors ...*Tensor) {
	now := func() {
		for _, t := range tensors[:written] {
			t.storage.Writes++
		}
		work(s, tensors)
	}
	if s.recorder == nil {
		now()
		return
	}
	operands, numbers := make([]Operand, len(tensors)), make([]bool, len(tensors))
	for i, t := range tensors {
		operands[i], numbers[i] = t.Operand(), t.is(isNumber)
	}
	step, drawn := &graph.Step{Op: s.op, Kernel: kernel, Written: written}, new(draws)
	step.Run = func(l *Launch) {
		r := l.Owner.(*replay)
		call, tensors := r.scope.Enter(""), make([]*Tensor, len(numbers))
		for i := range tensors {
			tensors[i] = r.tensorAt(step.Views[i])
			tensors[i].set(isNumber, numbers[i])
		}
		r.scope.drawing(drawn.again(), func() { work(r.scope, tensors) })
		call.Leave()
	}
	s.recorder.record(s, step, operands, func() { s.drawing(drawn, now) })
}

// IndexOperand is internal: it is a [device.Index] whose address and strides an operand gives.
type IndexOperand struct {
	Operand
	Dim, Size, Step int
}

// Indexing is internal: it is a [device.Indexing] of operands.
type Indexing struct {
	Dense, Indexed Operand
	Indices        []IndexOperand
	Wrap           bool
	OutOfRange     errs.Kind
}

// Gather is internal: it reads Dense from the indexed places.
func (s *Scope) Gather(x Indexing) {
	s.launchIndexing("gather", x, 0, func(l *Launch, x *device.Indexing) { l.Backend.Gather(l.Context, x) })
}

// Scatter is internal: it writes or adds Dense to the indexed places.
func (s *Scope) Scatter(x Indexing, accumulate bool) {
	s.launchIndexing("scatter", x, 1, func(l *Launch, x *device.Indexing) { l.Backend.Scatter(l.Context, x, accumulate) })
}

// launchIndexing puts Dense at a place among the first two operands, of which the first is written.
func (s *Scope) launchIndexing(kernel string, x Indexing, dense int, run func(*Launch, *device.Indexing)) {
	operands, indices := make([]Operand, 2, 2+len(x.Indices)), make([]device.Index, len(x.Indices))
	operands[dense], operands[1-dense] = x.Dense, x.Indexed
	for i, index := range x.Indices {
		operands = append(operands, index.Operand)
		indices[i] = device.Index{Dim: index.Dim, Size: index.Size, Step: index.Step}
	}
	wrap, outOfRange := x.Wrap, x.OutOfRange
	s.Launch(kernel, 1, func(l *Launch) {
		placed := &device.Indexing{Dense: l.Operands[dense], Indexed: l.Operands[1-dense], Wrap: wrap, OutOfRange: outOfRange}
		for i, index := range indices {
			index.Addr, index.Strides = l.Operands[2+i].Addr, l.Operands[2+i].Strides
			placed.Indices = append(placed.Indices, index)
		}
		run(l, placed)
	}, operands...)
}

// Random is internal: it fills a tensor that is dense, in the order of its memory.
func (s *Scope) Random(t *Tensor, what device.Draw, g *Generator) {
	s.prepareOverwrite(t)
	s.WithValues("random", 1, func(s *Scope, tensors []*Tensor) {
		t := tensors[0]
		out := device.Operand{Addr: t.Address(), Shape: []int{t.Numel()}, Strides: []int{1}, DType: t.dtype}
		new(t.Operand()).backend().Random(&s.context, out, what, s.RandomBits(g, t.Device()))
	}, t)
}
