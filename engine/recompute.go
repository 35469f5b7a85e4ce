package engine

import (
	"slices"
	"sync"
	"sync/atomic"

	"gotensor/engine/device"
	"gotensor/engine/graph"
)

// Recompute calls work, in which each new tensor remembers the operator that made it and that
// operator's inputs, so that [Scope.Drop] can free its memory.
func (s *Scope) Recompute(work func()) {
	if s.recorder != nil {
		work()
		return
	}
	r := new(rememberer)
	s.Internal().SetRecorder(r)
	defer s.Internal().SetRecorder(nil)
	defer r.endCall(s)
	work()
}

// NewRememberer returns the recorder of [Scope.Recompute].
func (InternalScope) NewRememberer() InternalRecorder { return new(rememberer) }

// rememberer is the recorder of [Scope.Recompute]. It runs each step, and records the steps of each
// outermost operator as one producer.
type rememberer struct {
	recording
	producer *producer
	// given holds a reference to the storage of each of the producer's inputs, until the operator
	// returns.
	given []*device.Storage
	// failed is set if a step didn't finish.
	failed bool
}

// producer is one operator's call, ready to be run again.
type producer struct {
	program *graph.Program
	inputs  []input
	streams *[device.MaxDevices]device.Stream
	// nodesBefore counts the autograd nodes that are older than the call. None of those can have saved
	// its results.
	nodesBefore uint64
	refs        atomic.Int32
}

// input is a value that a producer reads. If it can be recomputed too, origin says how, and its memory
// is not kept alive. Otherwise storage holds it. writes is the storage's count of writes at the time,
// which shows a later change.
type input struct {
	buffer  *graph.Buffer
	origin  *origin
	storage *device.Storage
	writes  uint32
}

// origin says how to recompute one storage: by running producer, as far as buffer. It is that storage's
// [device.Source], and outlives the storage for as long as later producers need the value.
type origin struct {
	producer *producer
	buffer   *graph.Buffer
	// storage is uncounted, and nil once it has been released or written again.
	storage *device.Storage
	writes  uint32
	// changed is set if the storage was written again before it was released.
	changed bool
	// rewrites counts the operators that wrote in place since the storage was made.
	rewrites int
	// digest, if not nil, is the checksum of what was dropped.
	digest *uint32
	// needed caches the result of needs.
	needed    []input
	findNeeds sync.Once
	verdict   verdict
}

// mostRewrites limits the in-place writes that are remembered for one storage. Without it, a tensor
// that is updated in every step would keep all its earlier producers alive.
const mostRewrites = 16

func (r *rememberer) begin() {
	if r.producer == nil {
		r.recording, r.failed = newRecording(), false
		// The operator's own node may have been made already.
		r.producer = &producer{program: r.program, nodesBefore: max(nodeCount.Load(), 1) - 1}
		r.producer.refs.Store(1)
	}
}

func (r *rememberer) adopt(st *device.Storage) bool {
	r.begin()
	r.addSymbol(st)
	return true
}

func (r *rememberer) record(s *Scope, step *graph.Step, operands []InternalOperand, now func()) {
	r.begin()
	failed := r.failed
	r.failed = true
	r.addStep(step, operands, func(st *device.Storage) *graph.Buffer { return r.bufferOf(s, st) })
	now()
	r.failed = failed
}

func (r *rememberer) bufferOf(s *Scope, st *device.Storage) *graph.Buffer {
	if b := r.buffers[st]; b != nil { // The operator may have resized it, as for out=.
		b.Bytes = max(b.Bytes, st.Bytes)
	}
	if y := r.symbolOf(st); y != nil {
		r.seal(s, y)
	} else if r.buffers[st] == nil {
		in := input{buffer: r.addBuffer(st), origin: currentOrigin(st), writes: st.Writes}
		if in.buffer.Given = true; in.origin != nil {
			in.origin.producer.refs.Add(1)
		} else {
			in.storage = st.Retain()
		}
		r.producer.inputs, r.given = append(r.producer.inputs, in), append(r.given, st.Retain())
	}
	return r.buffers[st]
}

// seal ends the time in which Go code may write a new storage's first contents directly. If it did, the
// buffer keeps a copy of them, since no recorded step would write them again.
func (r *rememberer) seal(s *Scope, y *symbol) {
	if b := y.buffer; !y.sealed && !y.storage.Absent {
		b.Initial = b.NewStorage(&s.context)
		b.Fill(&s.context, graph.Place{Storage: b.Initial}, graph.Place{Storage: y.storage})
	}
	y.sealed, y.storage.Absent = true, false
}

func (r *rememberer) endCall(s *Scope) {
	p := r.producer
	if p == nil {
		return
	}
	r.producer = nil
	if streams := s.context.Streams; streams != nil {
		p.streams = new(*streams)
	}
	for _, y := range r.symbols {
		if st := y.storage; st != nil {
			r.seal(s, y)
			if st.Source = nil; !r.failed {
				p.makeOriginOf(st, y.buffer, 0)
			}
		}
	}
	for i, in := range p.inputs {
		if st, old := r.given[i], in.origin; old != nil && in.buffer.Written && old.storage == st {
			old.Release()
			if st.Source = nil; !r.failed && old.rewrites < mostRewrites {
				p.makeOriginOf(st, in.buffer, old.rewrites+1)
			}
		}
		r.given[i].Release()
	}
	r.recording, r.given = recording{}, nil
	p.release()
}

func (p *producer) makeOriginOf(st *device.Storage, b *graph.Buffer, rewrites int) {
	b.Bytes = max(b.Bytes, st.Bytes)
	p.refs.Add(1)
	st.Source = &origin{producer: p, buffer: b, storage: st, writes: st.Writes, rewrites: rewrites}
}

// currentOrigin returns a storage's origin, or nil if it has none or has been written since.
func currentOrigin(st *device.Storage) *origin {
	if o, ok := st.Source.(*origin); ok && !o.hasChanged() {
		return o
	}
	return nil
}

func (o *origin) hasChanged() bool {
	return o.changed || o.storage != nil && o.storage.Writes != o.writes
}

func (o *origin) Release() {
	o.leaveMemory()
	o.changed, o.storage = o.hasChanged(), nil
	o.producer.release()
}

// release keeps a list rather than recursing, since a chain of producers can be very long.
func (p *producer) release() {
	for pending := []*producer{p}; len(pending) > 0; {
		p, pending = pending[len(pending)-1], pending[:len(pending)-1]
		if p.refs.Add(-1) > 0 {
			continue
		}
		for _, in := range slices.Backward(p.inputs) {
			if in.origin != nil {
				pending = append(pending, in.origin.producer)
			} else {
				in.storage.Release()
			}
		}
		p.program.Release()
		p.program, p.inputs = nil, nil
	}
}
