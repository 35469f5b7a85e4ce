package ops

import (
	"gotensor/engine"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
)

// picksLosses reports whether nllLossAsOne takes these tensors. The weight may be nil.
func picksLosses(s *Scope, scores, target, weight *Tensor) bool {
	d := scores.DType()
	onHost := (d == dtype.Float32 || d == dtype.Float64) && scores.Device().OnHost() && scores.IsContiguous() && scores.Numel() > 0
	return (onHost || offers[device.LossPicker](scores) && !d.IsFloat8()) &&
		!wrapped(scores, target, weight) && !s.Tracks(weight) && !s.Internal().WholeNodes()
}

// savesLabels reports whether PyTorch's loss saves the target itself, and so sees its new data. Other ranks save a view.
func savesLabels(scores *Tensor) bool { return scores.Rank() <= 2 || scores.Rank() == 4 }

// nllLossAsOne is one node, with few kernels each way. If logits is set, the scores are a matrix that has
// yet to go through log_softmax. The logarithms are then a result of the node too, so that every order works.
func nllLossAsOne(s *Scope, scores, target, weight *Tensor, reduction string, ignored int, logits bool) *Tensor {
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
	var logs *Tensor
	if logits {
		logs = runSoftmax(s, scores, 1, true)
		l.scores = logs
	}
	pick := pickByKernel
	if scores.Device().OnHost() {
		pick = pickOnHost
	}
	result, total := pick(s, l, s.Contiguous(labels), weight, reduction, ignored)
	batch, given := l.scores.Shape(), scores.Shape()
	if call.Leave(result, total, logs); node == nil {
		return result
	}
	if logits {
		node.Attach(result, logs)
		node.Save(3, logs)
	} else {
		node.Attach(result)
	}
	for slot, t := range [...]*Tensor{target, weight} {
		if savesLabels(scores) {
			node.Save(slot, t)
		} else {
			node.Internal().SaveData(slot, t)
		}
	}
	node.Internal().SaveData(2, total)
	node.Backward = func(s *Scope, b *engine.Backward) {
		g := lossGradient{grad: b.Grad(0), weight: b.Saved(1), total: b.Saved(2), batch: batch, ignored: ignored}
		g.labels = Reshape(s, s.Cast(b.Saved(0), dtype.Int64), without(batch, 1))
		if logits {
			b.Set(0, g.ofLogits(s, b, b.Saved(3)))
		} else {
			b.Set(0, View(s, g.ofScores(s), given))
		}
	}
	return result
}

// pickOnHost returns the reduced losses, and for a mean the sum of the weights.
func pickOnHost(s *Scope, l labelled, labels, weight *Tensor, reduction string, ignored int) (result, total *Tensor) {
	losses, weights := s.Empty(l.shape, l.scores.Options()), s.Empty(l.shape, l.scores.Options())
	withLabels(s, "nll_loss", 2, ignored, pickLosses[float32], pickLosses[float64], weight, losses, weights, l.scores, labels)
	if reduction != "mean" {
		return reduceLoss(s, losses, reduction), nil
	}
	total = Sum(s, weights, dtype.None)
	return DivInPlace(s, Sum(s, losses, dtype.None), total), total
}

// lossGradient has the gradient of all the losses or of each, and what else that of a batch of scores needs.
type lossGradient struct {
	// The weight and the total may be nil.
	grad, labels, weight, total *Tensor
	batch                       []int
	ignored                     int
}

func (g lossGradient) ofScores(s *Scope) *Tensor {
	grad, result := g.grad, s.Zeros(g.batch, g.grad.Options())
	if !mayRecord(s, grad) && offers[device.LossPicker](grad) {
		slopes, classes := g.slopes(s)
		return ScatterInPlace(s, result, 1, Unsqueeze(s, classes, 1), Unsqueeze(s, slopes, 1))
	}
	if g.total != nil {
		grad = Div(s, widened(s, grad), g.total)
	}
	if mayRecord(s, grad) {
		l := newLabelled(s, result, g.labels, g.weight, g.ignored)
		slopes := weighted(s, s.Cast(Where(s, l.counted, Neg(s, grad), number(s, 0)), result.DType()), l.weights)
		return ScatterAdd(s, result, 1, Unsqueeze(s, l.classes, 1), Unsqueeze(s, slopes, 1))
	}
	withLabels(s, "nll_loss_backward", 1, g.ignored, placeSlopes[float32], placeSlopes[float64], g.weight, result, s.Contiguous(grad), s.Contiguous(g.labels))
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
