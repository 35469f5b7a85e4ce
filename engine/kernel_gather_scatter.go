package engine

import (
	"sync/atomic"

	"gotensor/engine/device"
	"gotensor/engine/errs"
	"gotensor/engine/graph"
)

// InternalIndexOperand is a [device.Index], with an operand in place of its address and strides.
type InternalIndexOperand struct {
	Operand         InternalOperand
	Dim, Size, Step int
}

// InternalIndexing is a [device.Indexing], with operands in place of its addresses.
type InternalIndexing struct {
	Dense, Indexed InternalOperand
	Indices        []InternalIndexOperand
	Wrap           bool
	OutOfRange     errs.Kind
}

// Gather fills Dense with the elements of Indexed that the indices select.
func (s InternalScope) Gather(x InternalIndexing) {
	s.launchIndexing("gather", x, 0, func(l *graph.Launch, x *device.Indexing) { l.Backend.Gather(l.Context, x) })
}

// Scatter writes or adds Dense to the elements of Indexed that the indices select.
func (s InternalScope) Scatter(x InternalIndexing, accumulate bool) {
	s.launchIndexing("scatter", x, 1, func(l *graph.Launch, x *device.Indexing) { l.Backend.Scatter(l.Context, x, accumulate) })
}

// ScatterFold combines Dense into the elements of Indexed that the indices select. The back end must be a
// [device.ScatterFolder].
func (s InternalScope) ScatterFold(x InternalIndexing, op device.Fold) {
	s.launchIndexing("scatter_fold", x, 1, func(l *graph.Launch, x *device.Indexing) {
		l.Backend.(device.ScatterFolder).ScatterFold(l.Context, x, op)
	})
}

// InternalRepeatable asks for results that are the same in every run, at any cost.
var InternalRepeatable atomic.Bool

// launchIndexing launches a gather or a scatter. The operand that is written has to come first, so
// dense gives x.Dense's position: 0 for a gather, and 1 for a scatter.
func (s *Scope) launchIndexing(kernel string, x InternalIndexing, dense int, run func(*graph.Launch, *device.Indexing)) {
	operands, indices := make([]InternalOperand, 2, 2+len(x.Indices)), make([]device.Index, len(x.Indices))
	operands[dense], operands[1-dense] = x.Dense, x.Indexed
	for i, index := range x.Indices {
		operands = append(operands, index.Operand)
		indices[i] = device.Index{Dim: index.Dim, Size: index.Size, Step: index.Step}
	}
	wrap, ordered, outOfRange := x.Wrap, InternalRepeatable.Load(), x.OutOfRange
	s.Internal().Launch(kernel, 1, func(l *graph.Launch) {
		placed := &device.Indexing{Dense: l.Operands[dense], Indexed: l.Operands[1-dense], Wrap: wrap, Ordered: ordered, OutOfRange: outOfRange}
		for i, index := range indices {
			index.Addr, index.Strides = l.Operands[2+i].Addr, l.Operands[2+i].Strides
			placed.Indices = append(placed.Indices, index)
		}
		run(l, placed)
	}, operands...)
}
