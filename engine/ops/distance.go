package ops

import (
	"math"
	"slices"

	"gotensor/engine"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/graph"
	"gotensor/engine/strides"
)

func cosineSimilarityImpl(s *Scope, a, b *Tensor, dim int, eps float64) *Tensor {
	d := resultType(s, a, b)
	if !d.IsFloat() || eps < 0 {
		panic(errs.New(errs.Runtime, "expected floating-point tensors and an eps of at least 0, got %s and %g", d, eps))
	}
	shape := strides.Broadcast(a.Shape(), b.Shape())
	direction := func(t *Tensor) *Tensor {
		if t = s.Cast(t, d.Compute()); !slices.Equal(a.Shape(), b.Shape()) {
			// Only along dim does a vector's length depend on what it is broadcast to.
			at := strides.Dim(dim, len(shape))
			t = s.Expand(t, withSize(withLeadingOnes(t.Shape(), len(shape)), at, shape[at]))
		}
		length := Norm(s, t, nil, []int{dim}, true, dtype.None)
		// The lengths are held above eps unseen by autograd.
		shortfall := s.Detach(Relu(s, minus(s, number(s, eps), length)))
		return Div(s, t, plus(s, length, shortfall))
	}
	return s.Cast(dotsAlong(s, direction(a), direction(b), dim), d)
}

func pairwiseDistanceImpl(s *Scope, a, b *Tensor, p, eps float64, keepdim bool) *Tensor {
	return Norm(s, plus(s, minus(s, a, b), number(s, eps)), &p, []int{-1}, keepdim, dtype.None)
}

// pdistChunk is about how many distances pdist makes at a time.
const pdistChunk = 1 << 15

func pdistImpl(s *Scope, self *Tensor, p float64) *Tensor {
	requireRank("the input", self, 2)
	if !self.DType().IsFloat() || !(p >= 0) {
		panic(errs.New(errs.Runtime, "expected a floating-point matrix and a p of at least 0, got %s and %g", self.DType(), p))
	}
	rows := self.Size(0)
	if rows < 2 || self.Numel() == 0 {
		return plus(s, s.Zeros([]int{rows * max(rows-1, 0) / 2}, self.Options()), Sum(s, Narrow(s, self, 0, 0, 0), dtype.None))
	}
	if !wrapped(self) && hasDistanceKernel(self, self, p) {
		return pairDistancesOp(s, self, p)
	}
	var parts []*Tensor
	for start, step := 0, max(pdistChunk/rows, 32); start < rows-1; start += step {
		call := s.Enter("")
		these, later := Narrow(s, self, 0, start, min(step, rows-1-start)), Narrow(s, self, 0, start+1, rows-1-start)
		distances := rowDistancesOp(s, these, later, p)
		upper := triangleIndices(s, distances.Size(0), distances.Size(1), 0, false, engine.Options{Device: self.Device()})
		parts = append(parts, Index(s, distances, Unbind(s, upper, 0)))
		call.Leave(parts[len(parts)-1])
	}
	return Cat(s, parts, 0)
}

func cdistByProduct(a, b *Tensor, mode string) (byProduct, known bool) {
	const manyRows = 25
	byProduct, known = map[string]bool{
		"use_mm_for_euclid_dist_if_necessary": max(a.Size(-2), b.Size(-2)) > manyRows,
		"use_mm_for_euclid_dist":              true,
		"donot_use_mm_for_euclid_dist":        false,
	}[mode]
	return byProduct, known
}

// broadcastsRows reports whether cdist takes the differences of an operand that it has to expand.
func broadcastsRows(a, b *Tensor, p float64, mode string) bool {
	if a.Rank() < 2 || b.Rank() < 2 || slices.Equal(a.Shape()[:a.Rank()-2], b.Shape()[:b.Rank()-2]) {
		return false
	}
	byProduct, _ := cdistByProduct(a, b, mode)
	return p != 2 || !byProduct
}

func cdistImpl(s *Scope, a, b *Tensor, p float64, mode string) *Tensor {
	requireRankOfAtLeast(a, 2)
	requireRankOfAtLeast(b, 2)
	requireAlike(a, b)
	byProduct, known := cdistByProduct(a, b, mode)
	switch {
	case !known:
		panic(errs.New(errs.Value, "there is no compute_mode %q", mode))
	case !a.DType().IsFloat() || a.Size(-1) != b.Size(-1):
		panic(errs.New(errs.Runtime, "expected floating-point rows of one length, got %s %s and %s", a.DType(), shapeOf(a), shapeOf(b)))
	case !(p >= 0):
		panic(errs.New(errs.Runtime, "p can't be negative, got %g", p))
	}
	d, batch := a.DType(), strides.Broadcast(a.Shape()[:a.Rank()-2], b.Shape()[:b.Rank()-2])
	prepared := func(t *Tensor) *Tensor {
		return expandedIfNeeded(s, s.Cast(t, d.Compute()), slices.Concat(batch, t.Shape()[t.Rank()-2:]))
	}
	if p == 2 && byProduct {
		if a.Rank() > 2 || b.Rank() > 2 {
			a, b = s.Internal().WithPresentData(a), s.Internal().WithPresentData(b)
		}
		return s.Cast(euclideanByProductOp(s, prepared(a), prepared(b)), d)
	}
	return s.Cast(rowDistancesOp(s, prepared(a), prepared(b), p), d)
}

// euclideanByProductImpl expands |a - b|² to -2ab + |a|² + |b|², all in one product.
func euclideanByProductImpl(s *Scope, a, b *Tensor) *Tensor {
	squares := func(t *Tensor) *Tensor { return SumDim(s, Mul(s, t, t), []int{-1}, true, dtype.None) }
	ones := func(t *Tensor) *Tensor { return Ones(s, withSize(t.Shape(), t.Rank()-1, 1), t.Options()) }
	left := Cat(s, []*Tensor{Mul(s, a, number(s, -2)), squares(a), ones(a)}, -1)
	right := Cat(s, []*Tensor{b, ones(b), squares(b)}, -1)
	return Sqrt(s, Relu(s, Matmul(s, left, MT(s, right))))
}

func euclideanByProductGradient(s *Scope, grad, a, b, distances *Tensor) *Tensor {
	ratios := Div(s, grad, Where(s, Eq(s, distances, number(s, 0)), number(s, math.Inf(1)), distances))
	return minus(s, Mul(s, a, SumDim(s, ratios, []int{-1}, true, dtype.None)), Matmul(s, ratios, b))
}

// overDifferences calls work with the differences between a run of a's rows and all of b's, and
// joins the results. The runs are short enough that the differences take little memory.
func overDifferences(s *Scope, a, b *Tensor, work func(differences *Tensor, rows func(*Tensor) *Tensor) *Tensor) *Tensor {
	const elements = 1 << 20
	var parts []*Tensor
	for start, run := 0, max(elements/max(b.Numel(), 1), 1); start < max(a.Size(-2), 1); start += run {
		call := s.Enter("")
		rows := func(t *Tensor) *Tensor { return Slice(s, t, -2, start, start+run, 1) }
		part := work(minus(s, Unsqueeze(s, rows(a), -2), Unsqueeze(s, b, -3)), rows)
		call.Leave(part)
		parts = append(parts, part)
	}
	return Cat(s, parts, -2)
}

func rowDistancesImpl(s *Scope, a, b *Tensor, p float64) *Tensor {
	if a.Size(-1) == 0 {
		return s.Zeros(withSize(a.Shape(), a.Rank()-1, b.Size(-2)), a.Options())
	}
	if hasDistanceKernel(a, b, p) {
		distances := s.Empty(withSize(a.Shape(), a.Rank()-1, b.Size(-2)), a.Options())
		return measureInto(s, distances, asBatch(s, distances), a, b, p)
	}
	return overDifferences(s, a, b, func(differences *Tensor, _ func(*Tensor) *Tensor) *Tensor {
		// As in PyTorch, a NaN spoils a count, and is not the greatest.
		switch p {
		case 0:
			return SumDim(s, Ceil(s, ClampMax(s, Abs(s, differences), number(s, 1))), []int{-1}, false, dtype.None)
		case math.Inf(1):
			differences = MaskedFill(s, differences, Isnan(s, differences), number(s, 0))
		}
		return Norm(s, differences, &p, []int{-1}, false, dtype.None)
	})
}

func rowDistancesGradient(s *Scope, grad, a, b, distances *Tensor, p float64) *Tensor {
	if p == 0 {
		return zerosLike(s, a)
	}
	if !mayRecord(s, grad, a, b, distances) && hasDistanceKernel(a, b, p) {
		return launchDistanceGradient(s, a, b, asBatch(s, grad), asBatch(s, distances), p)
	}
	// Where a difference is 0 so is its sign, and the rest of the slope only has to be finite.
	nonZero := func(t *Tensor) *Tensor { return MaskedFill(s, t, LogicalNot(s, t), number(s, 1)) }
	return overDifferences(s, a, b, func(differences *Tensor, rows func(*Tensor) *Tensor) *Tensor {
		var slope *Tensor
		switch lengths := Unsqueeze(s, nonZero(rows(distances)), -1); p {
		case 1:
			slope = Where(s, Isnan(s, differences), s.Detach(differences), Sign(s, differences))
		case 2:
			slope = Div(s, differences, lengths)
		case math.Inf(1):
			gaps := s.Detach(minus(s, Abs(s, differences), lengths))
			slope = Where(s, Isnan(s, gaps), gaps, Mul(s, Sign(s, differences), LogicalNot(s, gaps)))
		default:
			slope = Mul(s, Sign(s, differences), Pow(s, nonZero(Div(s, Abs(s, differences), lengths)), number(s, p-1)))
		}
		return SumDim(s, Mul(s, slope, Unsqueeze(s, rows(grad), -1)), []int{-2}, false, dtype.None)
	})
}

func hasDistanceKernel(a, b *Tensor, p float64) bool {
	_, able := operandOf(a).Storage.Backend.(device.Differencer)
	return able && slices.Contains([]float64{0, 1, 2, math.Inf(1)}, p) && a.DType() == a.DType().Compute() && a.Numel() > 0 && b.Numel() > 0
}

// asBatch shows matrices as an operand with three dimensions.
func asBatch(s *Scope, t *Tensor) engine.InternalOperand {
	return operandOf(Reshape(s, t, []int{-1, t.Size(-2), t.Size(-1)}))
}

// measureInto fills distances, which the kernel sees as out.
func measureInto(s *Scope, distances *Tensor, out engine.InternalOperand, a, b *Tensor, p float64) *Tensor {
	s.Internal().Launch("distances", 1, func(l *graph.Launch) {
		l.Backend.(device.Differencer).Distances(l.Context, l.Operands[0], l.Operands[1], l.Operands[2], p)
	}, out, asBatch(s, a), asBatch(s, s.Contiguous(MT(s, b))))
	if p == 2 {
		SqrtInPlace(s, distances)
	}
	return distances
}

func launchDistanceGradient(s *Scope, a, b *Tensor, grad, distances engine.InternalOperand, p float64) *Tensor {
	result := s.Empty(a.Shape(), a.Options())
	s.Internal().Launch("distance_gradient", 1, func(l *graph.Launch) {
		o := l.Operands
		l.Backend.(device.Differencer).DistanceGradient(l.Context, o[0], o[1], o[2], o[3], o[4], p)
	}, asBatch(s, result), asBatch(s, s.Contiguous(a)), asBatch(s, s.Contiguous(b)), grad, distances)
	return result
}

func pairDistancesImpl(s *Scope, self *Tensor, p float64) *Tensor {
	distances := s.Empty([]int{self.Size(0) * (self.Size(0) - 1) / 2}, self.Options())
	return measureInto(s, distances, operandOf(distances), self, self, p)
}

func pairDistancesGradient(s *Scope, grad, self, distances *Tensor, p float64) *Tensor {
	if p != 0 && !mayRecord(s, grad, self, distances) {
		return launchDistanceGradient(s, self, self, operandOf(s.Contiguous(grad)), operandOf(s.Contiguous(distances)), p)
	}
	rows := self.Size(0)
	upper := Unbind(s, triangleIndices(s, rows, rows, 1, false, engine.Options{Device: self.Device()}), 0)
	square := func(t *Tensor) *Tensor {
		return plusAdjoint(s, IndexPut(s, s.Zeros([]int{rows, rows}, t.Options()), upper, t, false))
	}
	return rowDistancesGradient(s, square(grad), self, self, square(distances), p)
}
