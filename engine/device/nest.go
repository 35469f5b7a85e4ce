package device

import (
	"slices"

	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// Nest describes kernels that share their outer loop: all stages run on some rows, and then on the next.
// So what one stage leaves for another can stay in fast memory.
//
// A stage sees only its own row of any memory that the nest writes, so rows may run in any order.
// The results are those of running each stage on all rows in turn, bit for bit.
type Nest struct {
	// Rows is the shape of the outer loop.
	Rows   []int
	Stages []Stage
	// Private holds, for each buffer that only the nest uses, the bytes that one row of it spans.
	// The back end supplies that memory.
	Private []int
}

// StageKind says which kernel a stage is.
type StageKind uint8

// The kinds of stage.
const (
	// ChainStage has a Chain's inputs and then its outputs.
	ChainStage StageKind = iota
	// RowFold is a Reduce within each row, with the operands in and out. Out's stride is 0 where it folds.
	RowFold
	// TotalFold is like RowFold, but also folds all the rows together. No other stage uses its out.
	TotalFold
	// ProductStage is a matrix product with the operands a, b, an optional addend, and out.
	// Its last two dimensions are the columns and the terms.
	ProductStage
)

// Stage is one kernel of a nest.
type Stage struct {
	Kind StageKind
	// Shape begins with the nest's Rows.
	Shape    []int
	Operands []StageOperand
	// Chain is set for a ChainStage, and has the same shape and strides.
	Chain *Chain
	Fold  Fold
}

// NotPrivate marks an operand whose address comes with each run.
const NotPrivate = -1

// StageOperand is the layout that an operand would have if the stage ran alone.
type StageOperand struct {
	Strides []int
	DType   dtype.DType
	// Private is the number of a private buffer, or NotPrivate. In one, Offset counts the bytes from the
	// start of a row, and the strides of the Rows give way to the back end's own.
	Private, Offset int
}

// Pitches returns the bytes from row to row of each private buffer, when its rows are packed.
func (n *Nest) Pitches() []int {
	pitches := slices.Clone(n.Private)
	for _, stage := range n.Stages {
		for _, o := range stage.Operands {
			if o.Private != NotPrivate {
				pitches[o.Private] = strides.CeilDiv(pitches[o.Private], o.DType.Size()) * o.DType.Size()
			}
		}
	}
	return pitches
}

// PackedStrides returns an operand's strides when the private buffers have those pitches.
func (n *Nest) PackedStrides(o StageOperand, pitches []int) []int {
	if o.Private == NotPrivate {
		return o.Strides
	}
	steps := slices.Clone(o.Strides)
	for axis, step := range strides.Contiguous(n.Rows) {
		steps[axis] = step * pitches[o.Private] / o.DType.Size()
	}
	return steps
}

// Nester is a back end that runs nests.
type Nester interface {
	// Nests reports whether the back end can run a nest, and would gain by it.
	Nests(nest *Nest) bool
	// Nest may keep the nest. Run takes an address for each operand of each stage, and ignores those of
	// private ones. It takes the numbers of each chain in turn.
	Nest(c *Context, nest *Nest) Fused
}
