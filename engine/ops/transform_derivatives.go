package ops

import (
	"slices"

	"gotensor/engine"
	"gotensor/engine/errs"
)

// differentiated handles a call at a level of grad or of forward mode.
func (c boxedCall) differentiated(s *Scope, l *level) []*Tensor {
	in, isOpaque := s.Internal(), c.op.kind == kindComposite || c.op.kind == kindOpaque
	differentiable := c.op.differentiable
	if isOpaque {
		differentiable = ^uint32(0)
	}
	var node *engine.Node
	if l.Records() && s.Tracks(c.tensorsAt(differentiable)...) {
		if l.Kind == engine.InternalGrad && in.Packs() {
			panic(errs.New(errs.Runtime, "saved-tensor hooks, and so checkpoint, can't be used under torch.func's grad, vjp or jacrev"))
		}
		if isOpaque {
			node = c.recordOpaque(s)
		} else {
			node = c.op.record(s, c.args)
		}
	}
	above := in.Descend(l)
	if isOpaque {
		in.BeginRepeats()
	}
	below := c.mapped(func(_ int, t *Tensor) *Tensor { return in.Unwrap(l, t) })
	var results, tangents []*Tensor
	if l.HasTangents() {
		results, tangents = c.pushForward(s, l, below, differentiable)
	} else {
		results = below.call(s)
	}
	for i, t := range results {
		var tangent *Tensor
		if i < len(tangents) {
			tangent = tangents[i]
		}
		if t != nil && t.DType().IsInexact() && (node != nil || tangent != nil) {
			results[i] = in.Wrap(l, t, tangent)
		}
	}
	if s.Settings = above; node != nil {
		node.Attach(results...)
		for _, saved := range c.op.savedResults {
			node.Save(saved.slot, results[saved.result])
		}
	}
	return results
}

// pushForward returns the results of the call below a level of forward mode, and their tangents.
func (c boxedCall) pushForward(s *Scope, l *level, below boxedCall, differentiable uint32) (results, tangents []*Tensor) {
	// given and params hold the tangent, or nil, and the parameter of each tensor.
	var given []*Tensor
	var params []int
	c.mapped(func(param int, t *Tensor) *Tensor {
		if given, params = append(given, nil), append(params, param); differentiable>>param&1 != 0 {
			given[len(given)-1] = s.Internal().Tangent(l, t)
		}
		return t
	})
	primals := below.tensors()
	switch isComplex := func(t *Tensor) bool { return t.DType().IsComplex() }; {
	case !slices.ContainsFunc(given, func(t *Tensor) bool { return t != nil }):
		return below.call(s), nil
	case c.op.linear:
		for i, t := range primals {
			if differentiable>>params[i]&1 == 0 {
				given[i] = t
			} else if given[i] == nil {
				given[i] = zerosInPlaceOf(s, t)
			}
		}
		return below.call(s), below.withTensors(given).call(s)
	case c.op.tangent == nil || c.op.wirtinger && slices.ContainsFunc(primals, isComplex):
		return below.reverseTwice(s, given)
	}
	results = below.call(s)
	var sum *Tensor
	for i, tangent := range given {
		if tangent == nil || !results[0].DType().IsInexact() {
			continue
		}
		if c.op.kind == kindPointwise {
			// A d line takes what has the result's shape, dtype and device.
			tangent = s.Convert(tangent, engine.Conversion{DType: results[0].DType(), Device: results[0].Device()})
			if !slices.Equal(tangent.Shape(), results[0].Shape()) {
				tangent = s.Expand(tangent, results[0].Shape())
			}
		}
		if term := c.op.tangent(s, below.args, results, params[i], tangent); sum == nil {
			sum = term
		} else if term != nil {
			sum = plus(s, sum, term)
		}
	}
	// A program may write to a tangent that it has unpacked, so a result can't share an argument's.
	isShared := func(t *Tensor) bool { return t != nil && t.Internal().Storage() == sum.Internal().Storage() }
	if sum != nil && slices.ContainsFunc(given, isShared) {
		sum = s.Clone(sum, engine.PreserveFormat)
	}
	return results, listOf(sum)
}

func zerosInPlaceOf(s *Scope, t *Tensor) *Tensor {
	if t.IsNumber() {
		return number(s, 0)
	}
	return s.Expand(s.Zeros(nil, t.Options()), t.Shape())
}

// reverseTwice is forward mode for any operator with gradients. The backward step is linear in the results'
// gradients, so its own backward step takes the tangents, of which some may be nil, to the results'.
func (c boxedCall) reverseTwice(s *Scope, given []*Tensor) (results, tangents []*Tensor) {
	results, pull := pullback(s, c.tensors(), given, func(inputs []*Tensor) []*Tensor { return c.withTensors(inputs).call(s) })
	seeds := make([]*Tensor, len(results))
	for i, t := range results {
		if t != nil && t.DType().IsInexact() {
			seeds[i] = zerosLike(s, t)
		}
	}
	_, push := pullback(s, seeds, seeds, pull)
	return results, push(given)
}

// pullback calls a function under a new grad level. It returns the results, and a function that takes their
// gradients to those of the inputs. Only the inputs are followed for which wanted is not nil.
func pullback(s *Scope, inputs, wanted []*Tensor, function func([]*Tensor) []*Tensor) ([]*Tensor, func([]*Tensor) []*Tensor) {
	in, settings := s.Internal(), s.Settings
	l := in.BeginLevel(engine.InternalGrad)
	defer func() {
		in.EndLevel(l)
		s.Settings = settings
	}()
	s.NoGrad, s.Inference = false, false
	in.SetPacking(engine.InternalPackNothing)
	tracked, ends := slices.Clone(inputs), make([]*Tensor, len(inputs))
	for i, t := range inputs {
		if wanted[i] != nil {
			tracked[i], ends[i] = in.Track(l, t)
		}
	}
	results := function(tracked)
	roots := make([]*Tensor, len(results))
	for i, t := range results {
		roots[i] = in.Root(l, t)
	}
	in.EndLevel(l)
	for _, t := range results {
		in.Settle(t)
	}
	return results, func(seeds []*Tensor) []*Tensor { return gradientsOf(s, roots, seeds, ends) }
}

// gradientsOf is a backward pass in which any of the tensors may be nil. So may the gradients.
func gradientsOf(s *Scope, outputs, seeds, inputs []*Tensor) []*Tensor {
	options := engine.BackwardOptions{RetainGraph: true, CreateGraph: !s.NoGrad}
	var roots []*Tensor
	for i, t := range outputs {
		if t != nil && seeds[i] != nil && t.RequiresGrad() {
			roots, options.Seeds = append(roots, t), append(options.Seeds, seeds[i])
		}
	}
	options.Inputs = slices.DeleteFunc(slices.Clone(inputs), func(t *Tensor) bool { return t == nil })
	grads := make([]*Tensor, len(inputs))
	if len(roots) == 0 || len(options.Inputs) == 0 {
		return grads
	}
	found := s.Gradients(roots, options)
	for i, t := range inputs {
		if t != nil {
			grads[i], found = found[0], found[1:]
		}
	}
	return grads
}

// recordOpaque returns a node for a call whose steps can't run on wrappers. Its backward step is an opaque call
// too, which on plain tensors runs the operator again and differentiates that.
func (c boxedCall) recordOpaque(s *Scope) *engine.Node {
	inputs := c.tensors()
	node, count := s.NewNode("OpaqueBackward", inputs...), len(inputs)
	for slot, t := range inputs {
		node.Save(slot, t)
	}
	node.Backward = func(s *Scope, b *engine.Backward) {
		needed, seeds := make([]bool, count), make([]*Tensor, node.Internal().ResultCount())
		for i := range needed {
			needed[i] = b.Needs(i)
		}
		for i := range seeds {
			if b.Given(i) {
				seeds[i] = b.Grad(i)
			}
		}
		step := &operator{name: c.op.name, kind: kindOpaque, run: func(s *Scope, _ destination, a []any) []*Tensor {
			return c.plainGradients(s, a[0].([]*Tensor), a[1].([]*Tensor), needed)
		}}
		for i, grad := range (boxedCall{step, []any{savedTensors(b, count), seeds}}).call(s) {
			b.Set(i, grad)
		}
	}
	return node
}

// plainGradients runs the call on other inputs, and returns the gradients of those that are needed.
func (c boxedCall) plainGradients(s *Scope, inputs, seeds []*Tensor, needed []bool) []*Tensor {
	settings, aliases, wanted := s.Settings, slices.Clone(inputs), make([]*Tensor, len(inputs))
	s.NoGrad, s.Inference = false, false
	for i, t := range inputs {
		if !needed[i] {
			continue
		}
		if aliases[i] = Alias(s, t); settings.NoGrad || !t.RequiresGrad() {
			aliases[i] = s.Detach(t)
			aliases[i].SetRequiresGrad(true)
		}
		wanted[i] = aliases[i]
	}
	outputs := c.withTensors(aliases).call(s)
	s.NoGrad = !s.Tracks(slices.Concat(inputs, seeds)...) || settings.NoGrad
	grads := gradientsOf(s, outputs, seeds, wanted)
	s.Settings = settings
	for i, t := range wanted {
		if t != nil && grads[i] == nil {
			grads[i] = zerosLike(s, t)
		}
	}
	return grads
}

// alongChannels shows a value for each channel in the shape that broadcasts to a batch.
func alongChannels(s *Scope, values, batch *Tensor) *Tensor {
	return Reshape(s, values, channelShape(batch))
}
