package ops

import (
	"cmp"
	"math"
	"slices"

	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

func reduceLoss(s *Scope, losses *Tensor, reduction string) *Tensor {
	switch reduction {
	case "none":
		return losses
	case "mean":
		return meanLossOp(s, losses)
	case "sum":
		return Sum(s, losses, dtype.None)
	}
	panic(errs.New(errs.Value, `reduction must be "mean", "sum" or "none", got %q`, reduction))
}

func reductionNumbered(_ *Scope, code int) string {
	return numberedChoice("reduction", code, []string{"none", "mean", "sum"})
}

// weighted returns t times a weight, if there is one, that broadcasts to it.
func weighted(s *Scope, t, weight *Tensor) *Tensor {
	if weight == nil {
		return t
	}
	return s.Cast(Mul(s, t, s.Expand(weight, t.Shape())), t.DType())
}

func smoothL1LossImpl(s *Scope, self, target *Tensor, reduction string, beta float64) *Tensor {
	switch {
	case !(beta >= 0):
		panic(errs.New(errs.Runtime, "beta can't be negative, got %g", beta))
	case beta == 0:
		return L1Loss(s, self, target, reduction)
	}
	return reduceLoss(s, smoothGapOp(s, self, target, beta), reduction)
}

func huberLossImpl(s *Scope, self, target *Tensor, reduction string, delta float64) *Tensor {
	if !(delta > 0) {
		panic(errs.New(errs.Runtime, "delta must be positive, got %g", delta))
	}
	losses := reduceLoss(s, huberOp(s, self, target, delta), reduction)
	if self.DType().IsFloat() {
		return s.Cast(losses, self.DType())
	}
	return losses
}

func poissonNllLossImpl(s *Scope, self, target *Tensor, logInput, full bool, eps float64, reduction string) *Tensor {
	var losses *Tensor
	if logInput {
		losses = minus(s, Exp(s, self), Mul(s, target, self))
	} else {
		losses = minus(s, self, Mul(s, target, Log(s, plus(s, self, number(s, eps)))))
	}
	if full {
		spread := Mul(s, Log(s, Mul(s, target, number(s, 2*math.Pi))), number(s, 0.5))
		stirling := plus(s, minus(s, Mul(s, target, Log(s, target)), target), spread)
		losses = plus(s, losses, Where(s, Le(s, target, number(s, 1)), number(s, 0), stirling))
	}
	return reduceLoss(s, losses, reduction)
}

func klDivImpl(s *Scope, self, target *Tensor, reduction string, logTarget bool) *Tensor {
	requireFloat(self.DType())
	requireFloat(target.DType())
	if logTarget {
		return reduceLoss(s, Mul(s, Exp(s, target), minus(s, target, self)), reduction)
	}
	wide := s.Cast(target, target.DType().Compute())
	entropy := Mul(s, wide, Log(s, Where(s, Eq(s, wide, number(s, 0)), number(s, 1), wide)))
	return reduceLoss(s, minus(s, s.Cast(entropy, target.DType()), Mul(s, target, self)), reduction)
}

func requireTargetShape(self, target *Tensor) {
	if !slices.Equal(self.Shape(), target.Shape()) {
		panic(errs.New(errs.Value, "the target's shape %s must be the input's, %s", shapeOf(target), shapeOf(self)).
			WithIf(target.Numel() == self.Numel(), errs.ShapesDiffer))
	}
}

func binaryCrossEntropyImpl(s *Scope, self, target, weight *Tensor, reduction string) *Tensor {
	requireTargetShape(self, target)
	requireAlike(self, target)
	for _, t := range []*Tensor{self, target} {
		requireProbabilities(s, t, "every element of the input and of the target must be from 0 to 1")
	}
	return reduceLoss(s, weighted(s, logLossOp(s, self, target), weight), reduction)
}

func binaryCrossEntropyWithLogitsImpl(s *Scope, self, target, weight, posWeight *Tensor, reduction string) *Tensor {
	requireTargetShape(self, target)
	if !target.DType().IsFloat() {
		panic(errs.New(errs.Runtime, "expected a floating-point target, got %s", target.DType()))
	}
	logs := Logsigmoid(s, self)
	if posWeight != nil {
		logs = weighted(s, logs, oneMinus(s, Mul(s, oneMinus(s, posWeight), target)))
	}
	losses := weighted(s, minus(s, Mul(s, oneMinus(s, target), self), logs), weight)
	return s.Cast(reduceLoss(s, losses, reduction), target.DType())
}

// labelled is a batch of scores, with its classes along dimension 1, and each sample's class.
type labelled struct {
	scores *Tensor
	// classes has 0 in place of the ignored labels, which counted marks.
	classes, counted *Tensor
	// weights holds the weight of each sample's class, with 0 for an ignored one, or is nil.
	weights *Tensor
	// shape is that of the losses before they are reduced.
	shape []int
}

// checkedLabels returns a batch without its classes, and the target that has those.
func checkedLabels(s *Scope, scores, target *Tensor) (labelled, *Tensor) {
	requireFloat(scores.DType())
	requireSameDevice(scores, target)
	if d := target.DType(); d != dtype.Int64 && d != dtype.Uint8 {
		panic(errs.New(errs.Runtime, "class labels must be int64, got %s", d))
	}
	l := labelled{scores: scores}
	switch {
	case scores.Rank() == 1 && target.Numel() == 1 && target.Rank() <= 1:
		l.scores, target = Unsqueeze(s, scores, 0), Reshape(s, target, []int{1})
	case scores.Rank() < 2 || target.Rank() == 0 || target.Size(0) != scores.Size(0):
		panic(errs.New(errs.Value, "the input of shape %s and the target of shape %s differ in batch size", shapeOf(scores), shapeOf(target)).
			WithIf(target.Rank() == 0, errs.ScalarAsVector))
	case !slices.Equal(target.Shape(), without(scores.Shape(), 1)):
		panic(errs.New(errs.Runtime, "expected a target of shape %s for an input of shape %s, got %s",
			strides.Format(without(scores.Shape(), 1)), shapeOf(scores), shapeOf(target)).
			WithIf(target.Numel() == scores.Size(0), errs.ShapesDiffer))
	default:
		l.shape = target.Shape()
	}
	return l, s.Cast(target, dtype.Int64)
}

func newLabelled(s *Scope, scores, target, weight *Tensor, ignored int) labelled {
	l, target := checkedLabels(s, scores, target)
	l.counted = Ne(s, target, number(s, ignored))
	l.classes = Mul(s, target, l.counted)
	if weight != nil {
		requireClassWeights(l.scores, 1, weight)
		l.weights = View(s, IndexSelect(s, weight, 0, Reshape(s, l.classes, []int{target.Numel()})), target.Shape())
		l.weights = Where(s, l.counted, l.weights, number(s, 0))
	}
	return l
}

func requireClassWeights(scores *Tensor, dim int, weight *Tensor) {
	if requireAlike(scores, weight); weight.Rank() != 1 || weight.Size(0) != scores.Size(dim) {
		panic(errs.New(errs.Runtime, "expected a weight for each of %d classes, got shape %s", scores.Size(dim), shapeOf(weight)))
	}
}

// picked returns the weighted score of each sample's class.
func (l labelled) picked(s *Scope) *Tensor {
	return weighted(s, SqueezeDims(s, gatherClassesOp(s, l.scores, Unsqueeze(s, l.classes, 1)), []int{1}), l.weights)
}

// loss negates and reduces the log-likelihoods of the samples that count. A mean is over their weights.
func (l labelled) loss(s *Scope, likelihoods *Tensor, reduction string) *Tensor {
	d, zero := likelihoods.DType(), number(s, 0)
	losses := Where(s, l.counted, Neg(s, likelihoods), zero)
	if reduction != "mean" {
		return reduceLoss(s, View(s, s.Contiguous(losses), l.shape), reduction)
	}
	return s.Cast(Div(s, Sum(s, losses, d.Compute()), l.total(s)), d)
}

// total returns the sum of the weights of the samples that count.
func (l labelled) total(s *Scope) *Tensor {
	return Sum(s, cmp.Or(l.weights, l.counted), l.scores.DType().Compute())
}

func nllLossImpl(s *Scope, self, target, weight *Tensor, reduction string, ignored int) *Tensor {
	if s.Tracks(self) {
		target.Internal().RequireSavable()
	}
	if picksLosses(s, self, target, weight) {
		return nllLossAsOne(s, self, target, weight, reduction, ignored, false)
	}
	l := newLabelled(s, self, target, weight, ignored)
	return l.loss(s, l.picked(s), reduction)
}

// timesClassWeights multiplies scores by a weight for each class, if there are any.
func timesClassWeights(s *Scope, scores *Tensor, dim int, weight *Tensor) *Tensor {
	if weight == nil {
		return scores
	}
	requireClassWeights(scores, dim, weight)
	return Mul(s, scores, View(s, weight, lineShape(scores.Rank(), dim, -1)))
}

func crossEntropyImpl(s *Scope, self, target, weight *Tensor, reduction string, ignored int, smoothing float64) *Tensor {
	if !(smoothing >= 0 && smoothing <= 1) {
		panic(errs.New(errs.Runtime, "label_smoothing must be from 0 to 1, got %g", smoothing))
	}
	dim := min(max(self.Rank()-1, 0), 1)
	spread := number(s, smoothing/float64(self.Size(dim)))
	if slices.Equal(self.Shape(), target.Shape()) {
		if !target.DType().IsFloat() || ignored >= 0 {
			panic(errs.New(errs.Runtime, "a target of the input's shape must hold probabilities, and takes no ignore_index"))
		}
		d := resultType(s, self, target)
		if target = s.Cast(target, d.Compute()); smoothing != 0 {
			target = plus(s, Mul(s, target, number(s, 1-smoothing)), spread)
		}
		terms := Mul(s, LogSoftmax(s, self, dim, self.DType().Compute()), target)
		if weight != nil {
			requireClassWeights(self, dim, weight)
			terms = timesClassWeights(s, terms, dim, s.Cast(weight, d.Compute()))
		}
		return s.Cast(reduceLoss(s, Neg(s, SumDim(s, terms, []int{dim}, false, dtype.None)), reduction), d)
	}
	if smoothing == 0 && classifiesAsOne(s, self) && picksLosses(s, self, target, weight) {
		target.Internal().RequireSavable()
		return nllLossAsOne(s, self, target, weight, reduction, ignored, true)
	}
	logs := LogSoftmax(s, self, dim, dtype.None)
	if smoothing == 0 {
		return NllLoss(s, logs, target, weight, reduction, ignored)
	}
	l := newLabelled(s, logs, target, weight, ignored)
	everyClass := SumDim(s, timesClassWeights(s, l.scores, 1, weight), []int{1}, false, dtype.None)
	return l.loss(s, Add(s, Mul(s, everyClass, spread), l.picked(s), dtype.Float(1-smoothing)), reduction)
}
