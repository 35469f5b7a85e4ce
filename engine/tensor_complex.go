package engine

import (
	"slices"

	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/paired"
	"gotensor/engine/strides"
)

// inPairs returns a complex tensor's geometry in reals, with a last dimension for the two parts.
func (g Geometry) inPairs() Geometry {
	return Geometry{append(slices.Clip(g.Shape), 2), append(paired.Strides(g.Strides), 1), 2 * g.Offset}
}

// fromPairs undoes inPairs.
func (g Geometry) fromPairs() Geometry {
	last := len(g.Shape) - 1
	odd := func(n int) bool { return n%2 != 0 }
	if last < 0 || g.Shape[last] != 2 || g.Strides[last] != 1 || odd(g.Offset) || slices.ContainsFunc(g.Strides[:last], odd) {
		panic(errs.New(errs.Runtime, "expected a last dimension of size 2 and stride 1, with the other strides "+
			"and the offset even, got shape %s, strides %s and offset %d", strides.Format(g.Shape), strides.Format(g.Strides), g.Offset))
	}
	halved := make([]int, last)
	for dim := range halved {
		halved[dim] = g.Strides[dim] / 2
	}
	return Geometry{g.Shape[:last:last], halved, g.Offset / 2}
}

// part returns the real parts of a complex tensor for 0, and the imaginary ones for 1, with no history.
func (s *Scope) part(t *Tensor, which int) *Tensor {
	return s.Internal().Reinterpret(t, t.dtype.Real(), Geometry{t.shape, paired.Strides(t.strides), 2*t.offset + which})
}

// ViewAsReal returns a view of a complex tensor with a last dimension for its two parts.
// Gradients flow through it.
func (s *Scope) ViewAsReal(t *Tensor) *Tensor {
	anySparse(t)
	if !t.dtype.IsComplex() {
		panic(errs.New(errs.Runtime, "expected a complex tensor, got %s", t.dtype))
	}
	if t.is(conjugated) {
		t.Internal().RequireResolved()
	}
	return s.viewAs(t, t.dtype.Real(), t.Geometry().inPairs())
}

// ViewAsComplex undoes [Scope.ViewAsReal].
func (s *Scope) ViewAsComplex(t *Tensor) *Tensor {
	anySparse(t)
	if t.dtype.Complex().Real() != t.dtype {
		panic(errs.New(errs.Runtime, "expected a float16, float32 or float64 tensor, got %s", t.dtype))
	}
	return s.viewAs(t, t.dtype.Complex(), t.Geometry().fromPairs())
}

func (s *Scope) viewAs(t *Tensor, d dtype.DType, g Geometry) *Tensor {
	strides.Validate(g.Shape)
	view := s.Internal().View(t, g)
	if view.dtype = d; !s.Tracks(t) {
		return view
	}
	move := newRelayout(view, t)
	if shape := move.to.Shape; !t.IsDense() {
		// Each element keeps its own gradient, even if it shares its memory, and the gaps need no room.
		move.to = Geometry{shape, strides.Contiguous(shape), 0}
		move.from = move.to
	}
	view.deriveBy(t, move)
	return view
}
