// Package graph holds recorded kernels as a program over symbolic buffers. It fuses them, plans
// their memory, runs them again and prints them. It knows nothing of tensors or gradients.
//
// A [Program] is recorded step by step. [Compile] makes a [Plan] of it, by way of fuse.go and
// stage.go, and [Plan.Run] replays that.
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
	Moves   bool
	Written bool
	// Initial, if not nil, holds the contents that the host gave it.
	Initial *device.Storage
}

func (b *Buffer) isTemporary() bool { return !b.Given && !b.Kept }

// View is a strided part of a buffer. The offset counts bytes, and the strides elements.
type View struct {
	Buffer         *Buffer
	Offset         int
	Shape, Strides []int
	DType          dtype.DType
}

// Step is one recorded piece of work.
type Step struct {
	// Op is the operator that the work belongs to, and Kernel says which part of it this is.
	Op, Kernel string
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
	// Fused lists the steps that this one stands for.
	Fused []*Step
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

	addresses []uintptr
	ints      []int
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
		if v.Buffer.Given && !place.Holds(v.Buffer) {
			panic(errs.New(errs.Runtime, "a storage that the graph uses has shrunk, or lost its memory, during the call"))
		}
		l.Operands = append(l.Operands, device.Operand{
			Addr: place.Address() + uintptr(v.Offset), Shape: v.Shape, Strides: v.Strides, DType: v.DType,
		})
	}
	step.Run(l)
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
