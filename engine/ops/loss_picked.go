package ops

import (
	"gotensor/engine"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
)

// picksOnHost reports whether nllLossOnHost takes these tensors. The weight may be nil.
func picksOnHost(s *Scope, scores, target, weight *Tensor) bool {
	d := scores.DType()
	return (d == dtype.Float32 || d == dtype.Float64) && scores.Device().OnHost() && scores.IsContiguous() && scores.Numel() > 0 &&
		!wrapped(scores, target, weight) && !s.Tracks(weight) && !s.Internal().WholeNodes()
}

// savesLabels reports whether PyTorch's loss saves the target itself, and so sees its new data. Other ranks save a view.
func savesLabels(scores *Tensor) bool { return scores.Rank() <= 2 || scores.Rank() == 4 }

// nllLossOnHost is one node, with one kernel each way.
func nllLossOnHost(s *Scope, scores, target, weight *Tensor, reduction string, ignored int) *Tensor {
	var node *engine.Node
	if s.Tracks(scores) {
		node = s.NewNode("NllLossBackward0", scores)
	}
	call := s.Enter("")
	s.SetGradEnabled(false)
	l, labels := checkedLabels(s, scores, target)
	if weight != nil {
		requireClassWeights(l.scores, 1, weight)
	}
	losses, weights := s.Empty(l.shape, scores.Options()), s.Empty(l.shape, scores.Options())
	withLabels(s, "nll_loss", 2, ignored, pickLosses[float32], pickLosses[float64], weight, losses, weights, l.scores, s.Contiguous(labels))
	var result, total *Tensor
	if reduction == "mean" {
		total = Sum(s, weights, dtype.None)
		result = DivInPlace(s, Sum(s, losses, dtype.None), total)
	} else {
		result = reduceLoss(s, losses, reduction)
	}
	batch, given := l.scores.Shape(), scores.Shape()
	if call.Leave(result, total); node == nil {
		return result
	}
	node.Attach(result)
	for slot, t := range [...]*Tensor{target, weight} {
		if savesLabels(scores) {
			node.Save(slot, t)
		} else {
			node.Internal().SaveData(slot, t)
		}
	}
	node.Internal().SaveData(2, total)
	node.Backward = func(s *Scope, b *engine.Backward) {
		share := b.Grad(0)
		if total := b.Saved(2); total != nil {
			share = Div(s, share, total)
		}
		b.Set(0, View(s, spreadOverClasses(s, share, b.Saved(0), b.Saved(1), batch, ignored), given))
	}
	return result
}

// spreadOverClasses returns the gradient of a batch of scores, from that of all its losses or of each.
func spreadOverClasses(s *Scope, grad, target, weight *Tensor, batch []int, ignored int) *Tensor {
	result := s.Zeros(batch, grad.Options())
	labels := Reshape(s, s.Cast(target, dtype.Int64), without(batch, 1))
	if mayRecord(s, grad) {
		l := newLabelled(s, result, labels, weight, ignored)
		slopes := weighted(s, Where(s, l.counted, Neg(s, grad), number(s, 0)), l.weights)
		return ScatterAdd(s, result, 1, Unsqueeze(s, l.classes, 1), Unsqueeze(s, slopes, 1))
	}
	withLabels(s, "nll_loss_backward", 1, ignored, placeSlopes[float32], placeSlopes[float64], weight, result, s.Contiguous(grad), s.Contiguous(labels))
	return result
}

// A labelKernel gets its tensors, and then the classes' weights if there are any.
type labelKernel func(s *Scope, t []*Tensor, ignored int)

func withLabels(s *Scope, name string, written, ignored int, single, double labelKernel, weight *Tensor, tensors ...*Tensor) {
	if weight != nil {
		tensors = append(tensors, s.Contiguous(weight))
	}
	kernel := single
	if tensors[0].DType() == dtype.Float64 {
		kernel = double
	}
	s.Internal().WithValues(name, written, func(s *Scope, t []*Tensor) { kernel(s, t, ignored) }, tensors...)
}

func badLabel(label, classes int) error {
	return errs.New(errs.Index, "index %d is out of range for dimension 1 of size %d", label, classes)
}

func placeSlopes[T float32 | float64](s *Scope, t []*Tensor, ignored int) {
	out, grads, labels := elementsOf[T](t[0]), elementsOf[T](t[1]), elementsOf[int](t[2])
	var classWeights []T
	if len(t) > 3 {
		classWeights = elementsOf[T](t[3])
	}
	classes, inner, gradStep := t[0].Size(1), len(labels)/t[0].Size(0), min(len(grads)-1, 1)
	pool.For(s.Internal().Context(), pool.Func(func(from, to int) {
		for i := from; i < to; i++ {
			label, slope := labels[i], -grads[i*gradStep]
			switch {
			case label == ignored:
				continue
			case uint(label) >= uint(classes):
				panic(badLabel(label, classes))
			case classWeights != nil:
				slope *= classWeights[label]
			}
			out[(i/inner*classes+label)*inner+i%inner] = slope
		}
	}), len(labels), 4*pool.ScalarCost)
}

func pickLosses[T float32 | float64](s *Scope, t []*Tensor, ignored int) {
	losses, weights, scores, labels := elementsOf[T](t[0]), elementsOf[T](t[1]), elementsOf[T](t[2]), elementsOf[int](t[3])
	var classWeights []T
	if len(t) > 4 {
		classWeights = elementsOf[T](t[4])
	}
	classes, inner := t[2].Size(1), len(labels)/t[2].Size(0)
	pool.For(s.Internal().Context(), pool.Func(func(from, to int) {
		at, left := from/inner*classes*inner+from%inner, inner-from%inner
		for i := from; i < to; i++ {
			switch label := labels[i]; {
			case label == ignored:
				losses[i], weights[i] = 0, 0
			case uint(label) >= uint(classes):
				panic(badLabel(label, classes))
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
