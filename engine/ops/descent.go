package ops

import (
	"math"
	"slices"

	"gotensor/engine"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/graph"
)

func adamImpl(s *Scope, parameters, gradients, steps, means, squares, peaks []*Tensor, lr, beta1, beta2, eps, decay float64, decoupled bool) []*Tensor {
	n := len(parameters)
	if len(gradients) != n || len(steps) != n || len(means) != n || len(squares) != n || len(peaks) != n && len(peaks) > 0 {
		panic(errs.New(errs.Value, "expected a gradient and a state for each of %d parameters", n))
	}
	rule := device.AdamRule{Beta1: beta1, Beta2: beta2, Eps: eps, Decay: decay, Shrink: 1}
	if decoupled {
		rule.Decay, rule.Shrink = 0, 1-lr*decay
	}
	ruleCount, unit := math.NaN(), number(s, 1)
	for i, parameter := range parameters {
		call := s.Enter("")
		if count := s.Item(AddInPlace(s, steps[i], unit, one)).Float(); count != ruleCount {
			// Both means start at zero, so after n steps they fall short by the factor 1 - beta ** n.
			rule.Rate, rule.Correction, ruleCount = lr/(1-math.Pow(beta1, count)), math.Sqrt(1-math.Pow(beta2, count)), count
		}
		switch {
		case len(peaks) > 0:
			adamByOperators(s, rule, parameter, means[i], squares[i], gradients[i], peaks[i])
		case s.NoGrad && inStep(parameter, means[i], squares[i], gradients[i]):
			fusedAdam(s, rule, parameter, means[i], squares[i], gradients[i])
		default:
			adamByOperators(s, rule, parameter, means[i], squares[i], gradients[i], nil)
		}
		call.Leave()
	}
	return nil
}

// inStep reports whether a kernel can go through the tensors' memory side by side.
func inStep(tensors ...*Tensor) bool {
	first := tensors[0]
	for i, t := range tensors {
		sameOrder := t.IsContiguous() && first.IsContiguous() || t.IsDense() && slices.Equal(t.Strides(), first.Strides())
		if t.IsSparse() || !sameOrder || !slices.Equal(t.Shape(), first.Shape()) || slices.ContainsFunc(tensors[:i], t.Overlaps) {
			return false
		}
	}
	return fuses(tensors...)
}

func fusedAdam(s *Scope, rule device.AdamRule, parameter, mean, square, grad *Tensor) {
	written := [...]*Tensor{parameter, mean, square}
	for _, t := range written {
		s.BeginWrite(t, nil)
	}
	s.Internal().Launch("adam", len(written), func(l *graph.Launch) {
		l.Backend.(device.Layers).Adam(l.Context, l.Operands[0], l.Operands[1], l.Operands[2], l.Operands[3], rule)
	}, operandOf(parameter), operandOf(mean), operandOf(square), operandOf(grad))
	for _, t := range written {
		s.EndWrite(t, nil)
	}
}

func adamByOperators(s *Scope, rule device.AdamRule, parameter, mean, square, grad, peak *Tensor) {
	if rule.Shrink != 1 {
		MulInPlace(s, parameter, number(s, rule.Shrink))
	}
	if rule.Decay != 0 {
		grad = Add(s, grad, parameter, dtype.Float(rule.Decay))
	}
	LerpInPlace(s, mean, grad, number(s, 1-rule.Beta1))
	AddcmulInPlace(s, MulInPlace(s, square, number(s, rule.Beta2)), grad, grad, dtype.Float(1-rule.Beta2))
	if peak != nil {
		square = ClampMinInPlace(s, peak, square)
	}
	spread := AddInPlace(s, Div(s, Sqrt(s, square), number(s, rule.Correction)), number(s, rule.Eps), one)
	AddcdivInPlace(s, parameter, mean, spread, dtype.Float(-rule.Rate))
}

func normsImpl(s *Scope, tensors []*Tensor, order float64) *Tensor {
	if len(tensors) == 0 {
		panic(errs.New(errs.Runtime, "expected at least one tensor"))
	}
	first := tensors[0]
	_, able := first.Internal().Storage().Backend.(device.ListReducer)
	isOdd := func(t *Tensor) bool { return t.IsSparse() || !t.IsDense() }
	// The kernel's sums are doubles, which keeps only the narrower types from overflowing.
	if !able || order != 1 && order != 2 && !math.IsInf(order, 1) || slices.ContainsFunc(tensors, isOdd) ||
		!fuses(tensors...) || first.DType() == dtype.Float64 || s.Tracks(tensors...) {
		return nil
	}
	result := s.Empty([]int{len(tensors)}, first.Options())
	operands := []engine.InternalOperand{operandOf(result)}
	for _, t := range tensors {
		operands = append(operands, operandOf(t))
	}
	s.Internal().Launch("norms", 1, func(l *graph.Launch) {
		l.Backend.(device.ListReducer).Norms(l.Context, l.Operands[0], l.Operands[1:], order)
	}, operands...)
	return result
}
