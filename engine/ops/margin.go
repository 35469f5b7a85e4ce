package ops

import (
	"slices"

	"gotensor/engine/dtype"
	"gotensor/engine/errs"
)

func requireEqualRanks(a, b, c *Tensor) {
	if a.Rank() != b.Rank() || a.Rank() != c.Rank() {
		panic(errs.New(errs.Runtime, "expected tensors of one rank, got shapes %s, %s and %s", shapeOf(a), shapeOf(b), shapeOf(c)).
			WithIf(a.Numel() == c.Numel(), errs.ShapesDiffer))
	}
}

func softMarginLossImpl(s *Scope, self, target *Tensor, reduction string) *Tensor {
	requireFloat(self.DType())
	logs := Logsigmoid(s, Mul(s, s.Cast(self, self.DType().Compute()), s.Expand(target, self.Shape())))
	return s.Cast(reduceLoss(s, Neg(s, logs), reduction), self.DType())
}

func marginRankingLossImpl(s *Scope, first, second, target *Tensor, margin float64, reduction string) *Tensor {
	requireEqualRanks(first, second, target)
	deficit := Mul(s, Neg(s, target), minus(s, first, second))
	return reduceLoss(s, ClampMin(s, plus(s, deficit, number(s, margin)), number(s, 0)), reduction)
}

func cosineEmbeddingLossImpl(s *Scope, a, b, target *Tensor, margin float64, reduction string) *Tensor {
	dim := target.Rank()
	if dim > 1 || a.Rank() != dim+1 || b.Rank() != dim+1 {
		panic(errs.New(errs.Runtime, "expected two vectors or two batches of them, and a target for each pair, got shapes %s, %s and %s",
			shapeOf(a), shapeOf(b), shapeOf(target)).WithIf(dim == 2, errs.ShapesDiffer))
	}
	dot := func(a, b *Tensor) *Tensor { return SumDim(s, Mul(s, a, b), []int{dim}, false, dtype.None) }
	tiny, zero := number(s, 1e-12), number(s, 0)
	cosine := Div(s, dot(a, b), Sqrt(s, Mul(s, plus(s, dot(a, a), tiny), plus(s, dot(b, b), tiny))))
	alike := Where(s, Eq(s, target, number(s, 1)), oneMinus(s, cosine), zero)
	unlike := Where(s, Eq(s, target, number(s, -1)), ClampMin(s, minus(s, cosine, number(s, margin)), zero), zero)
	return reduceLoss(s, plus(s, alike, unlike), reduction)
}

func tripletMarginLossImpl(s *Scope, anchor, positive, negative *Tensor, margin, p, eps float64, swap bool, reduction string) *Tensor {
	requireEqualRanks(anchor, positive, negative)
	near, far := PairwiseDistance(s, anchor, positive, p, eps, false), PairwiseDistance(s, anchor, negative, p, eps, false)
	if swap {
		far = Minimum(s, far, PairwiseDistance(s, positive, negative, p, eps, false))
	}
	return reduceLoss(s, ClampMin(s, minus(s, plus(s, near, number(s, margin)), far), number(s, 0)), reduction)
}

// scoreRows checks the scores of one sample or of a batch, and their labels, and returns the scores
// as a matrix of their compute type.
func scoreRows(s *Scope, scores, target *Tensor) *Tensor {
	requireFloat(scores.DType())
	requireSameDevice(scores, target)
	if scores.Rank() > 2 || atLeastVector(s, scores).Size(-1) == 0 || target.DType() != dtype.Int64 {
		panic(errs.New(errs.Runtime, "expected a vector of scores or a batch of them, and int64 labels, got shape %s and %s",
			shapeOf(scores), target.DType()))
	}
	if scores = s.Cast(scores, scores.DType().Compute()); scores.Rank() < 2 {
		return Reshape(s, scores, []int{1, -1})
	}
	return scores
}

func multiMarginLossImpl(s *Scope, self, target *Tensor, p int, margin float64, weight *Tensor, reduction string) *Tensor {
	scores := scoreRows(s, self, target)
	if p != 1 && p != 2 {
		panic(errs.New(errs.Value, "p must be 1 or 2, got %d", p))
	}
	if target.Rank() > 1 || target.Numel() != scores.Size(0) {
		panic(errs.New(errs.Runtime, "expected a label for each of %d samples, got shape %s", scores.Size(0), shapeOf(target)).
			WithIf(target.Numel() == scores.Size(0), errs.ShapesDiffer))
	}
	labels := Reshape(s, target, []int{scores.Size(0), 1})
	excess := Relu(s, plus(s, minus(s, number(s, margin), Gather(s, scores, 1, labels, false)), scores))
	if excess = Scatter(s, excess, 1, labels, number(s, 0)); p == 2 {
		excess = Square(s, excess)
	}
	losses := MeanDim(s, excess, []int{1}, false, dtype.None)
	if weight != nil {
		requireClassWeights(atLeastVector(s, self), -1, weight)
		losses = Mul(s, losses, IndexSelect(s, weight, 0, target))
	}
	if self.Rank() < 2 {
		losses = Reshape(s, losses, target.Shape())
	}
	return s.Cast(reduceLoss(s, losses, reduction), self.DType())
}

func multilabelMarginLossImpl(s *Scope, self, target *Tensor, reduction string) *Tensor {
	scores := scoreRows(s, self, target)
	if !slices.Equal(atLeastVector(s, self).Shape(), atLeastVector(s, target).Shape()) {
		panic(errs.New(errs.Runtime, "the target's shape %s must be the input's, %s", shapeOf(target), shapeOf(self)))
	}
	classes, zero := scores.Size(1), number(s, 0)
	target = Reshape(s, target, scores.Shape())
	requireAll(s, LogicalAnd(s, Ge(s, target, number(s, -1)), Lt(s, target, number(s, classes))), "every label must be from -1 to %d", classes-1)
	listed := Eq(s, Cumsum(s, Lt(s, target, zero), 1, dtype.None), zero)
	labels := Mul(s, target, listed)
	others := Eq(s, scatterIntoZeros(s, s.Cast(listed, dtype.Int64), scores.Shape(), 1, labels), zero)
	// Only as many columns as the longest list has are compared with every class.
	longest := classes
	if !onMeta(listed) {
		longest = int(s.Item(Sum(s, Any(s, listed, []int{0}, false), dtype.None)).Int())
	}
	labels, listed = Narrow(s, labels, 1, 0, longest), Narrow(s, listed, 1, 0, longest)
	excess := Relu(s, plus(s, Unsqueeze(s, oneMinus(s, Gather(s, scores, 1, labels, false)), 2), Unsqueeze(s, scores, 1)))
	excess = Where(s, LogicalAnd(s, Unsqueeze(s, listed, 2), Unsqueeze(s, others, 1)), excess, zero)
	losses := Div(s, SumDim(s, excess, []int{1, 2}, false, dtype.None), number(s, classes))
	if self.Rank() < 2 {
		losses = Squeeze(s, losses)
	}
	return s.Cast(reduceLoss(s, losses, reduction), self.DType())
}
