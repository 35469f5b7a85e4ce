package engine

import (
	"slices"
	"sync/atomic"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/graph"
	"gotensor/engine/random"
	"gotensor/engine/strides"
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
		panic(errs.New(errs.Runtime, "a tensor's value can't be read %s: the trace has to hold for any values", whileTracing))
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

// recordMap is Map for a recorder.
func (s *Scope) recordMap(k Kernel, out *Tensor, inputs []*Tensor, params []dtype.Scalar) {
	link := &device.Link{Kernel: k.ID, Common: k.Common, Result: out.dtype, Params: slices.Clone(params)}
	operands, dense := []Operand{out.Operand()}, out.IsDense()
	for _, t := range inputs {
		if t.is(isNumber) {
			link.In = append(link.In, device.LinkInput{Constant: k.constant(t)})
			continue
		}
		steps := strides.Expand(t.shape, t.strides, out.shape)
		dense = dense && sameSteps(out.shape, steps, out.strides)
		link.In = append(link.In, device.LinkInput{Value: len(operands)})
		operands = append(operands, t.Operand().As(out.shape, steps))
	}
	count := 0
	if dense {
		count = out.Numel()
	}
	step := &graph.Step{Op: s.op, Kernel: k.ID.String(), Written: 1, Backend: out.storage.Backend, Link: link}
	step.Run = func(l *Launch) {
		m := &device.Map{Kernel: link.Kernel, Common: link.Common, Out: l.Operands[0], Params: link.Params, Dense: count}
		for _, in := range link.In {
			if o := l.Operands[in.Value]; in.Constant.Given() {
				m.In = append(m.In, device.Input{Constant: in.Constant})
			} else {
				m.In = append(m.In, device.Input{Addr: o.Addr, Strides: o.Strides, DType: o.DType})
			}
		}
		l.Backend.Map(l.Context, m)
	}
	s.recorder.record(s, step, operands, func() { s.launchNow(1, step.Run, operands) })
}

// needsHost reports whether a pointwise kernel's launch depends on values that the host reads.
func (k Kernel) needsHost(out *Tensor, inputs []*Tensor) bool {
	return slices.ContainsFunc(inputs, func(t *Tensor) bool {
		return t.IsHostScalar() && !t.is(isNumber) && (!out.Device().IsCPU() || k.Exact && k.Common != k.Common.Compute())
	})
}

// mapWithValues is Map as a step that the host takes part in.
func (s *Scope) mapWithValues(k Kernel, out *Tensor, inputs []*Tensor, params []dtype.Scalar) {
	kept := slices.Clone(params)
	s.WithValues(k.ID.String(), 1, func(s *Scope, tensors []*Tensor) { s.Map(k, tensors[0], tensors[1:], kept...) },
		append([]*Tensor{out}, inputs...)...)
}

// replay is one run of a recorded program.
type replay struct {
	scope  *Scope
	launch Launch
	// versions holds the counter of each buffer that has a tensor over it.
	versions []*atomic.Uint32
	// The rest is for a Graph.
	graph     *Graph
	arguments []*Tensor
	held      []*device.Storage
}

func (s *Scope) newReplay(frame []graph.Place) *replay {
	r := &replay{scope: s, versions: make([]*atomic.Uint32, len(frame))}
	r.launch = Launch{Context: &s.context, Frame: frame, Owner: r}
	return r
}

// hold puts a buffer in a storage, of which the replay takes over one reference.
func (r *replay) hold(b *graph.Buffer, st *device.Storage, offset int) {
	r.held, r.launch.Frame[b.ID] = append(r.held, st), graph.Place{Storage: st, Offset: offset}
}

func (r *replay) release() {
	for _, st := range r.held {
		st.Release()
	}
}

// tensorAt returns a view as a tensor with no history.
func (r *replay) tensorAt(v graph.View) *Tensor {
	id := v.Buffer.ID
	if r.versions[id] == nil {
		r.versions[id] = new(atomic.Uint32)
	}
	place := r.launch.Frame[id]
	return r.scope.over(place.Storage, r.versions[id], v.DType, Geometry{v.Shape, v.Strides, (place.Offset + v.Offset) / v.DType.Size()})
}

// draws holds the generators that a step drew from, as they were before, to draw the same again.
type draws struct {
	before    []*random.Generator
	repeating bool
}

// again returns what repeats the draws, or nil if the step has never run, so that they are fresh.
func (d *draws) again() *draws {
	if d.before == nil {
		return nil
	}
	return &draws{d.before, true}
}

// pass returns the stream to draw from in place of bits.
func (d *draws) pass(bits *random.Generator) *random.Generator {
	if d.repeating {
		bits, d.before = d.before[0].Clone(), d.before[1:]
	} else {
		d.before = append(d.before, bits.Clone())
	}
	return bits
}

// drawing runs a step's work, unrecorded, with its random draws going through d.
func (s *Scope) drawing(d *draws, work func()) {
	defer s.SetRecorder(s.SetRecorder(nil))
	defer func(outer *draws) { s.draws = outer }(s.draws)
	s.draws = d
	work()
}
