package engine

import (
	"slices"

	"gotensor/engine/errs"
	"gotensor/engine/graph"
)

// pick is the result of x[i] for a 0-dim tensor i, while tracing. Normally that is a view, but its
// offset depends on i's value, which a trace doesn't have. So it is a copy, and the tracer refuses any
// use in which a copy would behave differently from a view.
type pick struct {
	copy, source *graph.Buffer
	// index is uncounted.
	index *Tensor
	// Each is set once that buffer has been written.
	copyChanged, sourceChanged bool
}

// Pick notes, while tracing, that t is a copy of what would be a view of source.
func (s InternalScope) Pick(t, source, index *Tensor) {
	r := tracerOf(s.Scope)
	r.picks = append(r.picks, pick{copy: r.bufferOf(t.storage), source: r.bufferOf(source.storage), index: index})
}

// PutBack notes the assignment source[index] = t. If t is that same pick and has been written in place,
// as in x[i] += 1, the write is not lost after all, and the pick is forgotten.
func (s InternalScope) PutBack(t, source, index *Tensor) {
	r := tracerOf(s.Scope)
	r.picks = slices.DeleteFunc(r.picks, func(p pick) bool {
		return p.copyChanged && !p.sourceChanged && p.index == index &&
			p.copy == r.buffers[t.storage] && p.source == r.buffers[source.storage]
	})
}

func (r *tracer) followPicks(step *graph.Step) {
	for i := range r.picks {
		p := &r.picks[i]
		for _, v := range step.Views {
			p.requireCurrent(v.Buffer)
		}
		for _, v := range step.Views[:step.Written] {
			p.copyChanged, p.sourceChanged = p.copyChanged || v.Buffer == p.copy, p.sourceChanged || v.Buffer == p.source
		}
	}
}

func (p *pick) requireCurrent(used *graph.Buffer) {
	if used == p.copy && p.sourceChanged {
		panic(errs.New(errs.Runtime, "x[i] with a tensor i is a copy %s, so it can't be used after a write to x: clone() it", whileTracing).
			With(errs.Untraceable))
	}
}

func (r *tracer) closePicks() {
	for _, p := range r.picks {
		if p.copyChanged {
			panic(errs.New(errs.Runtime, "x[i] with a tensor i is a copy %s, so a write to it would be lost: assign to x[i]", whileTracing).
				With(errs.Untraceable))
		}
		for _, result := range r.graph.results {
			p.requireCurrent(result.Buffer)
		}
	}
}
