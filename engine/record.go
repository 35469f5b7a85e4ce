package engine

import (
	"slices"
	"sync/atomic"

	"gotensor/engine/device"
	"gotensor/engine/errs"
	"gotensor/engine/graph"
	"gotensor/engine/strides"
)

// recording is the state that the tracer and the rememberer both have: the program so far, and the
// buffer that stands for each storage in it.
type recording struct {
	program *graph.Program
	buffers map[*device.Storage]*graph.Buffer
	// symbols lists the storages that were made meanwhile.
	symbols []*symbol
}

func newRecording() recording {
	return recording{program: new(graph.Program), buffers: map[*device.Storage]*graph.Buffer{}}
}

// symbol links a storage that was made while recording to its buffer in the program. It is that
// storage's [device.Source]. The storage starts out absent, so that Restore is called if Go code asks
// for its address, as it does to write the first contents.
type symbol struct {
	buffer *graph.Buffer
	// storage is uncounted, and nil once it has been released.
	storage *device.Storage
	// sealed is set once a step has used the storage, or the recording has ended.
	sealed bool
}

const whileTracing = "while tracing"

func (y *symbol) Restore(st *device.Storage) {
	switch {
	case st.Owner != nil:
	case y.sealed || !st.Device.IsCPU():
		panic(errs.New(errs.Runtime, "a tensor's value can't be read %s: the trace has to hold for any values", whileTracing).
			With(errs.Untraceable))
	default:
		st.Block = device.Allocate(nil, st.Backend, st.Bytes)
	}
	st.Absent = false
}

func (y *symbol) Release() { y.storage = nil }

func (r *recording) addBuffer(st *device.Storage) *graph.Buffer {
	b := r.program.Add(&graph.Buffer{Bytes: st.Bytes, Device: st.Device, Backend: st.Backend})
	r.buffers[st] = b
	return b
}

func (r *recording) addSymbol(st *device.Storage) *symbol {
	y := &symbol{buffer: r.addBuffer(st), storage: st}
	st.Absent, st.Source, r.symbols = true, y, append(r.symbols, y)
	return y
}

// symbolOf returns the symbol of a storage that this recording made, or nil.
func (r *recording) symbolOf(st *device.Storage) *symbol {
	if y, ok := st.Source.(*symbol); ok && r.buffers[st] == y.buffer {
		return y
	}
	return nil
}

// addStep appends a step to the program, with a view for each operand. find returns a storage's buffer.
func (r *recording) addStep(step *graph.Step, operands []InternalOperand, find func(*device.Storage) *graph.Buffer) {
	noteLink()
	for i, o := range operands {
		b := find(o.Storage)
		b.Written = b.Written || i < step.Written
		step.Views = append(step.Views, viewOf(b, o))
	}
	r.program.Steps = append(r.program.Steps, step)
}

func viewOf(b *graph.Buffer, o InternalOperand) graph.View {
	return graph.View{Buffer: b, Offset: o.Offset, Shape: slices.Clone(o.Shape), Strides: slices.Clone(o.Strides), DType: o.DType}
}

// symbolic returns a placeholder: a tensor of the given shape, dtype and device that never has memory.
// It has one reference.
func symbolic(kind output) *Tensor {
	st := &device.Storage{Absent: true, Source: &symbol{sealed: true}}
	st.Init(device.Block{Bytes: strides.Count(kind.shape) * kind.dtype.Size()}, backendOf(kind.device), kind.device)
	t := &Tensor{storage: st, version: new(atomic.Uint32), dtype: kind.dtype}
	t.refs.Store(1)
	t.place(Geometry{Shape: kind.shape, Strides: strides.Contiguous(kind.shape)})
	return t
}
