// Package graph holds recorded kernels as a program over symbolic buffers. It fuses them, plans
// their memory, runs them again and prints them. It knows nothing of tensors or gradients.
//
// A [Program] is recorded step by step. For one that is replayed, [Compile] makes a [Plan], with a
// workspace and CUDA graphs. One that is recorded anew each time finds its [Schedule] in a cache.
//
// Both come from fuse.go. It groups steps by their dependences (regroup.go), wherever it can find an outer
// loop that they share (rows.go and dims.go): first as chains, and then as nests. Package device defines those.
//
// It is not a promised package.
package graph

import (
	"slices"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
)

// Buffer stands for a storage.
type Buffer struct {
	// ID is its place in the program's list, and in a frame.
	ID      int
	Name    string
	Bytes   int
	Device  device.Device
	Backend device.Backend
	// Given means that it exists before a run, and Kept that it is made by a run and outlasts it.
	// The caller puts both kinds in the frame. The memory of any other is the program's own affair.
	Given, Kept bool
	// Moves means that it is given, and is likely to lie elsewhere in each run.
	Moves bool
	// Spent means that it is given, but that nothing looks at it after a run.
	Spent   bool
	Written bool
	// Initial, if not nil, holds the contents that the host gave it.
	Initial *device.Storage
}

func (b *Buffer) isTemporary() bool { return !b.Given && !b.Kept }

func (b *Buffer) outlives() bool { return b.Given && !b.Spent || b.Kept }

// View is a strided part of a buffer. The offset counts bytes, and the strides elements.
type View struct {
	Buffer         *Buffer
	Offset         int
	Shape, Strides []int
	DType          dtype.DType
}

// Kind says what is known of a step's kernel.
type Kind uint8

// The kinds. All but Opaque have no effect beyond their written views.
const (
	Opaque Kind = iota
	// Pointwise has a Link, and its views have one shape.
	Pointwise
	// Reduction has the views of [device.Backend.Reduce].
	Reduction
	// Product has the views out, a, b and perhaps an addend, as matrices or as batches of them.
	Product
)

// Step is one recorded piece of work.
type Step struct {
	// Op is the operator that the work belongs to, and Kernel says which part of it this is.
	Op, Kernel string
	Kind       Kind
	Fold       device.Fold
	// Number is a recorded step's place in its program, once that has been fused.
	Number int
	// Views holds the operands. The first Written of them may change.
	Views   []View
	Written int
	// Backend is nil if the step is more than a launch with fixed arguments: if it reads values on
	// the host, say, or advances a generator.
	Backend device.Backend
	Run     func(*Launch)
	// WritesUnseen is set if the step may also write to any given buffer.
	WritesUnseen bool
	// CanWait is set if the step only hands kept buffers on, which no launch depends on.
	CanWait bool
	// Link is set for a pointwise kernel. Its inputs' values number the Views.
	Link *device.Link
	// Fused lists the recorded steps that this one stands for.
	Fused []*Step

	chain *device.Chain
	// prepare sets a fused step's Run. A chain that goes on to join a nest needs none.
	prepare func(*device.Context)
}

// Place is where a buffer lies in one run.
type Place struct {
	Storage *device.Storage
	Offset  int
}

// Address returns the address of the buffer's first byte.
func (p Place) Address() uintptr { return p.Storage.Addr + uintptr(p.Offset) }

// Launch is what a step runs with.
type Launch struct {
	Context *device.Context
	Backend device.Backend
	// Operands are the step's views, at their addresses in this run.
	Operands []device.Operand
	// Frame holds each buffer's place.
	Frame []Place
	// Owner is whatever the recorder's own steps need.
	Owner any

	// recorded, if not nil, holds the steps of this run, which replace those of the same number.
	recorded  []*Step
	addresses []uintptr
	numbers   []dtype.Scalar
	ints      []int
}

// current returns the step whose numbers and closure this run has to use.
func (l *Launch) current(step *Step) *Step {
	if l.recorded == nil || step.Fused != nil {
		return step
	}
	return l.recorded[step.Number]
}

// Holds reports whether all of a buffer lies in memory at the place.
func (p Place) Holds(b *Buffer) bool {
	return b.Bytes == 0 || !p.Storage.Absent && p.Offset+b.Bytes <= p.Storage.Bytes
}

// Room returns n ints that last until the next step.
func (l *Launch) Room(n int) []int {
	l.ints = slices.Grow(l.ints[:0], n)
	return l.ints[:n]
}

// Do runs a step.
func (l *Launch) Do(step *Step) {
	l.Backend, l.Operands = step.Backend, l.Operands[:0]
	for i := range step.Views {
		v := &step.Views[i]
		place := l.Frame[v.Buffer.ID]
		// Another thread may have had its turn since the last step.
		if v.Buffer.Given && l.recorded == nil {
			if place.Storage.Settle(); !place.Holds(v.Buffer) {
				panic(errs.New(errs.Runtime, "a storage that the graph uses has shrunk, or lost its memory, during the call"))
			}
		}
		l.Operands = append(l.Operands, device.Operand{
			Addr: place.Address() + uintptr(v.Offset), Shape: v.Shape, Strides: v.Strides, DType: v.DType,
		})
	}
	l.current(step).Run(l)
}

// Program is a series of steps.
type Program struct {
	Buffers []*Buffer
	Steps   []*Step
}

// Add numbers a new buffer, and returns it.
func (p *Program) Add(b *Buffer) *Buffer {
	b.ID = len(p.Buffers)
	p.Buffers = append(p.Buffers, b)
	return b
}

// Release frees the buffers' initial contents.
func (p *Program) Release() {
	for _, b := range p.Buffers {
		if b.Initial != nil {
			b.Initial.Release()
			b.Initial = nil
		}
	}
}

// Toward returns the steps that a buffer's final contents depend on, and marks the buffers that they use.
func (p *Program) Toward(target *Buffer) (steps []*Step, used []bool) {
	used = make([]bool, len(p.Buffers))
	used[target.ID] = true
	needed := make([]bool, len(p.Steps))
	for i := len(p.Steps) - 1; i >= 0; i-- {
		step := p.Steps[i]
		for _, v := range step.Views[:step.Written] {
			needed[i] = needed[i] || used[v.Buffer.ID]
		}
		for _, v := range step.Views {
			used[v.Buffer.ID] = used[v.Buffer.ID] || needed[i]
		}
	}
	for i, step := range p.Steps {
		if needed[i] {
			steps = append(steps, step)
		}
	}
	return steps, used
}

// lastUses returns the number of the last step that uses each buffer, or -1.
func lastUses(buffers []*Buffer, steps []*Step) []int {
	last := slices.Repeat([]int{-1}, len(buffers))
	for i, step := range steps {
		for _, v := range step.Views {
			last[v.Buffer.ID] = i
		}
	}
	return last
}

// NewStorage returns uninitialised memory for a buffer.
func (b *Buffer) NewStorage(c *device.Context) *device.Storage {
	st := new(device.Storage)
	st.Init(device.Allocate(c, b.Backend, b.Bytes), b.Backend, b.Device)
	return st
}

// Fill copies as much of a place as the buffer has, or as there is, into the buffer's own place.
func (b *Buffer) Fill(c *device.Context, to, from Place) {
	if bytes := min(b.Bytes, from.Storage.Bytes-from.Offset); bytes > 0 {
		b.Backend.Transfer(c, device.Transfer{
			To: to.Storage, ToOffset: to.Offset, From: from.Storage, FromOffset: from.Offset, Bytes: bytes,
		})
	}
}

func (b *Buffer) whole() View {
	return View{Buffer: b, Shape: []int{b.Bytes}, Strides: []int{1}, DType: dtype.Uint8}
}
