package engine

import (
	"slices"

	"gotensor/engine/cpu/memory"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// Sums of sparse tensors, in time that is linear in their entries.

// AddSparse returns the sum of two sparse tensors of one shape and dtype, with no history.
// It merges their lists of entries as if both were sorted, as PyTorch does. So the sum of coalesced
// tensors is coalesced, and that of two with the same list has that list.
func (s InternalScope) AddSparse(a, b *Tensor) *Tensor {
	first, second := a.Internal().Entries(), b.Internal().Entries()
	if first.Indices.shape[0] != second.Indices.shape[0] {
		panic(errs.New(errs.Runtime, "can't add sparse tensors with %d and %d sparse dimensions",
			first.Indices.shape[0], second.Indices.shape[0]))
	}
	if s.IsTracing() {
		// A trace can't read the indices.
		return s.NewSparse(InternalEntries{Indices: s.join(1, first.Indices, second.Indices), Values: s.join(0, first.Values, second.Values)}, a.shape)
	}
	left, right := s.positionsOf(a), s.positionsOf(b)
	var merged []int64
	for i, j := 0, 0; i < len(left) || j < len(right); {
		fromLeft := j == len(right) || i < len(left) && left[i] <= right[j]
		fromRight := i == len(left) || j < len(right) && right[j] <= left[i]
		var position int64
		if fromLeft {
			position, left[i] = left[i], int64(len(merged))
			i++
		}
		if fromRight {
			position, right[j] = right[j], int64(len(merged))
			j++
		}
		merged = append(merged, position)
	}
	sum := s.zerosAt(a, merged)
	s.addToSlots(sum, left, first.Values)
	s.addToSlots(sum, right, second.Values)
	sum.Internal().Entries().Coalesced = first.Coalesced && second.Coalesced
	return sum
}

func (s *Scope) join(dim int, a, b *Tensor) *Tensor {
	shape := slices.Clone(a.shape)
	shape[dim] += b.shape[dim]
	whole := s.Empty(shape, a.Options())
	s.Internal().Copy(s.Internal().Reinterpret(whole, whole.dtype, Geometry{a.shape, whole.strides, 0}), a, false)
	s.Internal().Copy(s.Internal().Reinterpret(whole, whole.dtype, Geometry{b.shape, whole.strides, a.shape[dim] * whole.strides[dim]}), b, false)
	return whole
}

// positionsOf returns each entry's position as one row-major offset.
func (s *Scope) positionsOf(t *Tensor) []int64 {
	// bytesPerEntry covers a position, its slot and its place in a map.
	const bytesPerEntry = 64
	indices := t.Internal().Entries().Indices
	rank, count := indices.shape[0], indices.shape[1]
	memory.Require(count, bytesPerEntry)
	coordinates, positions := ToSlice[int64](s, indices), make([]int64, count)
	for dim, step := range strides.Contiguous(t.shape[:rank]) {
		for i := range positions {
			positions[i] += coordinates[dim*count+i] * int64(step)
		}
	}
	return positions
}

// zerosAt returns a COO tensor like t, with an entry of zeros at each row-major offset.
func (s *Scope) zerosAt(t *Tensor, positions []int64) *Tensor {
	rank, count := t.Internal().Entries().Indices.shape[0], len(positions)
	coordinates := make([]int64, rank*count)
	for dim, step := range strides.Contiguous(t.shape[:rank]) {
		for i, position := range positions {
			if coordinates[dim*count+i] = position / int64(step); dim > 0 {
				coordinates[dim*count+i] %= int64(t.shape[dim])
			}
		}
	}
	indices := s.Convert(FromSlice(s, coordinates, rank, count), Conversion{Device: t.Device()})
	return s.Internal().NewSparse(InternalEntries{Indices: indices, Values: s.Zeros(slices.Concat([]int{count}, t.shape[rank:]), t.Options())}, t.shape)
}

// addToSlots adds each row of values to the entry of sum that its slot names.
func (s *Scope) addToSlots(sum *Tensor, slots []int64, values *Tensor) {
	totals := sum.Internal().Entries().Values
	indices := s.Convert(FromSlice(s, slots, 1, len(slots)), Conversion{Device: sum.Device()})
	s.addEntries(totals, s.Internal().NewSparse(InternalEntries{Indices: indices, Values: values}, totals.shape))
}

// withoutRepeats returns t with the entries at each position added up, in order of first appearance.
func (s *Scope) withoutRepeats(t *Tensor) *Tensor {
	var distinct []int64
	slots, known := s.positionsOf(t), map[int64]int64{}
	for i, position := range slots {
		slot, found := known[position]
		if !found {
			slot, distinct = int64(len(distinct)), append(distinct, position)
			known[position] = slot
		}
		slots[i] = slot
	}
	sum := s.zerosAt(t, distinct)
	s.addToSlots(sum, slots, t.Internal().Entries().Values)
	return sum
}

// addSparseGradients is addGradients where one or both are sparse. The sum is sparse only if both are,
// with the same number of sparse dimensions.
func (s *Scope) addSparseGradients(a, b *Tensor, overwrite bool) *Tensor {
	overwrite = overwrite && s.NoGrad
	switch {
	case a.IsSparse() && b.IsSparse() && a.Internal().Entries().Indices.shape[0] == b.Internal().Entries().Indices.shape[0]:
		sum := s.sumOfSparseGradients(a, b)
		if !overwrite || s.IsTracing() || a.Layout() != SparseCOO {
			return s.Internal().PassGradient("AddBackward0", sum, a, b)
		}
		s.Internal().AssignSparse(a, sum)
		return a
	case overwrite && !a.IsSparse():
		s.BeginWrite(a, nil)
		s.addEntries(a, b)
		s.EndWrite(a, nil)
		return a
	}
	return s.addGradients(s.Dense(a), s.Dense(b), false)
}

// sumOfSparseGradients adds a term to a running total, and keeps that from growing with each pass.
// AddSparse's merge leaves repeated positions if the lists are in different orders. So those are added
// up once the total has many times as many entries as the term.
func (s *Scope) sumOfSparseGradients(total, term *Tensor) *Tensor {
	const mostTerms = 8
	sum := s.Internal().AddSparse(total, s.Cast(s.Detach(term), total.dtype))
	if e := sum.Internal().Entries(); !s.IsTracing() && !e.Coalesced && e.Values.shape[0] > mostTerms*term.Internal().Entries().Values.shape[0] {
		return s.withoutRepeats(sum)
	}
	return sum
}
