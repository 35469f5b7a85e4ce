package engine

import (
	"gotensor/engine/device"
	"gotensor/engine/errs"
)

// IndexOperand is internal: it is a [device.Index] whose address and strides an operand gives.
type IndexOperand struct {
	Operand
	Dim, Size, Step int
}

// Indexing is internal: it is a [device.Indexing] of operands.
type Indexing struct {
	Dense, Indexed Operand
	Indices        []IndexOperand
	Wrap           bool
	OutOfRange     errs.Kind
}

// Gather is internal: it reads Dense from the indexed places.
func (s *Scope) Gather(x Indexing) {
	s.launchIndexing("gather", x, 0, func(l *Launch, x *device.Indexing) { l.Backend.Gather(l.Context, x) })
}

// Scatter is internal: it writes or adds Dense to the indexed places.
func (s *Scope) Scatter(x Indexing, accumulate bool) {
	s.launchIndexing("scatter", x, 1, func(l *Launch, x *device.Indexing) { l.Backend.Scatter(l.Context, x, accumulate) })
}

// launchIndexing puts Dense at a place among the first two operands, of which the first is written.
func (s *Scope) launchIndexing(kernel string, x Indexing, dense int, run func(*Launch, *device.Indexing)) {
	operands, indices := make([]Operand, 2, 2+len(x.Indices)), make([]device.Index, len(x.Indices))
	operands[dense], operands[1-dense] = x.Dense, x.Indexed
	for i, index := range x.Indices {
		operands = append(operands, index.Operand)
		indices[i] = device.Index{Dim: index.Dim, Size: index.Size, Step: index.Step}
	}
	wrap, outOfRange := x.Wrap, x.OutOfRange
	s.Launch(kernel, 1, func(l *Launch) {
		placed := &device.Indexing{Dense: l.Operands[dense], Indexed: l.Operands[1-dense], Wrap: wrap, OutOfRange: outOfRange}
		for i, index := range indices {
			index.Addr, index.Strides = l.Operands[2+i].Addr, l.Operands[2+i].Strides
			placed.Indices = append(placed.Indices, index)
		}
		run(l, placed)
	}, operands...)
}
