package ops

import (
	"math"
	"slices"

	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
)

// A dataWatch gives an operator's results one more node, which notices if one of the first few inputs is
// given other data before the backward pass. If none is, it passes the gradients on to the operator's steps.
// schema/new_data.ops lists the operators.
type dataWatch struct {
	inputs  []*Tensor
	watched int
}

// A rerun returns what a backward step differentiates in place of an operator. It gets the inputs as they
// are now, the data that they had, and the result of the forward pass.
type rerun func(s *Scope, now, old []*Tensor, result *Tensor) *Tensor

// watchData returns nil if no watch is needed, or possible.
func watchData(s *Scope, watched int, inputs ...*Tensor) *dataWatch {
	isInference := func(t *Tensor) bool { return t != nil && t.IsInference() }
	if !slices.ContainsFunc(inputs[:watched], s.Internal().CanFollow) || slices.ContainsFunc(inputs, isInference) || s.Internal().WholeNodes() {
		return nil
	}
	return &dataWatch{slices.Clone(inputs), watched}
}

// attach makes the node, with an edge to each of the tensors and then to each result, and replaces the
// results. Slots 2i and 2i+1 hold input i and its data.
func (w *dataWatch) attach(s *Scope, edges []*Tensor, results ...**Tensor) *engine.Node {
	steps := make([]*Tensor, len(results))
	for i, result := range results {
		steps[i] = *result
	}
	if steps[0].GradFn() == nil {
		return nil
	}
	node := s.NewNode(steps[0].GradFn().Name(), slices.Concat(edges, steps)...)
	for i, result := range results {
		if !steps[i].RequiresGrad() {
			node.Attach(nil)
			continue
		}
		*result = s.Detach(steps[i])
		node.Attach(*result)
	}
	for i, t := range slices.Backward(w.inputs) {
		if i < w.watched {
			node.Internal().Follow(2*i, t)
		} else {
			node.Internal().SaveData(2*i+1, t)
		}
	}
	return node
}

// hasNewValues reports whether any of the first few inputs of a node from attach has been given other values.
func hasNewValues(s *Scope, node *engine.Node, b *engine.Backward, count int) bool {
	for i := range count {
		if !node.Internal().HasNewData(2 * i) {
			continue
		}
		if now, old := b.Saved(2*i), b.Saved(2*i+1); !presumed(s, LogicalOr(s, Eq(s, now, old), LogicalAnd(s, Isnan(s, now), Isnan(s, old)))) {
			return true
		}
	}
	return false
}

// refuse makes new values an error in the backward pass.
func (w *dataWatch) refuse(s *Scope, results ...**Tensor) {
	node, watched, count := w.attach(s, nil, results...), w.watched, len(results)
	if node == nil {
		return
	}
	node.Backward = func(s *Scope, b *engine.Backward) {
		if hasNewValues(s, node, b, watched) {
			panic(newValuesRefused("its gradient"))
		}
		for i := range count {
			if b.Given(i) {
				b.Set(i, b.Grad(i))
			}
		}
	}
}

func newValuesRefused(what string) error {
	return errs.New(errs.Runtime, "an argument's .data was given other values after the forward pass, and %s can't use those: "+
		"assign it after the backward pass, or pass a clone()", what)
}

// follow makes the gradients, after new values, those of a rerun. If that mixes in old values, it stands
// for the operator only in the first derivative.
func (w *dataWatch) follow(s *Scope, result *Tensor, mixes bool, again rerun) *Tensor {
	node, watched, count := w.attach(s, w.inputs, &result), w.watched, len(w.inputs)
	if node == nil {
		return result
	}
	if mixes {
		node.Save(2*count, s.Data(result))
	}
	node.Backward = func(s *Scope, b *engine.Backward) {
		if !hasNewValues(s, node, b, watched) {
			b.Set(count, b.Grad(0))
			return
		}
		var before *Tensor
		if mixes && !s.NoGrad {
			panic(newValuesRefused("its gradient under create_graph"))
		} else if mixes {
			before = b.Saved(2 * count)
		}
		now, old := make([]*Tensor, count), make([]*Tensor, count)
		for i := range count {
			old[i] = b.Saved(2*i + 1)
			if now[i] = old[i]; i < watched {
				now[i] = b.Saved(2 * i)
			}
		}
		differentiateAgain(s, b, now, func(now []*Tensor) []*Tensor { return []*Tensor{again(s, now, old, before)} })
	}
	return result
}

func copyOf[T any](value *T) *T {
	if value == nil {
		return nil
	}
	return new(*value)
}

// expandedIfNeeded returns t itself if it has the shape, so that a node which saves it sees any new data.
func expandedIfNeeded(s *Scope, t *Tensor, shape []int) *Tensor {
	if slices.Equal(t.Shape(), shape) {
		return t
	}
	return s.Expand(t, shape)
}

// extendsInput reports whether a transposed convolution may pad its input, and so save a copy.
func extendsInput(extra, stride []int) bool {
	return len(extra) > 0 && len(stride) > 0 && slices.Max(extra) >= slices.Min(stride)
}

// savesItself reports whether a norm's one step saves its input and its result, as PyTorch's does.
func savesItself(self *Tensor, p *float64, dims []int) bool {
	order := valueOr(p, 2)
	return order == 0 || order == 1 || order == 2 && reducedCount(self.Shape(), dims) != 1
}

// The functions below are reruns whose gradients divide by the old result, as PyTorch's formulas do.

func withOldProduct(s *Scope, self, product, old *Tensor) *Tensor {
	if !presumed(s, Ne(s, self, number(s, 0))) {
		return product
	}
	return Mul(s, product, Div(s, old, s.Detach(product)))
}

func withOldLength(s *Scope, length, old *Tensor, p float64) *Tensor {
	now, zero := s.Detach(length), number(s, 0)
	switch {
	case p == 0 || p == 1:
		return length
	case math.IsInf(p, 0):
		return Mul(s, length, Eq(s, now, old))
	}
	factor := Pow(s, Div(s, now, old), number(s, p-1))
	return Mul(s, length, Where(s, LogicalOr(s, Eq(s, now, zero), Eq(s, old, zero)), zero, factor))
}

func withOldNorm(s *Scope, self, old *Tensor, order *float64, dims []int, keepdim bool) *Tensor {
	p := valueOr(order, 2)
	if !math.IsInf(p, 0) {
		return withOldLength(s, Norm(s, self, &p, dims, keepdim, dtype.None), old, p)
	}
	sizes := Abs(s, self)
	shares := shareOrSpoil(s, s.Expand(Full(s, nil, one, old.Options()), old.Shape()), s.Detach(sizes), old, dims)
	return SumDim(s, Mul(s, sizes, shares), dims, keepdim, dtype.None)
}

func withOldDistance(s *Scope, difference, old *Tensor, p float64) *Tensor {
	return withOldNorm(s, difference, old, &p, nil, false)
}

func overOldTotal(s *Scope, scores, target, weight, oldTarget, oldWeight *Tensor, reduction string, ignored int) *Tensor {
	if reduction != "mean" {
		return NllLoss(s, scores, target, weight, reduction, ignored)
	}
	return Div(s, NllLoss(s, scores, target, weight, "sum", ignored), newLabelled(s, scores, oldTarget, oldWeight, ignored).total(s))
}
