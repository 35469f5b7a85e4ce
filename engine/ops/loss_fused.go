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

// fusedLikelihoods returns the logarithm of the probability of each row's class, from one node. The
// logarithms of all classes are a result of that node too, so every order works.
func fusedLikelihoods(s *Scope, scores, classes *Tensor) *Tensor {
	node, call := s.NewNode("LogSoftmaxBackward0", scores), s.Enter("")
	s.SetGradEnabled(false)
	logs, column := runSoftmax(s, scores, 1, true), s.Contiguous(Unsqueeze(s, classes, 1))
	picked := gatherClassesOp(s, logs, column)
	node.Attach(picked, logs)
	node.Save(0, logs)
	node.Save(1, column)
	node.Backward = func(s *Scope, b *engine.Backward) {
		logs, column, grad := b.Saved(0), b.Saved(1), b.Grad(0)
		if !s.NoGrad || b.Given(1) || wrapped(grad) {
			b.Set(0, softmaxGradient(s, plus(s, scatterIntoZeros(s, grad, logs.Shape(), 1, column), b.Grad(1)), logs, 1, true))
			return
		}
		out := s.Empty(logs.Shape(), logs.Options())
		s.Internal().Launch("likelihood_gradient", 1, func(l *graph.Launch) {
			l.Backend.(device.Classifier).LikelihoodGradient(l.Context, l.Operands[0], l.Operands[1], l.Operands[2], l.Operands[3])
		}, operandOf(out), operandOf(s.Contiguous(grad)), operandOf(logs), operandOf(column))
		b.Set(0, out)
	}
	call.Leave(picked)
	return SqueezeDims(s, picked, []int{1})
}
