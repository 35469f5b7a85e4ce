package engine

import (
	"slices"

	"gotensor/engine/device"
	"gotensor/engine/errs"
	"gotensor/engine/graph"
)

// Recorder is internal: it turns what a scope launches into a program. A tracer only records;
// the recorder of [Scope.Recompute] runs each step too.
type Recorder interface {
	// adopt takes charge of a new storage, and says whether it needs memory.
	adopt(st *device.Storage) (needsMemory bool)
	// record notes a step on the operands. The function now does its work.
	record(s *Scope, step *graph.Step, operands []Operand, now func())
	// endCall is called when an outermost operator has returned.
	endCall(s *Scope)
}

// Recorder is internal: it returns what records the scope's work, or nil.
func (s *Scope) Recorder() Recorder { return s.recorder }

// SetRecorder is internal: it replaces the recorder, and returns the one before.
func (s *Scope) SetRecorder(r Recorder) Recorder {
	old := s.recorder
	s.recorder = r
	s.tracer, _ = r.(*tracer)
	return old
}

// recording is what both recorders keep.
type recording struct {
	program *graph.Program
	buffers map[*device.Storage]*graph.Buffer
	// symbols lists the storages that were made meanwhile.
	symbols []*symbol
}

func newRecording() recording {
	return recording{program: new(graph.Program), buffers: map[*device.Storage]*graph.Buffer{}}
}

// symbol is the Source of a storage that was made while recording. That is Absent at first, so
// that it learns if the host writes the first contents.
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

// addStep gives a step its views, with each storage's buffer from find.
func (r *recording) addStep(step *graph.Step, operands []Operand, find func(*device.Storage) *graph.Buffer) {
	noteLink()
	for i, o := range operands {
		b := find(o.Storage)
		b.Written = b.Written || i < step.Written
		step.Views = append(step.Views, viewOf(b, o))
	}
	r.program.Steps = append(r.program.Steps, step)
}

func viewOf(b *graph.Buffer, o Operand) graph.View {
	return graph.View{Buffer: b, Offset: o.Offset, Shape: slices.Clone(o.Shape), Strides: slices.Clone(o.Strides), DType: o.DType}
}
