package ops

import (
	"math"

	"gotensor/engine/cpu/memory"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
)

func greatestInBagsImpl(s *Scope, table, indices, bags *Tensor, count int) *Tensor {
	requireRank("the table", table, 2)
	requireRank("the indices", indices, 1)
	requireSameShape(indices, bags)
	requireFloat(table.DType())
	indices, bags = asIndex(s, indices, table), asIndex(s, bags, table)
	switch {
	case indices.Numel() == 0 || table.Size(1) == 0:
		return s.Zeros([]int{count, table.Size(1)}, indexOptions(table))
	case table.Device().OnHost():
		return greatestInOrder(s, table, indices, bags, count)
	}
	return greatestBySorting(s, table, indices, bags, count)
}

// greatestBySorting sorts by value and then by bag, which leaves a bag's greatest element at its start.
// It takes a few columns at a time.
func greatestBySorting(s *Scope, table, indices, bags *Tensor, count int) *Tensor {
	const temporariesPerElement = 12
	sizes := Narrow(s, occurrences(s, bags, count+1), 0, 0, count)
	starts := ClampMax(s, minus(s, Cumsum(s, sizes, 0, dtype.None), sizes), number(s, indices.Numel()-1))
	pieces := piecesFor(indices, float64(temporariesPerElement*table.Size(1)))
	return joined(s, cut(s, table, 1, pieces), 1, func(columns *Tensor) *Tensor {
		byValue := Argsort(s, IndexSelect(s, columns, 0, indices), 0, true, true)
		byBag := Argsort(s, Index(s, bags, []*Tensor{byValue}), 0, false, true)
		return Index(s, indices, []*Tensor{Gather(s, byValue, 0, IndexSelect(s, byBag, 0, starts), false)})
	})
}

// greatestInOrder is the CPU's way, which keeps each bag's greatest elements so far.
func greatestInOrder(s *Scope, table, indices, bags *Tensor, count int) *Tensor {
	winners := s.Zeros([]int{count + 1, table.Size(1)}, indexOptions(table))
	options := table.Options()
	options.DType = options.DType.Compute()
	greatest, begun := s.Zeros(winners.Shape(), options), s.Zeros([]int{count + 1}, indexOptions(table))
	for start, most := 0, itemsPerChunk(table, table.Size(1)); start < indices.Numel(); start += most {
		call := s.Enter("")
		part := func(t *Tensor) *Tensor { return s.Contiguous(Narrow(s, t, 0, start, min(most, t.Numel()-start))) }
		s.Internal().WithValues("greatest_in_bags", 3, func(s *Scope, t []*Tensor) {
			if t[1].DType() == dtype.Float32 {
				keepGreatest[float32](s, t)
			} else {
				keepGreatest[float64](s, t)
			}
		}, winners, greatest, begun, s.Cast(IndexSelect(s, table, 0, part(indices)), options.DType), part(indices), part(bags))
		call.Leave()
	}
	return Narrow(s, winners, 0, 0, count)
}

func keepGreatest[T float32 | float64](s *Scope, t []*Tensor) {
	winners, greatest, begun := vectorsOf[int64](t[0]), vectorsOf[T](t[1]), elementsOf[int64](t[2])
	rows, indices, bags := vectorsOf[T](t[3]), elementsOf[int64](t[4]), elementsOf[int64](t[5])
	// A vector routine finds the greatest in each run of one bag's rows, and those then meet the bag's best so far.
	const longestRun = 256
	var offsets [longestRun]int
	for i := range offsets {
		offsets[i] = i
	}
	memory.Require(rows.cols, 2*8)
	best, places := make([]T, rows.cols), make([]int64, rows.cols)
	pool.InOrder(s.Internal().Context(), pool.Func(func(from, to int) {
		for start, end := from, from; start < to; start = end {
			bag := int(bags[start])
			if bag < 0 || bag >= len(begun) {
				panic(errs.New(errs.Index, "there is no bag number %d", bag))
			}
			for end++; end < min(to, start+longestRun) && int(bags[end]) == bag; {
				end++
			}
			simd.ContestsOf[T](len(rows.data)).MaxPool(rows.cols, &best[0], &places[0], &rows.data[0], rows.cols, start, &offsets[0], end-start)
			won, kept, first := winners.item(bag), greatest.item(bag), begun[bag] == 0
			for k, value := range best {
				if isNaN := math.IsNaN(float64(value)); first || value > kept[k] || isNaN && !math.IsNaN(float64(kept[k])) {
					for i := places[k]; isNaN && i >= int64(start); i-- { // MaxPool gives the last NaN, and the first is wanted.
						if math.IsNaN(float64(rows.item(int(i))[k])) {
							places[k] = i
						}
					}
					won[k], kept[k] = indices[places[k]], value
				}
			}
			begun[bag] = 1
		}
	}), len(bags), rows.cols*2)
}
