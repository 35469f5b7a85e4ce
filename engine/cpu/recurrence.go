package cpu

import (
	"unsafe"

	"gotensor/engine/cpu/gemm"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

func (backend) Recur(c *device.Context, outputs, bias device.Operand, r device.Recurrence) {
	if outputs.DType == dtype.Float64 {
		recur[float64](c, outputs, bias, r)
	} else {
		recur[float32](c, outputs, bias, r)
	}
}

func (backend) RecurGradient(c *device.Context, ofInput, ofHidden, grad device.Operand, r device.Recurrence) {
	if ofInput.DType == dtype.Float64 {
		recurGradient[float64](c, ofInput, ofHidden, grad, r)
	} else {
		recurGradient[float32](c, ofInput, ofHidden, grad, r)
	}
}

// cells holds one step's rows of a Recurrence.
type cells[T floating] struct {
	routines[T]
	kind                              device.Cell
	n                                 int
	hidden, cell, gates, before, kept gemm.Matrix[T]
}

func cellsOf[T floating](r *device.Recurrence, s *timeStep[T]) cells[T] {
	return cells[T]{
		routinesOf[T](), r.Kind, r.Hidden.Shape[1], rowsOf[T](r.Hidden, s.sequence), rowsOf[T](r.Cell, s.sequence),
		rowsOf[T](r.Gates, s.first), rowsOf[T](r.Before, s.first), rowsOf[T](r.Kept, s.first),
	}
}

func (j *cells[T]) copy(to, from *T) { copy(unsafe.Slice(to, j.n), unsafe.Slice(from, j.n)) }

// gate returns one part of a row of gates.
func (j *cells[T]) gate(row *T, index int) *T { return simd.Offset(row, index*j.n) }

func recur[T floating](c *device.Context, outputs, bias device.Operand, r device.Recurrence) {
	n, width := r.Hidden.Shape[1], r.Gates.Shape[1]
	products, memory := newOperand([]int{r.Hidden.Shape[0], width}, outputs.DType)
	defer memory.free()
	addend := gemm.Matrix[T]{Data: at[T](bias.Addr), ColumnStep: 1}
	eachStep(c, r.Sizes, r.Reverse, rowsOf[T](r.Weight, 0).Transposed(), n, width, func(s *timeStep[T]) {
		j := cellStep[T]{cellsOf(&r, s), rowsOf[T](products, s.sequence), rowsOf[T](outputs, s.first)}
		s.multiply(j.fromHidden, addend, j.hidden)
		eachRow(s, j, 8*width)
	})
}

// cellStep is the job of a step's arithmetic. An item is a sequence.
type cellStep[T floating] struct {
	cells[T]
	fromHidden, outputs gemm.Matrix[T]
}

func (j cellStep[T]) Run(from, to int) {
	for row := from; row < to; row++ {
		hidden, gates, fromHidden := rowAt(j.hidden, row), rowAt(j.gates, row), rowAt(j.fromHidden, row)
		if j.before.Data != nil {
			j.copy(rowAt(j.before, row), hidden)
		}
		switch j.kind {
		case device.LSTM:
			j.lstm(hidden, rowAt(j.cell, row), gates, fromHidden, rowAt(j.kept, row))
		case device.GRU:
			j.gru(hidden, gates, fromHidden, rowAt(j.kept, row))
		default:
			if j.Add(j.n, gates, gates, fromHidden, nil, 1); j.kind == device.ElmanTanh {
				j.Tanh(j.n, gates, gates, nil, nil, 0)
			} else {
				j.Relu(j.n, gates, gates, nil, nil, 0)
			}
			j.copy(hidden, gates)
		}
		j.copy(rowAt(j.outputs, row), hidden)
	}
}

func (j *cellStep[T]) lstm(hidden, cell, gates, fromHidden, kept *T) {
	n, admit, keep, candidate, emit := j.n, gates, j.gate(gates, 1), j.gate(gates, 2), j.gate(gates, 3)
	if kept != nil {
		j.copy(kept, cell)
	}
	j.Add(4*n, gates, gates, fromHidden, nil, 1)
	j.Sigmoid(2*n, gates, gates, nil, nil, 0)
	j.Tanh(n, candidate, candidate, nil, nil, 0)
	j.Sigmoid(n, emit, emit, nil, nil, 0)
	j.Mul(n, cell, keep, cell, nil, 0)
	j.AddCMul(n, cell, cell, admit, candidate, 1)
	j.Tanh(n, hidden, cell, nil, nil, 0)
	j.Mul(n, hidden, emit, hidden, nil, 0)
}

func (j *cellStep[T]) gru(hidden, gates, fromHidden, kept *T) {
	n, reset, keep, candidate := j.n, gates, j.gate(gates, 1), j.gate(gates, 2)
	if kept != nil {
		j.copy(kept, j.gate(fromHidden, 2))
	}
	j.Add(2*n, gates, gates, fromHidden, nil, 1)
	j.Sigmoid(2*n, gates, gates, nil, nil, 0)
	j.AddCMul(n, candidate, candidate, reset, j.gate(fromHidden, 2), 1)
	j.Tanh(n, candidate, candidate, nil, nil, 0)
	j.Lerp(n, hidden, candidate, hidden, keep, 0)
}

func recurGradient[T floating](c *device.Context, ofInput, ofHidden, grad device.Operand, r device.Recurrence) {
	n, width := r.Hidden.Shape[1], r.Gates.Shape[1]
	if ofHidden.DType == dtype.None {
		ofHidden = ofInput
	}
	eachStep(c, r.Sizes, !r.Reverse, rowsOf[T](r.Weight, 0), width, n, func(s *timeStep[T]) {
		j := cellGradient[T]{cellsOf(&r, s), rowsOf[T](ofInput, s.first), rowsOf[T](ofHidden, s.first), rowsOf[T](grad, s.first)}
		eachRow(s, j, 6*width)
		var addend gemm.Matrix[T]
		if r.Kind == device.GRU {
			addend = j.hidden
		}
		s.multiply(j.hidden, addend, j.ofHidden)
	})
}

// cellGradient is cellStep backwards. Its hidden and cell hold the gradients of the states.
type cellGradient[T floating] struct {
	cells[T]
	ofInput, ofHidden, grad gemm.Matrix[T]
}

func (j cellGradient[T]) Run(from, to int) {
	for row := from; row < to; row++ {
		hidden, gates, out := rowAt(j.hidden, row), rowAt(j.gates, row), rowAt(j.ofInput, row)
		if j.grad.Data != nil {
			j.Add(j.n, hidden, hidden, rowAt(j.grad, row), nil, 1)
		}
		switch j.kind {
		case device.LSTM:
			j.lstm(out, hidden, rowAt(j.cell, row), gates, rowAt(j.kept, row))
		case device.GRU:
			j.gru(out, rowAt(j.ofHidden, row), hidden, gates, rowAt(j.before, row), rowAt(j.kept, row))
		case device.ElmanTanh:
			j.TanhBackward(j.n, out, hidden, gates, nil, 0)
		default:
			j.Gate(j.n, out, hidden, gates, nil, 0)
		}
	}
}

func (j *cellGradient[T]) lstm(out, hidden, cell, gates, cellBefore *T) {
	n, admit, keep, candidate, emit := j.n, gates, j.gate(gates, 1), j.gate(gates, 2), j.gate(gates, 3)
	// The tanh of the new cell state is found again, in the place of the first gradient.
	squashed := out
	j.Mul(n, squashed, keep, cellBefore, nil, 0)
	j.AddCMul(n, squashed, squashed, admit, candidate, 1)
	j.Tanh(n, squashed, squashed, nil, nil, 0)
	j.Mul(n, j.gate(out, 3), hidden, squashed, nil, 0)
	j.TanhBackward(n, squashed, hidden, squashed, nil, 0)
	j.AddCMul(n, cell, cell, squashed, emit, 1)

	j.Mul(n, out, cell, candidate, nil, 0)
	j.Mul(n, j.gate(out, 1), cell, cellBefore, nil, 0)
	j.Mul(n, j.gate(out, 2), cell, admit, nil, 0)
	j.Mul(n, cell, cell, keep, nil, 0)
	j.SigmoidBackward(2*n, out, out, gates, nil, 0)
	j.TanhBackward(n, j.gate(out, 2), j.gate(out, 2), candidate, nil, 0)
	j.SigmoidBackward(n, j.gate(out, 3), j.gate(out, 3), emit, nil, 0)
}

func (j *cellGradient[T]) gru(out, ofHidden, hidden, gates, before, hiddenCandidate *T) {
	n, reset, keep, candidate := j.n, gates, j.gate(gates, 1), j.gate(gates, 2)
	ofKeep, ofCandidate := j.gate(out, 1), j.gate(out, 2)
	j.Add(n, ofKeep, before, candidate, nil, -1)
	j.Mul(n, ofKeep, ofKeep, hidden, nil, 0)
	j.AddCMul(n, ofCandidate, hidden, hidden, keep, -1)
	j.TanhBackward(n, ofCandidate, ofCandidate, candidate, nil, 0)
	j.Mul(n, out, ofCandidate, hiddenCandidate, nil, 0)
	j.SigmoidBackward(2*n, out, out, gates, nil, 0)

	copy(unsafe.Slice(ofHidden, 2*n), unsafe.Slice(out, 2*n))
	j.Mul(n, j.gate(ofHidden, 2), ofCandidate, reset, nil, 0)
	j.Mul(n, hidden, hidden, keep, nil, 0)
}
