package ops

import (
	"slices"
	"sync/atomic"

	"gotensor/engine"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// batchCall is a call that a level of vmap handles. Its arguments are as the function under vmap sees them:
// each stands for one member of the batch. The scope is already below the level.
type batchCall struct {
	boxedCall
	s     *Scope
	level *level
}

// InternalLoops counts the calls that vmap has run once for each member of a batch.
var InternalLoops atomic.Int64

func (c boxedCall) batched(s *Scope, l *level) []*Tensor {
	if c.op.batchAs != nil {
		return listOf(c.op.batchAs(s, c.args))
	}
	rule := c.op.batch
	if rule == nil || slices.ContainsFunc(c.tensors(), (*Tensor).IsSparse) {
		rule = batchLoop
	}
	above := s.Internal().Descend(l)
	results := rule(batchCall{c, s, l})
	for i, t := range results {
		if t != nil && (!c.op.draws || l.Randomness == engine.InternalDrawsDiffer) {
			results[i] = s.Internal().Wrap(l, t, nil)
		}
	}
	s.Settings = above
	return results
}

// has reports whether t, which may be nil, differs between the members of the batch.
func (b batchCall) has(t *Tensor) bool { return t.Internal().Level() == b.level }

// all returns t for all members, along a new first dimension.
func (b batchCall) all(t *Tensor) *Tensor { return b.s.Internal().Batch(b.level, t) }

// aligned returns t in a form that broadcasts to a batch of tensors of a rank.
func (b batchCall) aligned(t *Tensor, rank int) *Tensor {
	if !b.has(t) {
		return t
	}
	return b.allAligned(t, rank)
}

// allAligned is all, with dimensions of size 1 after the batch, so that each member has a rank.
func (b batchCall) allAligned(t *Tensor, rank int) *Tensor {
	if t.Rank() >= rank {
		return b.all(t)
	}
	return View(b.s, b.all(t), inserted(withLeadingOnes(t.Shape(), rank), 0, b.level.Size))
}

// forAll returns the call with each tensor given for all members.
func (b batchCall) forAll() boxedCall {
	return b.mapped(func(_ int, t *Tensor) *Tensor {
		if t.IsNumber() {
			return t
		}
		return b.all(t)
	})
}

// merged joins the batch of a tensor from all with the dimension after it, and split undoes that.
func (b batchCall) merged(t *Tensor) *Tensor { return Flatten(b.s, t, 0, 1) }

func (b batchCall) split(t *Tensor, dim, each int) *Tensor {
	return Unflatten(b.s, t, dim, []int{b.level.Size, each})
}

func highestRank(tensors []*Tensor) (rank int) {
	for _, t := range tensors {
		rank = max(rank, t.Rank())
	}
	return rank
}

// batchLoop calls the operator once for each member.
func batchLoop(b batchCall) []*Tensor {
	if b.level.Size == 0 {
		panic(errs.New(errs.Runtime, "vmap runs this operator once for each member, so the batch can't be empty"))
	}
	InternalLoops.Add(1)
	s, tensors := b.s, b.tensors()
	if !b.op.draws {
		s.Internal().BeginRepeats()
	}
	members := make([][]*Tensor, len(tensors))
	for i, t := range tensors {
		if b.has(t) {
			members[i] = Unbind(s, b.all(t), 0)
		}
	}
	rows := make([][]*Tensor, b.level.Size)
	for k := range rows {
		for i := range tensors {
			if members[i] != nil {
				tensors[i] = members[i][k]
			}
		}
		rows[k] = b.withTensors(tensors).call(s)
	}
	results := make([]*Tensor, len(rows[0]))
	for i, first := range rows[0] {
		column := make([]*Tensor, len(rows))
		for k, row := range rows {
			if len(row) != len(results) || first != nil && !slices.Equal(row[i].Shape(), first.Shape()) {
				batchRefused(b)
			}
			column[k] = row[i]
		}
		if first != nil {
			results[i] = Stack(s, column, 0)
		}
	}
	return results
}

func batchRefused(batchCall) []*Tensor {
	panic(errs.New(errs.Runtime, "the result's shape depends on the values, so vmap can't batch it: use where() or a mask"))
}

// batchBroadcast serves an operator whose tensors broadcast.
func batchBroadcast(b batchCall) []*Tensor {
	rank := highestRank(b.tensors())
	return b.mapped(func(_ int, t *Tensor) *Tensor { return b.aligned(t, rank) }).call(b.s)
}

// batchPointwise is batchBroadcast, but keeps a batch of 0-dim tensors from counting for more in promotion.
func batchPointwise(b batchCall) []*Tensor {
	tensors, first := b.tensors(), 0
	if b.op == &operators[opChoose] {
		first = 1
	}
	rank, common := highestRank(tensors), dtype.None
	isScalars := func(t *Tensor) bool { return t.Rank() == 0 && b.has(t) }
	if slices.ContainsFunc(tensors[first:], isScalars) {
		common = resultType(b.s, tensors[first:]...)
	}
	on := leaderOf(tensors).Device()
	return b.mapped(func(param int, t *Tensor) *Tensor {
		below := b.aligned(t, rank)
		if isScalars(t) && on.Kind != device.KindCPU {
			below = moveTo(b.s, below, on)
		}
		if common != dtype.None && param >= first && t.Rank() == 0 && !t.IsNumber() {
			return b.s.Cast(below, common)
		}
		return below
	}).call(b.s)
}

// batchAlong serves an operator that works along the dimensions that a parameter names, or with None all.
func batchAlong(b batchCall) []*Tensor {
	s, tensors, place := b.s, b.tensors(), b.place("dim", "dims")
	rank, c := tensors[0].Rank(), b.forAll()
	if len(tensors) > 1 && slices.ContainsFunc(tensors, func(t *Tensor) bool { return t.Rank() == 0 && !t.IsNumber() }) {
		return batchLoop(b)
	}
	if rank == 0 {
		c.args[0] = Unsqueeze(s, c.tensor(0), 1)
	}
	switch dim := c.args[place].(type) {
	case int:
		c.args[place] = strides.Dim(dim, rank) + 1
	case *int:
		c.args[place] = new(strides.Dim(*dim, rank) + 1)
	case []int:
		shifted := []int{}
		for _, each := range dimsOrAll(dim, max(rank, 1)) {
			shifted = append(shifted, each+1)
		}
		c.args[place] = shifted
	}
	results := c.call(s)
	for i, t := range results {
		if rank == 0 && t.Rank() == 2 {
			results[i] = SqueezeDims(s, t, []int{1})
		}
	}
	return results
}

// batchReducing is batchAlong where an empty list stands for all dimensions.
func batchReducing(b batchCall) []*Tensor {
	if place := b.place("dim", "dims"); len(b.args[place].([]int)) == 0 {
		b.boxedCall = b.with(place, []int(nil))
	}
	return batchAlong(b)
}

func batchPlaceOfExtreme(b batchCall) []*Tensor {
	self, keepdim := b.tensor(0), b.args[2].(bool)
	if b.args[1].(*int) != nil {
		return batchAlong(b)
	}
	rows := Reshape(b.s, b.all(self), []int{b.level.Size, self.Numel()})
	places := b.with(0, rows).with(1, new(1)).with(2, false).call(b.s)[0]
	if keepdim {
		places = trailedBy(b.s, places, self.Rank())
	}
	return listOf(places)
}

// batchLeading serves an operator that takes any leading dimensions, which broadcast between its tensors.
func batchLeading(b batchCall) []*Tensor {
	rank, pivots := highestRank(b.tensors()), b.place("pivots")
	c := b.mapped(func(param int, t *Tensor) *Tensor {
		if param == pivots {
			return b.allAligned(t, rank-1)
		}
		return b.allAligned(t, rank)
	})
	if place := b.place("shape"); place >= 0 {
		c.args[place] = inserted(c.args[place].([]int), 0, b.level.Size)
	}
	return c.call(b.s)
}

func batchMatrices(b batchCall) []*Tensor {
	requireMatrixRank("the input", b.tensor(0))
	return batchLeading(b)
}

func batchPad(b batchCall) []*Tensor {
	if len(b.args[1].([]int)) > 2*b.tensor(0).Rank() {
		return batchLoop(b) // It raises the error.
	}
	return batchLeading(b)
}

func batchOneHot(b batchCall) []*Tensor {
	if b.args[1].(int) == -1 {
		panic(errs.New(errs.Runtime, "under vmap, one_hot needs num_classes"))
	}
	return batchLeading(b)
}

// batchLookup serves an operator that looks each element of self up in tensors that the members share.
func batchLookup(b batchCall) []*Tensor {
	place := b.place("self", "elements")
	tables := b.tensorsAt(^uint32(1 << place))
	if slices.ContainsFunc(tables, func(t *Tensor) bool { return b.has(t) || t.Rank() > 1 }) {
		return batchLoop(b)
	}
	return b.with(place, b.all(b.tensor(place))).call(b.s)
}

// example returns a plain tensor that is laid out as a member of the batch is.
func (b batchCall) example(t *Tensor) *Tensor {
	return b.s.EmptyLike(t, engine.Options{}, engine.PreserveFormat)
}

// batchExample serves a factory that reads only the form of its tensor.
func batchExample(b batchCall) []*Tensor {
	// A real member passes on the batches of the levels below, so that they can be written into the result.
	var member *Tensor
	if b.level.Size > 0 {
		member = Select(b.s, b.all(b.tensor(0)), 0, 0)
	} else {
		member = b.example(b.tensor(0))
	}
	made := b.with(0, member).call(b.s)[0]
	return listOf(b.s.Internal().Repeat(made, b.level.Size))
}

// batchRandom serves every operator that draws. Unless the members' draws differ, the result has no batch.
func batchRandom(b batchCall) []*Tensor {
	s, size := b.s, b.place("size")
	switch b.level.Randomness {
	case engine.InternalDrawsRefused:
		panic(errs.New(errs.Runtime, `vmap met a random operator: pass randomness="different" or "same", or draw outside vmap`))
	case engine.InternalDrawsShared:
		return b.mapped(func(param int, t *Tensor) *Tensor {
			if !b.has(t) {
				return t
			}
			if param > 0 || b.op.kind == kindPrimitive {
				panic(errs.New(errs.Runtime, `with randomness="same", a distribution's parameters can't be batched`))
			}
			return b.example(t)
		}).call(s)
	}
	switch tensors := b.tensors(); {
	case size >= 0:
		return b.with(size, inserted(b.args[size].([]int), 0, b.level.Size)).call(s)
	case b.op == &operators[opMultinomial] && tensors[0].Rank() == 2:
		return listOf(b.split(b.with(0, b.merged(b.all(tensors[0]))).call(s)[0], 0, tensors[0].Size(0)))
	case len(tensors) == 0 || b.op == &operators[opMultinomial] && tensors[0].Rank() != 1:
		return batchLoop(b)
	default:
		rank := highestRank(tensors)
		return b.mapped(func(_ int, t *Tensor) *Tensor {
			if t.IsNumber() {
				return t
			}
			return b.allAligned(t, rank)
		}).call(s)
	}
}

// filledFrom returns a tensor like self with a value everywhere.
func filledFrom(s *Scope, self, value *Tensor) *Tensor {
	requireRank("value", value, 0)
	if value.IsNumber() {
		requireFits(s.Item(value), self.DType())
	}
	result := packedCopy(s, self)
	s.CopyFrom(result, value, false)
	return result
}
