package ops

import (
	"gotensor/engine"
	"gotensor/engine/device"
	"gotensor/engine/graph"
)

// classifiesAsOne reports whether the back end has a kernel for the gradient of these scores' cross-entropy.
func classifiesAsOne(s *Scope, scores *Tensor) bool {
	_, able := scores.Internal().Storage().Backend.(device.Classifier)
	return able && scores.Rank() == 2 && fuses(scores) && s.Tracks(scores) && !s.Internal().WholeNodes()
}

// launchWithLabels launches a kernel of a [device.LossPicker]. Any operand but the first may be nil, and gets the address 0.
func launchWithLabels(
	s *Scope, name string, written int, labels, weight *Tensor, count, ignored int,
	run func(device.LossPicker, *device.Context, []device.Operand, *device.Labels), tensors ...*Tensor,
) {
	var operands []engine.InternalOperand
	var slots []int
	for slot, t := range append(tensors, View(s, labels, []int{labels.Size(0), -1}), weight) {
		if t != nil {
			operands, slots = append(operands, operandOf(t)), append(slots, slot)
		}
	}
	own := len(tensors)
	s.Internal().Launch(name, written, func(l *graph.Launch) {
		all := make([]device.Operand, own+2)
		for i, slot := range slots {
			all[slot] = l.Operands[i]
		}
		run(l.Backend.(device.LossPicker), l.Context, all, &device.Labels{Classes: all[own], Weights: all[own+1], Count: count, Ignored: ignored})
	}, operands...)
}

// pickByKernel is pickOnHost for a [device.LossPicker].
func pickByKernel(s *Scope, l labelled, labels, weight *Tensor, reduction string, ignored int) (result, total *Tensor) {
	options, written, mean := l.scores.Options(), 1, reduction == "mean"
	if mean || reduction == "sum" {
		result, written = s.Empty(nil, options), 2
		total = s.Empty(nil, engine.Options{DType: options.DType.Compute(), Device: options.Device})
	} else {
		result = reduceLoss(s, s.Empty(l.shape, options), reduction)
	}
	scores := Reshape(s, l.scores, []int{l.scores.Size(0), l.scores.Size(1), -1})
	launchWithLabels(s, "nll_loss", written, labels, weight, scores.Size(1), ignored,
		func(k device.LossPicker, c *device.Context, o []device.Operand, labels *device.Labels) {
			k.PickLosses(c, o[0], o[1], o[2], labels, mean)
		}, result, total, scores)
	if !mean {
		return result, nil
	}
	return result, total
}

// slopes returns the gradient of the score of each sample's class, and that class.
func (g lossGradient) slopes(s *Scope) (slopes, classes *Tensor) {
	shape := g.labels.Shape()
	slopes, classes = s.Empty(shape, g.grad.Options()), s.Empty(shape, g.labels.Options())
	launchWithLabels(s, "nll_loss_backward", 2, s.Contiguous(g.labels), g.weight, g.batch[1], g.ignored,
		func(k device.LossPicker, c *device.Context, o []device.Operand, labels *device.Labels) {
			k.LossSlopes(c, o[0], o[1], o[2], o[3], labels)
		}, slopes, classes, Reshape(s, s.Expand(g.grad, shape), []int{-1}), g.total)
	return slopes, classes
}

// ofLogits is ofScores followed by the gradient of the log_softmax that gave logs, the node's second result.
func (g lossGradient) ofLogits(s *Scope, b *engine.Backward, logs *Tensor) *Tensor {
	if !s.NoGrad || b.Given(1) || wrapped(g.grad) {
		return softmaxGradient(s, plus(s, g.ofScores(s), b.Grad(1)), logs, 1, true)
	}
	slopes, classes := g.slopes(s)
	out := s.Empty(logs.Shape(), logs.Options())
	s.Internal().Launch("likelihood_gradient", 1, func(l *graph.Launch) {
		l.Backend.(device.Classifier).LikelihoodGradient(l.Context, l.Operands[0], l.Operands[1], l.Operands[2], l.Operands[3])
	}, operandOf(out), operandOf(Unsqueeze(s, slopes, 1)), operandOf(logs), operandOf(Unsqueeze(s, classes, 1)))
	return out
}
