package ops

import (
	"math"

	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
)

// meeting says in which places of a tensor the elements of a source meet. Its index has the source's shape, as
// scatter's has, or else is a vector that picks whole slices. No tensor here is a scalar.
type meeting struct {
	dim    int
	index  *Tensor
	slices bool
}

func (m meeting) read(s *Scope, t *Tensor) *Tensor {
	if m.slices {
		return IndexSelect(s, t, m.dim, m.index)
	}
	return Gather(s, t, m.dim, m.index, false)
}

func (m meeting) addInto(s *Scope, totals, source *Tensor) *Tensor {
	if m.slices {
		return IndexAddInPlace(s, totals, m.dim, m.index, source, one)
	}
	return ScatterAddInPlace(s, totals, m.dim, m.index, source)
}

// exclude zeroes the places of t, unless their own elements are to be included.
func (m meeting) exclude(s *Scope, t *Tensor, included bool) *Tensor {
	switch {
	case included:
		return t
	case m.slices:
		return IndexFillInPlace(s, t, m.dim, m.index, number(s, 0))
	}
	return ScatterInPlace(s, t, m.dim, m.index, number(s, 0))
}

// counter returns a dtype that can count the elements that meet.
func (m meeting) counter() dtype.DType {
	if m.index.Numel() < math.MaxInt32 {
		return dtype.Int32
	}
	return dtype.Int64
}

func copyAs(s *Scope, t *Tensor, d dtype.DType) *Tensor {
	return s.Convert(t, engine.Conversion{DType: d, Format: engine.ContiguousFormat, Copy: true})
}

// combine returns self with the source combined into it by "prod", "mean", "amax" or "amin".
func (m meeting) combine(s *Scope, self, source *Tensor, how string, includeSelf bool) *Tensor {
	m.index = asIndex(s, m.index, self)
	switch d, wide := self.DType(), halfWidened(self.DType()); {
	case how == "mean":
		return m.means(s, self, source, includeSelf)
	case how == "prod" && !mayRecord(s, self, m.index, source) && foldsScatters(self, d.Compute(), how):
		return m.foldInOrder(s, self, source, how, includeSelf)
	case how == "prod":
		return s.Cast(m.foldBySorting(s, s.Cast(self, wide), s.Cast(source, wide), Mul, includeSelf), d)
	case d.IsComplex():
		panic(errs.New(errs.NotImplemented, "complex numbers have no %s", how))
	}
	return extremesMetOp(s, self, m.dim, m.index, m.slices, source, how == "amax", includeSelf)
}

func (m meeting) means(s *Scope, self, source *Tensor, includeSelf bool) *Tensor {
	d, wide := self.DType(), halfWidened(self.DType())
	if d == dtype.Bool {
		panic(errs.New(errs.NotImplemented, "bools have no mean"))
	}
	sums := m.addInto(s, m.exclude(s, copyAs(s, self, wide), includeSelf), s.Cast(source, wide))
	options, shape, counted := engine.Options{DType: m.counter(), Device: self.Device()}, self.Shape(), m.index.Shape()
	if m.slices {
		shape, counted = lineShape(self.Rank(), m.dim, self.Size(m.dim)), lineShape(self.Rank(), m.dim, m.index.Numel())
	}
	counts := m.exclude(s, Ones(s, shape, options), includeSelf)
	counts = m.addInto(s, counts, s.Expand(Ones(s, nil, options), counted))
	if m.slices && d.IsFloat() { // A few counts are converted once, and not for each element.
		counts = s.Cast(counts, wide)
	}
	switch {
	case d.IsInteger():
		return s.Cast(FloorDivide(s, sums, s.Cast(counts, dtype.Int64)), d)
	case mayRecord(s, sums, counts):
		return s.Cast(Div(s, sums, counts), d)
	case d == wide:
		return DivInPlace(s, sums, counts)
	}
	return DivOut(s, s.Empty(self.Shape(), self.Options()), sums, counts)
}

func extremesMetImpl(s *Scope, self *Tensor, dim int, index *Tensor, slices bool, source *Tensor, greatest, includeSelf bool) *Tensor {
	m, how, combine := meeting{dim, index, slices}, "amin", Minimum
	if greatest {
		how, combine = "amax", Maximum
	}
	switch {
	case self.DType() == dtype.Uint64 && foldsScatters(self, dtype.Int64, how):
		// With the top bit flipped, int64 has the same order.
		flip := func(t *Tensor, d dtype.DType) *Tensor {
			return s.Cast(BitwiseXor(s, s.Cast(t, dtype.Int64), s.Number(dtype.Int(math.MinInt64))), d)
		}
		return flip(m.foldInOrder(s, flip(self, dtype.Int64), flip(source, dtype.Int64), how, includeSelf), dtype.Uint64)
	case foldsScatters(self, self.DType().Compute(), how):
		return m.foldInOrder(s, self, source, how, includeSelf)
	}
	return m.foldBySorting(s, self, source, combine, includeSelf)
}

// tieShare divides grad by the number of elements that equal the result. It also returns which of the
// source's do. As in PyTorch, self's element counts even where it is not included.
func (m meeting) tieShare(s *Scope, grad, self, source, result *Tensor) (share, ties *Tensor) {
	ties = Eq(s, source, m.read(s, s.Detach(result)))
	return Div(s, grad, m.addInto(s, s.Cast(Eq(s, self, result), m.counter()), s.Cast(ties, m.counter()))), ties
}

func keptExtremesGradient(s *Scope, grad, self *Tensor, dim int, index *Tensor, slices bool, source, result *Tensor, includeSelf bool) *Tensor {
	m := meeting{dim, index, slices}
	share, _ := m.tieShare(s, grad, self, source, result)
	return m.exclude(s, Mul(s, share, Eq(s, self, result)), includeSelf)
}

func newExtremesGradient(s *Scope, grad, self *Tensor, dim int, index *Tensor, slices bool, source, result *Tensor) *Tensor {
	m := meeting{dim, index, slices}
	share, ties := m.tieShare(s, grad, self, source, result)
	return Mul(s, m.read(s, share), ties)
}

// foldInOrder needs no sort, since its kernel takes one element at a time.
func (m meeting) foldInOrder(s *Scope, self, source *Tensor, how string, includeSelf bool) *Tensor {
	d, layOut := self.DType(), placesAlong
	if !foldsScatters(self, d, how) {
		d = d.Compute()
	}
	if m.slices {
		layOut = placesOfSlices
	}
	result := copyAs(s, self, d)
	layOut(s, result, m.dim, m.index).combine(s, s.Cast(source, d), how, includeSelf)
	return s.Cast(result, self.DType())
}

func (m meeting) foldBySorting(s *Scope, self, source *Tensor, combine func(s *Scope, a, b *Tensor) *Tensor, includeSelf bool) *Tensor {
	if m.slices {
		rows := foldRows(s, Transpose(s, self, 0, m.dim), m.index, Transpose(s, source, 0, m.dim), combine, includeSelf)
		return s.Contiguous(Transpose(s, rows, 0, m.dim))
	}
	keys, flat := m.read(s, View(s, positions(s, self.Numel(), self), self.Shape())), []int{-1}
	return View(s, foldRows(s, Reshape(s, self, flat), View(s, keys, flat), Reshape(s, source, flat), combine, includeSelf), self.Shape())
}

// foldRows sorts the rows by index, and then combines neighbours until each index has one row left.
// Each round halves every run, and needs no atomic operation, so a GPU's result is repeatable.
func foldRows(s *Scope, self, index, source *Tensor, combine func(s *Scope, a, b *Tensor) *Tensor, includeSelf bool) *Tensor {
	keys, rows := index, source
	place := s.Empty([]int{0}, engine.Options{DType: dtype.Int64, Device: engine.CPU()}) // On Meta, no index repeats.
	if !onMeta(self) {
		keys, place = runsOf(s, occurrences(s, index, self.Size(0)))
		rows = IndexSelect(s, source, 0, Argsort(s, index, 0, false, true))
	}
	for !holds(s, LogicalNot(s, place)) {
		call := s.Enter("")
		odd := BitwiseAnd(s, place, number(s, 1))
		leaders, followers := WherePositions(s, LogicalNot(s, odd))[0], WherePositions(s, odd)[0]
		// A follower's leader comes just before it, and moves up by the number of earlier followers.
		slots := minus(s, followers, sequence(s, followers.Numel(), one, one, indexOptions(followers)))
		pairs := combine(s, IndexSelect(s, rows, 0, minus(s, followers, number(s, 1))), IndexSelect(s, rows, 0, followers))
		rows = IndexCopyInPlace(s, IndexSelect(s, rows, 0, leaders), 0, slots, pairs)
		keys, place = IndexSelect(s, keys, 0, leaders), FloorDivide(s, IndexSelect(s, place, 0, leaders), number(s, 2))
		call.Leave(rows, keys, place)
	}
	if includeSelf {
		rows = combine(s, IndexSelect(s, self, 0, keys), rows)
	}
	return IndexCopyInPlace(s, packedCopy(s, self), 0, keys, rows)
}
