package ops

import (
	"slices"

	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

func batchCat(b batchCall) []*Tensor {
	tensors := b.tensors()
	_, _, options, dim := joinedShape(tensors, b.args[1].(int))
	if kept := slices.DeleteFunc(slices.Clone(tensors), isLegacyEmpty); len(kept) > 0 {
		tensors = kept
	}
	for i, t := range tensors {
		tensors[i] = b.all(t)
	}
	return listOf(b.s.Cast(Cat(b.s, tensors, dim+1), options.DType))
}

// batchIndexing is advanced indexing for all members at once. The indexed dimensions are moved to the front,
// so that the places come as the batch, the shape that the indices broadcast to, and the other dimensions.
type batchIndexing struct {
	self    *Tensor
	indices []*Tensor
	// order lists the dimensions of the tensor for all members, as self has them.
	order []int
	// The indices broadcast to picked dimensions, which one member's places have from dimension at on.
	at, picked, rank int
}

// indexing lays out the places. With each, self is given for every member even if they share it.
func (b batchCall) indexing(self *Tensor, given []*Tensor, each bool) batchIndexing {
	s := b.s
	if slices.ContainsFunc(given, func(t *Tensor) bool { return b.has(t) && isMask(t) }) {
		batchRefused(b)
	}
	var x batchIndexing
	var indexed, rest []int
	plain := plainIndices(s, self, given)
	for dim := range self.Rank() {
		if dim < len(plain) && plain[dim] != nil {
			indexed, x.indices = append(indexed, dim), append(x.indices, plain[dim])
		} else {
			rest = append(rest, dim)
		}
	}
	if len(indexed) > 0 && indexed[len(indexed)-1]-indexed[0] == len(indexed)-1 {
		x.at = indexed[0]
	}
	x.picked = highestRank(x.indices)
	x.rank, x.order = x.picked+len(rest), slices.Concat(indexed, rest)
	differ := slices.ContainsFunc(x.indices, b.has)
	for i, index := range x.indices {
		x.indices[i] = b.aligned(index, x.picked)
	}
	if !each && !b.has(self) {
		x.self = Permute(s, self, x.order)
		return x
	}
	var members *Tensor
	if differ {
		members = trailedBy(s, positions(s, b.level.Size, self), x.picked)
	}
	for i := range x.order {
		x.order[i]++
	}
	x.order, x.indices = inserted(x.order, 0, 0), slices.Insert(x.indices, 0, members)
	x.self = Permute(s, b.all(self), x.order)
	return x
}

// pickedFrom returns the dimensions that the indices choose, if they begin at one.
func (x batchIndexing) pickedFrom(first int) []int {
	return upTo(first + x.picked)[first:]
}

func (x batchIndexing) read(s *Scope) *Tensor {
	return s.Contiguous(Movedim(s, Index(s, x.self, x.indices), x.pickedFrom(1), x.pickedFrom(1+x.at)))
}

func batchIndex(b batchCall) []*Tensor {
	return listOf(b.indexing(b.tensor(0), b.args[1].([]*Tensor), false).read(b.s))
}

func (b batchCall) put(self *Tensor, indices []*Tensor, values *Tensor, accumulate bool) []*Tensor {
	s, x := b.s, b.indexing(self, indices, true)
	if !values.IsNumber() {
		for values.Rank() > x.rank && values.Size(0) == 1 {
			values = Select(s, values, 0, 0)
		}
		if values.Rank() == 0 {
			values = s.Convert(values, engine.Conversion{DType: self.DType(), Device: self.Device()})
		}
		if values.Rank() > x.rank {
			panic(errs.New(errs.Runtime, "values of shape %s have more dimensions than the %d that are indexed", shapeOf(values), x.rank))
		}
		values = Movedim(s, b.allAligned(values, x.rank), x.pickedFrom(1+x.at), x.pickedFrom(1))
	}
	return listOf(s.Contiguous(unpermute(s, IndexPut(s, x.self, x.indices, values, accumulate), x.order)))
}

func batchIndexPut(b batchCall) []*Tensor {
	s, self, indices, values, accumulate := b.s, b.tensor(0), b.args[1].([]*Tensor), b.tensor(2), b.args[3].(bool)
	last := len(indices) - 1
	if last < 0 || !b.has(indices[last]) || !isMask(indices[last]) || values.Numel() != 1 || accumulate ||
		slices.ContainsFunc(indices[:last], func(t *Tensor) bool { return t != nil }) {
		return b.put(self, indices, values, accumulate)
	}
	// One value under a mask needs no list of positions.
	mask := indices[last]
	if end := last + mask.Rank(); end > self.Rank() || !slices.Equal(mask.Shape(), self.Shape()[last:end]) {
		panic(errs.New(errs.Index, "a mask of shape %s doesn't match shape %s from dimension %d on", shapeOf(mask), shapeOf(self), last))
	}
	if !values.IsNumber() {
		values = Reshape(s, values, nil)
	}
	mask = trailedBy(s, s.Cast(mask, dtype.Bool), self.Rank()-last-mask.Rank())
	return listOf(s.Contiguous(b.all(MaskedFill(s, self, mask, values))))
}

// batchSlices serves index_select and its kin. If the members' indices differ, that is advanced indexing.
func batchSlices(b batchCall) []*Tensor {
	s, self, index := b.s, b.tensor(0), b.tensor(2)
	if self.Rank() == 0 || index.Rank() > 1 {
		return batchLoop(b)
	}
	dim := strides.Dim(b.args[1].(int), self.Rank())
	fills := b.op == &operators[opIndexFill]
	if !b.has(index) && (!fills || !b.has(b.tensor(3))) {
		c := b.forAll()
		if c.args[1], c.args[2] = dim+1, index; fills {
			c.args[3] = b.args[3]
		}
		return c.call(s)
	}
	indices := append(make([]*Tensor, dim), atLeastVector(s, index))
	if fills {
		// By a mask, so that a slice that is named twice adds to the value's gradient once.
		none := s.Zeros([]int{self.Size(dim)}, engine.Options{DType: dtype.Bool, Device: self.Device()})
		mask := s.Internal().Wrap(b.level, b.put(none, indices[dim:], number(s, 1), false)[0], nil)
		return listOf(s.Contiguous(b.all(MaskedFill(s, self, trailedBy(s, mask, self.Rank()-1-dim), b.tensor(3)))))
	}
	requireAll(s, Ge(s, index, number(s, 0)), "an index can't be negative")
	switch b.op {
	case &operators[opIndexSelect]:
		return listOf(b.indexing(self, indices, false).read(s))
	case &operators[opIndexAdd]:
		return b.put(self, indices, scaledAlike(s, b.tensor(3), b.args[4].(dtype.Scalar)), true)
	}
	return b.put(self, indices, b.tensor(3), false)
}

func batchEmbedding(b batchCall) []*Tensor {
	s, weight, indices, padding := b.s, b.tensor(0), b.tensor(1), b.args[2].(int)
	if !b.has(weight) {
		return b.with(1, b.all(indices)).call(s)
	}
	requireRank("weight", weight, 2)
	requireAll(s, Ge(s, indices, number(s, 0)), "an index can't be negative")
	rows := b.indexing(weight, listOf(indices), false).read(s)
	if padding < 0 || s.NoGrad {
		return listOf(rows)
	}
	// The padding's row gets no gradient.
	isPadding := Unsqueeze(s, b.aligned(Eq(s, indices, number(s, padding)), indices.Rank()), -1)
	return listOf(InternalStopGradient(s, rows, isPadding))
}
