package engine

import (
	"slices"

	"gotensor/engine/device"
	"gotensor/engine/graph"
)

// InternalListing describes the kernels that deferring scopes run for a time, for people to read. Meanwhile
// they put off small kernels too, so that it shows what would be fused at any size.
type InternalListing struct {
	graph.Listing
	// call is a number that tells the call from all others that are under way.
	call     int
	numbered graph.Program
	buffers  map[*device.Storage]*graph.Buffer
}

// mostListed bounds a listing's steps and buffers, since a function may run for ever.
const mostListed = 1 << 14

// BeginListing starts a listing of a call with some arguments. It does nothing if one is under way.
func (s InternalScope) BeginListing(call int, arguments []*Tensor) {
	if s.Flush(); s.queue.begun != nil || s.queue.program != nil {
		return
	}
	l := &InternalListing{call: call, buffers: map[*device.Storage]*graph.Buffer{}}
	s.queue.listing, s.queue.begun, l.Arguments = l, l, l.viewsOf(arguments)
}

// EndListing ends the listing of a call that gave some results. It returns nil if that call began none.
func (s InternalScope) EndListing(call int, results []*Tensor) *InternalListing {
	l := s.queue.begun
	if l == nil || l.call != call {
		return nil
	}
	l.IsCut, l.Results = s.queue.listing == nil, l.viewsOf(results)
	s.queue.listing, s.queue.begun, l.buffers = nil, nil, nil
	return l
}

// Fits reports whether the listed call had arguments of the same shapes.
func (l *InternalListing) Fits(arguments []*Tensor) bool {
	return slices.EqualFunc(l.Arguments, arguments, func(v graph.View, t *Tensor) bool { return slices.Equal(v.Shape, t.shape) })
}

// Release does nothing, since a listing keeps no tensor alive.
func (*InternalListing) Release() {}

func (l *InternalListing) viewsOf(tensors []*Tensor) (views []graph.View) {
	for _, t := range tensors {
		b := l.bufferOf(t.storage)
		b.Name = t.Name()
		views = append(views, graph.View{Buffer: b, Shape: append([]int{}, t.shape...), DType: t.dtype})
	}
	return views
}

// meet notes a tensor that the call uses, which may come from outside.
func (l *InternalListing) meet(t *Tensor) {
	if b := l.buffers[t.storage]; b == nil {
		l.Captured = append(l.Captured, l.viewsOf([]*Tensor{t})...)
	} else if t.Name() != "" {
		b.Name = t.Name()
	}
}

// noteNew keeps a storage from passing for an earlier one at the same address. l may be nil.
func (l *InternalListing) noteNew(st *device.Storage) {
	if l != nil {
		delete(l.buffers, st)
		l.bufferOf(st)
	}
}

// bufferOf returns nil if l is nil.
func (l *InternalListing) bufferOf(st *device.Storage) *graph.Buffer {
	if l == nil {
		return nil
	}
	if l.buffers[st] == nil {
		l.buffers[st] = l.numbered.Add(&graph.Buffer{Device: st.Device})
	}
	return l.buffers[st]
}

func (l *InternalListing) isFull() bool {
	return l != nil && max(len(l.Steps), len(l.numbered.Buffers)) >= mostListed
}

func (l *InternalListing) add(step graph.Step, operands []InternalOperand) {
	step.Run, step.Views = nil, nil
	for _, o := range operands {
		step.Views = append(step.Views, viewOf(l.bufferOf(o.Storage), o))
	}
	l.Steps = append(l.Steps, &step)
}

func (l *InternalListing) addBatch(b *batch) {
	listed := map[*graph.Buffer]*graph.Buffer{}
	for _, h := range b.held {
		listed[h.buffer] = h.listed
	}
	l.Steps = append(l.Steps, b.schedule.Describe(b.program, listed)...)
}
