package ops

import (
	"gotensor/engine/cpu/pool"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
)

// nllLossOnHost takes one kernel where a gradient needs several. The scores are contiguous.
func nllLossOnHost(s *Scope, scores, target, weight *Tensor, reduction string, ignored int) *Tensor {
	l, target := checkedLabels(s, scores, target)
	losses, weights := s.Empty(l.shape, scores.Options()), s.Empty(l.shape, scores.Options())
	tensors := []*Tensor{losses, weights, l.scores, s.Contiguous(target)}
	if weight != nil {
		requireClassWeights(l.scores, 1, weight)
		tensors = append(tensors, s.Contiguous(weight))
	}
	s.Internal().WithValues("nll_loss", 2, func(s *Scope, t []*Tensor) {
		if t[0].DType() == dtype.Float32 {
			pickLosses[float32](s, t, ignored)
		} else {
			pickLosses[float64](s, t, ignored)
		}
	}, tensors...)
	if reduction != "mean" {
		return reduceLoss(s, losses, reduction)
	}
	return Div(s, Sum(s, losses, dtype.None), Sum(s, weights, dtype.None))
}

func pickLosses[T float32 | float64](s *Scope, t []*Tensor, ignored int) {
	losses, weights, scores, labels := elementsOf[T](t[0]), elementsOf[T](t[1]), elementsOf[T](t[2]), elementsOf[int](t[3])
	var classWeights []T
	if len(t) > 4 {
		classWeights = elementsOf[T](t[4])
	}
	classes, inner := t[2].Size(1), len(labels)/t[2].Size(0)
	pool.For(s.Internal().Context(), rangeJob(func(from, to int) {
		at, left := from/inner*classes*inner+from%inner, inner-from%inner
		for i := from; i < to; i++ {
			switch label := labels[i]; {
			case label == ignored:
				losses[i], weights[i] = 0, 0
			case uint(label) >= uint(classes):
				panic(errs.New(errs.Index, "index %d is out of range for dimension 1 of size %d", label, classes))
			case classWeights == nil:
				losses[i], weights[i] = -scores[at+label*inner], 1
			default:
				losses[i], weights[i] = -(scores[at+label*inner] * classWeights[label]), classWeights[label]
			}
			if at, left = at+1, left-1; left == 0 {
				at, left = at+(classes-1)*inner, inner
			}
		}
	}), len(labels), 2*pool.ScalarCost)
}
