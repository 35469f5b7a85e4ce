package ops

import (
	"math"
	"slices"

	"gotensor/engine"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/graph"
	"gotensor/engine/strides"
)

// attender is attention as one node. It saves no weights, and finds them again in the backward pass.
type attender struct {
	scale, dropout float64
	causal         bool
}

// fitsKernel reports whether the device's kernels take heads of these sizes.
func fitsKernel(query, key, value *Tensor) bool {
	return layersOf(query).Attends(query.DType(), query.Size(0)*query.Size(1), query.Size(2), key.Size(2), max(query.Size(3), value.Size(3)))
}

// attendsAsOne reports whether [attender.apply] takes these tensors, which are otherwise valid.
func attendsAsOne(query, key, value, mask *Tensor) bool {
	if query.Rank() != 4 || key.Rank() != 4 || value.Rank() != 4 || !fuses(query, key, value) ||
		query.Size(2) <= queryBlock && !fitsKernel(query, key, value) {
		return false
	}
	heads := query.Shape()[:2]
	return slices.Equal(key.Shape()[:2], heads) && slices.Equal(value.Shape()[:2], heads) && key.Size(3) == query.Size(3) &&
		key.Size(2) == value.Size(2) && (mask == nil || strides.ExpandsTo(mask.Shape(), withSize(query.Shape(), 3, key.Size(2))))
}

// withRows returns t, or a copy of it, with adjacent elements along its last dimension.
func withRows(s *Scope, t *Tensor) *Tensor {
	if t.Strides()[t.Rank()-1] == 1 {
		return t
	}
	return s.Contiguous(t)
}

// emptyHeads returns a tensor (batch, heads, length, features), which may store each position's heads together.
func emptyHeads(s *Scope, shape []int, options engine.Options, inside bool) *Tensor {
	if !inside {
		return s.Empty(shape, options)
	}
	row := shape[1] * shape[3]
	return s.EmptyStrided(shape, []int{shape[2] * row, shape[3], row, 1}, options)
}

func (a attender) placed(statistics device.Operand, o []device.Operand) device.Attention {
	placed := device.Attention{
		Query: o[0], Key: o[1], Value: o[2], Bias: o[3], Result: o[5], Statistics: statistics,
		Factor: a.scale, KeptFactor: dropoutFactor(a.dropout, o[0].DType.Compute()), Causal: a.causal,
	}
	if drawn := o[4]; drawn.DType == dtype.Bool {
		placed.Kept = drawn
	} else {
		placed.Dropout = device.Dropout{Seed: drawn, Keep: 1 - a.dropout}
	}
	return placed
}

// drawMask returns dropout's mask, or the seed that stands for it on a [device.Dropper]. A seed is an
// ordinary random tensor, so a trace draws it anew, and a recomputation draws it again.
func (a attender) drawMask(s *Scope, query *Tensor, scores []int) *Tensor {
	if _, seeded := query.Internal().Storage().Backend.(device.Dropper); seeded {
		return draw(s, s.Empty([]int{1}, indexOptions(query)), device.Draw{Distribution: device.Integers}, nil)
	}
	kept := s.Empty(scores, engine.Options{DType: dtype.Bool, Device: query.Device()})
	bernoulliFillImpl(s, kept, 1-a.dropout, nil)
	return kept
}

// dropping returns the function that applies dropout to weights of the given shape: those of the queries
// from first on, with the leading keys. Drawn is nil, or comes from drawMask.
func (a attender) dropping(s *Scope, drawn *Tensor, shape []int, first, queries int) func(weights *Tensor) *Tensor {
	if drawn == nil {
		return func(weights *Tensor) *Tensor { return weights }
	}
	var kept *Tensor
	if drawn.DType() == dtype.Bool {
		kept = Narrow(s, Narrow(s, drawn, 2, first, shape[2]), 3, 0, shape[3])
	} else {
		kept = s.Empty(shape, engine.Options{DType: dtype.Bool, Device: drawn.Device()})
		s.Internal().Launch("dropout_mask", 1, func(l *graph.Launch) {
			l.Backend.(device.Dropper).DropoutMask(l.Context, l.Operands[0], device.Dropout{Seed: l.Operands[1], Keep: 1 - a.dropout}, first, queries)
		}, operandOf(kept), operandOf(drawn))
	}
	return func(weights *Tensor) *Tensor {
		return keepScaledOp(s, weights, kept, dropoutFactor(a.dropout, weights.DType()))
	}
}

// apply takes a mask that needs no gradient.
func (a attender) apply(s *Scope, query, key, value, mask *Tensor, headsInside bool) *Tensor {
	var node *engine.Node
	if s.Tracks(query, key, value) {
		node = s.NewNode("ScaledDotProductAttentionBackward0", query, key, value)
	}
	call := s.Enter("")
	s.SetGradEnabled(false)
	scores, options := withSize(query.Shape(), 3, key.Size(2)), computeOptions(query)
	var bias, drawn, statistics *Tensor
	if mask != nil {
		if bias = atLeastVector(s, s.Detach(mask)); mask.DType() == dtype.Bool {
			bias = Where(s, bias, s.Zeros(nil, options), number(s, math.Inf(-1)))
		}
		bias = s.Expand(s.Cast(bias, options.DType), withSize(bias.Shape(), bias.Rank()-1, scores[3]))
		bias = s.Expand(withRows(s, bias), scores)
	}
	if a.dropout > 0 {
		drawn = a.drawMask(s, query, scores)
	}
	result, saved := emptyHeads(s, withSize(scores, 3, value.Size(3)), query.Options(), headsInside), []*Tensor{query, key, value, bias, drawn, nil, nil}
	if fitsKernel(query, key, value) {
		if node != nil && query.Device().IsCUDA() && !query.Device().OnHost() {
			statistics = s.Empty(withSize(scores, 3, 2), options)
			saved[5], saved[6] = result, statistics
		}
		launchLayer(s, "attend", 2, func(k device.Layers, c *device.Context, o layerOperands) {
			k.Attend(c, o[0], a.placed(o[1], o[2:]))
		}, result, statistics, withRows(s, query), withRows(s, key), withRows(s, value), bias, drawn)
	} else {
		a.byBlocks(s, result, query, key, value, bias, drawn)
	}
	if node != nil {
		node.Attach(result)
		for slot, t := range saved {
			node.Save(slot, t)
		}
		node.Backward = func(s *Scope, b *engine.Backward) { a.backward(s, b, scores) }
	}
	call.Leave(result)
	return result
}

func (a attender) backward(s *Scope, b *engine.Backward, scores []int) {
	saved, grad := savedTensors(b, 7), b.Grad(0)
	query, key, value, bias, drawn := saved[0], saved[1], saved[2], saved[3], saved[4]
	if !s.NoGrad || !attendsAsOne(query, key, value, nil) || !fuses(grad, query) ||
		!slices.Equal(withSize(query.Shape(), 3, key.Size(2)), scores) || value.Size(3) != grad.Size(3) {
		differentiateAgain(s, b, saved[:3], func(t []*Tensor) []*Tensor {
			return []*Tensor{s.Cast(a.byOperators(s, t[0], t[1], t[2], bias, a.dropping(s, drawn, scores, 0, scores[2])), grad.DType())}
		})
		return
	}
	if !fitsKernel(query, key, value) {
		for i, gradient := range a.gradientsByBlocks(s, grad, query, key, value, bias, drawn) {
			b.Set(i, gradient)
		}
		return
	}
	var grads [3]*Tensor
	for i, t := range saved[:3] {
		// In its input's own layout, a gradient goes back through views without a copy.
		if t.Strides()[3] == 1 && !strides.Repeats(t.Shape(), t.Strides()) {
			grads[i] = s.EmptyLike(t, engine.Options{}, engine.PreserveFormat)
		}
		if grads[i] == nil || grads[i].Strides()[3] != 1 {
			grads[i] = s.Empty(t.Shape(), t.Options())
		}
	}
	launchLayer(s, "attend_gradient", 3, func(k device.Layers, c *device.Context, o layerOperands) {
		k.AttendGradient(c, o[0], o[1], o[2], o[3], a.placed(o[4], o[5:]))
	}, grads[0], grads[1], grads[2], withRows(s, grad), saved[6], withRows(s, query), withRows(s, key), withRows(s, value), bias, drawn, saved[5])
	for i, gradient := range grads {
		b.Set(i, gradient)
	}
}
