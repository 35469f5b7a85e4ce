package ops

import (
	"slices"
	"strings"

	"gotensor/engine"
	"gotensor/engine/errs"
)

type level = engine.InternalLevel

type operatorKind uint8

// The schema's kinds. A composite with a batch line counts as a primitive.
const (
	kindPrimitive operatorKind = iota
	kindPointwise
	kindComposite
	kindMutating
	kindView
	kindFactory
	// kindOpaque is the backward step of a composite whose own code can't run on wrappers.
	kindOpaque
)

// operator describes a schema entry to the transforms. Its functions take the arguments boxed, in order.
type operator struct {
	name, params string
	// profiled is the profiler's name for it, or "" to leave it out.
	profiled                 string
	kind                     operatorKind
	draws, linear, wirtinger bool
	// differentiable has a bit for each parameter with a gradient.
	differentiable uint32
	run            func(s *Scope, to destination, a []any) []*Tensor
	record         func(s *Scope, a []any) *engine.Node
	savedResults   []savedResult
	// batch returns the results below the level, each with the batch first. batchAs works on the wrappers.
	batch   func(b batchCall) []*Tensor
	batchAs func(s *Scope, a []any) *Tensor
	// tangent returns what one parameter's tangent adds to that of the first of the results r.
	tangent func(s *Scope, a []any, r []*Tensor, param int, tangent *Tensor) *Tensor
}

// savedResult says that a node keeps one of the results in a slot.
type savedResult struct{ slot, result int }

// operators is operatorTable, which the operators that it lists can't name without a cycle.
var operators []operator

func init() { operators = operatorTable[:] }

func listOf(tensors ...*Tensor) []*Tensor { return tensors }

// boxedCall is a call of an operator's out-of-place form.
type boxedCall struct {
	op   *operator
	args []any
}

// place returns the position of the parameter that has one of the names, or -1.
func (c boxedCall) place(names ...string) int {
	i := 0
	for param := range strings.SplitSeq(c.op.params, ", ") {
		if slices.Contains(names, param) {
			return i
		}
		i++
	}
	return -1
}

func (c boxedCall) tensor(i int) *Tensor { return c.args[i].(*Tensor) }

// with returns the call with another argument in one place.
func (c boxedCall) with(i int, value any) boxedCall {
	c.args = slices.Clone(c.args)
	c.args[i] = value
	return c
}

// mapped returns the call with each tensor, in lists too, replaced. The function also gets its parameter's position.
func (c boxedCall) mapped(change func(param int, t *Tensor) *Tensor) boxedCall {
	c.args = slices.Clone(c.args)
	for i, argument := range c.args {
		switch argument := argument.(type) {
		case *Tensor:
			if argument != nil {
				c.args[i] = change(i, argument)
			}
		case []*Tensor:
			list := slices.Clone(argument)
			for k, t := range list {
				if t != nil {
					list[k] = change(i, t)
				}
			}
			c.args[i] = list
		}
	}
	return c
}

// withTensors returns the call with others in place of the tensors that tensors returns.
func (c boxedCall) withTensors(others []*Tensor) boxedCall {
	next := -1
	return c.mapped(func(int, *Tensor) *Tensor {
		next++
		return others[next]
	})
}

func (c boxedCall) tensors() []*Tensor { return c.tensorsAt(^uint32(0)) }

// tensorsAt returns the tensors that were given for the parameters that have a bit in the mask.
func (c boxedCall) tensorsAt(mask uint32) []*Tensor {
	tensors := make([]*Tensor, 0, 4)
	for i, argument := range c.args {
		if t, ok := argument.(*Tensor); ok && mask>>i&1 != 0 {
			tensors = append(tensors, t)
		} else if list, ok := argument.([]*Tensor); ok && mask>>i&1 != 0 {
			tensors = append(tensors, list...)
		}
	}
	return slices.DeleteFunc(tensors, func(t *Tensor) bool { return t == nil })
}

// top returns the level that has to handle the call, or nil.
func (c boxedCall) top(s *Scope) *level {
	if c.op.kind == kindView {
		return nil
	}
	top := s.Internal().TopLevel(c.tensors()...)
	if l := s.Internal().Level().Vmap(); c.op.draws && l != nil && (top == nil || l.Height > top.Height) {
		return l
	}
	return top
}

// intercept takes a call that the operator's prologue has handed over.
func intercept(s *Scope, index int, to destination, args ...any) (results []*Tensor) {
	c := boxedCall{&operators[index], args}
	l := c.top(s)
	if l == nil && s.Internal().TopLevel(to.tensor) == nil {
		return c.observed(s, to)
	}
	frame := s.Enter(c.op.name)
	if to.tensor == nil {
		results = c.at(s, l)
	} else {
		results = listOf(c.into(s, to))
	}
	frame.Leave(results...)
	return results
}

// observed runs a call on plain tensors, and tells the profiler.
func (c boxedCall) observed(s *Scope, to destination) []*Tensor {
	name, observer := c.op.profiled, s.Internal().Observer()
	if name == "" || observer == nil {
		return c.admitted(s, to)
	}
	if to.tensor != nil && !to.isOut {
		name += "_"
	}
	shown := c.args
	if c.op == &operators[opAffine] {
		// PyTorch's linear multiplies by the weight's transpose.
		if shown = []any{c.args[2], c.args[0], tImpl(s, c.tensor(1)), one, one}; c.tensor(2) == nil {
			name, shown = "mm", shown[1:3]
		}
	}
	number := observer.Begin(s, name, shown)
	results := c.admitted(s, to)
	observer.End(s, number, results)
	return results
}

func (c boxedCall) admitted(s *Scope, to destination) []*Tensor {
	s.Internal().Admit()
	return c.op.run(s, to, c.args)
}

// call returns the results, whichever levels the arguments belong to.
func (c boxedCall) call(s *Scope) []*Tensor { return c.at(s, c.top(s)) }

// at handles the call at its highest level, or with nil on plain tensors.
func (c boxedCall) at(s *Scope, l *level) []*Tensor {
	switch {
	case l == nil && c.op.kind == kindOpaque:
		return c.op.run(s, destination{}, c.args)
	case l == nil && c.op.kind == kindMutating:
		copied := packedCopy(s, c.tensor(0))
		return c.with(0, copied).observed(s, inPlace(copied))
	case l == nil:
		return c.observed(s, destination{})
	case c.op.kind == kindComposite:
		if results, ok := c.bySteps(s, l); ok {
			return results
		}
	}
	if l.Kind == engine.InternalVmap {
		return c.batched(s, l)
	}
	return c.differentiated(s, l)
}

// bySteps runs a composite's own code on the wrappers. It reports false if a step needs their memory.
func (c boxedCall) bySteps(s *Scope, l *level) (results []*Tensor, ok bool) {
	frame, settings := s.Enter(""), s.Settings
	defer func() {
		problem := recover()
		if failure, _ := problem.(*errs.Error); problem != nil && (failure == nil || failure.Code != errs.NeedsMemory) {
			panic(problem)
		}
		s.Settings = settings
		frame.Leave(results...)
	}()
	s.Internal().BeginSteps(l)
	made := c.admitted(s, destination{})
	if slices.ContainsFunc(made, func(t *Tensor) bool { return t != nil && t.IsSparse() }) {
		panic(engine.InternalSparseTransformed())
	}
	return made, true
}

// into is the in-place or out= form: it makes the result apart, and then copies it.
func (c boxedCall) into(s *Scope, to destination) *Tensor {
	out := to.tensor
	if to.isOut {
		store(s, out, c.call(s)[0])
		return out
	}
	if c.op.kind == kindPointwise {
		unchanged := stable(s, out, c.tensors()...)
		c = c.mapped(func(_ int, t *Tensor) *Tensor {
			if t == out {
				return unchanged
			}
			return t
		})
	}
	return overwrite(s, out, c.call(s)[0])
}

func overwrite(s *Scope, self, value *Tensor) *Tensor {
	requireInPlaceShape(value.Shape(), self)
	if requireCastable(value.DType(), self); !s.Internal().Replace(self, value) {
		s.CopyFrom(self, value, false)
	}
	return self
}

// wrapped reports whether any of the tensors, which may be nil, is a transform's wrapper.
func wrapped(tensors ...*Tensor) bool {
	return engine.InternalWatching() && slices.ContainsFunc(tensors, func(t *Tensor) bool { return t.Internal().Level() != nil })
}

// mayRecord is Scope.Tracks for every level. Forward mode counts too, since it needs the same results.
func mayRecord(s *Scope, tensors ...*Tensor) bool { return s.Tracks(tensors...) || wrapped(tensors...) }
