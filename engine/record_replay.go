package engine

import (
	"sync/atomic"

	"gotensor/engine/device"
	"gotensor/engine/graph"
	"gotensor/engine/random"
)

// replay is one run of a recorded program.
type replay struct {
	scope  *Scope
	launch graph.Launch
	// versions holds the version counter of each buffer that a tensor views.
	versions []*atomic.Uint32
	// graph and arguments are set only in a run of a Graph. held lists the storages to release
	// afterwards.
	graph     *Graph
	arguments []*Tensor
	held      []*device.Storage
	// inputs has the tensor that each of the graph's bindings found. Those that are a Grad are counted.
	inputs []*Tensor
}

func (s *Scope) newReplay(frame []graph.Place) *replay {
	r := &replay{scope: s, versions: make([]*atomic.Uint32, len(frame))}
	r.launch = graph.Launch{Context: &s.context, Frame: frame, Owner: r}
	return r
}

// hold says where a buffer lies in this run. The replay takes over one reference to the storage.
func (r *replay) hold(b *graph.Buffer, st *device.Storage, offset int) {
	r.held, r.launch.Frame[b.ID] = append(r.held, st), graph.Place{Storage: st, Offset: offset}
}

func (r *replay) release() {
	for _, st := range r.held {
		st.Release()
	}
	for i, t := range r.inputs {
		if r.graph.inputs[i].isGrad {
			t.Release()
		}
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

// draws holds copies of the generators that a step drew from, as they were before it. A recomputation
// uses them to draw the same numbers again.
type draws struct {
	before    []*random.Generator
	repeating bool
}

// again returns the draws that repeat the step's numbers. If the step has never run, as in a trace, it
// returns nil, and each run draws new ones.
func (d *draws) again() *draws {
	if d.before == nil {
		return nil
	}
	return &draws{d.before, true}
}

// pass returns the generator to draw from: bits itself the first time, and the stored copy in a repeat.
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
	defer s.Internal().SetRecorder(s.Internal().SetRecorder(nil))
	defer s.Internal().SetDeferring(s.Internal().SetDeferring(false))
	defer func(outer *draws) { s.draws = outer }(s.draws)
	s.draws = d
	work()
}
