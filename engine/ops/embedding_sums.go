package ops

import (
	"gotensor/engine"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/graph"
)

// checkedBags returns the indices and the starts of count bags, as contiguous Int64 vectors.
func checkedBags(s *Scope, table, indices, starts *Tensor, count int) (_, _ *Tensor) {
	requireRank("the table", table, 2)
	requireRank("the indices", indices, 1)
	requireRank("the starts", starts, 1)
	requireFloat(table.DType())
	requireSameDevice(table, starts)
	if count < 1 || count > starts.Numel() || table.Numel() == 0 {
		panic(errs.New(errs.Runtime, "expected a table with elements, and from 1 to %d bags, got %d", starts.Numel(), count))
	}
	return s.Contiguous(asIndex(s, indices, table)), s.Contiguous(s.Cast(starts, dtype.Int64))
}

func embeddingBagSumsImpl(s *Scope, table, indices, starts *Tensor, count int, factors *Tensor, padding int, mean bool) (sums, sizes *Tensor) {
	indices, starts = checkedBags(s, table, indices, starts, count)
	sums, sizes = s.Empty([]int{count, table.Size(1)}, table.Options()), s.Empty([]int{count}, indexOptions(table))
	operands := []engine.InternalOperand{operandOf(sums), operandOf(sizes), operandOf(table), operandOf(indices), operandOf(starts)}
	if factors != nil {
		requireAlike(table, factors)
		requireSameShape(indices, factors)
		operands = append(operands, operandOf(s.Contiguous(widened(s, factors))))
	}
	s.Internal().Launch("sum_bags", 2, func(l *graph.Launch) {
		bags := device.Bags{Table: l.Operands[2], Indices: l.Operands[3], Starts: l.Operands[4], Padding: padding, Mean: mean}
		if len(l.Operands) > 5 {
			bags.Factors = l.Operands[5]
		}
		l.Backend.(device.BagSummer).SumBags(l.Context, l.Operands[0], l.Operands[1], &bags)
	}, operands...)
	return sums, sizes
}

// eachBagGradient calls work, a chunk of the indices at a time, with the gradient of the bag of each.
func eachBagGradient(s *Scope, grad, starts *Tensor, total int, work func(part func(*Tensor) *Tensor, rows *Tensor)) {
	later := s.Cast(Narrow(s, starts, 0, 1, starts.Numel()-1), dtype.Int64)
	bags := Cumsum(s, occurrences(s, later, total+1), 0, dtype.None)
	// The indices after the last bag's end get zeros.
	grad = ConstantPadNd(s, widened(s, grad), []int{0, 0, 0, starts.Numel() - grad.Size(0)}, dtype.Int(0))
	for start, most := 0, itemsPerChunk(grad, 4*grad.Size(1)); start < total; start += most {
		call := s.Enter("")
		part := func(t *Tensor) *Tensor { return Narrow(s, t, 0, start, min(most, total-start)) }
		work(part, IndexSelect(s, grad, 0, part(bags)))
		call.Leave()
	}
}

func bagsGradient(s *Scope, grad *Tensor, shape []int, indices, starts, factors, sizes *Tensor, padding int, mean bool) *Tensor {
	if grad = widened(s, grad); mean {
		grad = Div(s, grad, Unsqueeze(s, ClampMin(s, sizes, number(s, 1)), 1))
	}
	sums := NewZeros(s, grad, shape, engine.Options{})
	eachBagGradient(s, grad, starts, indices.Numel(), func(part func(*Tensor) *Tensor, rows *Tensor) {
		if factors != nil {
			rows = Mul(s, rows, Unsqueeze(s, part(factors), 1))
		}
		IndexAddInPlace(s, sums, 0, part(indices), rows, one)
	})
	if padding >= 0 {
		ZeroInPlace(s, Select(s, sums, 0, padding))
	}
	return sums
}

func bagFactorsGradient(s *Scope, grad, table, indices, starts *Tensor, padding int) *Tensor {
	sums := NewZeros(s, widened(s, grad), indices.Shape(), engine.Options{})
	eachBagGradient(s, grad, starts, indices.Numel(), func(part func(*Tensor) *Tensor, rows *Tensor) {
		s.CopyFrom(part(sums), SumDim(s, Mul(s, rows, IndexSelect(s, table, 0, part(indices))), []int{1}, false, dtype.None), false)
	})
	return MaskedFill(s, sums, Eq(s, indices, number(s, padding)), number(s, 0))
}
