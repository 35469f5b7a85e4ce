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
	// versions holds the counter of each buffer that has a tensor over it.
	versions []*atomic.Uint32
	// The rest is for a Graph.
	graph     *Graph
	arguments []*Tensor
	held      []*device.Storage
}

func (s *Scope) newReplay(frame []graph.Place) *replay {
	r := &replay{scope: s, versions: make([]*atomic.Uint32, len(frame))}
	r.launch = graph.Launch{Context: &s.context, Frame: frame, Owner: r}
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
	defer s.Internal().SetRecorder(s.Internal().SetRecorder(nil))
	defer func(outer *draws) { s.draws = outer }(s.draws)
	s.draws = d
	work()
}
