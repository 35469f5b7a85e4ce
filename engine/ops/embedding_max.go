package ops

import (
	"math"
	"slices"

	"gotensor/engine/cpu/memory"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/graph"
)

func greatestInBagsImpl(s *Scope, table, indices, starts *Tensor, count, padding int) (winners, sizes *Tensor) {
	indices, starts = checkedBags(s, table, indices, starts, count)
	sizes = s.Empty([]int{count}, indexOptions(table))
	if !offers[device.BagComparer](table) {
		bags := s.Empty(indices.Shape(), indexOptions(table))
		s.Internal().WithValues("assign_bags", 2, func(_ *Scope, t []*Tensor) { assignBags(t, int64(padding)) }, bags, sizes, indices, starts)
		return greatestInOrder(s, table, indices, bags, count), sizes
	}
	winners = s.Empty([]int{count, table.Size(1)}, indexOptions(table))
	s.Internal().Launch("greatest_in_bags", 2, func(l *graph.Launch) {
		bags := device.Bags{Table: l.Operands[2], Indices: l.Operands[3], Starts: l.Operands[4], Padding: padding}
		l.Backend.(device.BagComparer).GreatestInBags(l.Context, l.Operands[0], l.Operands[1], &bags)
	}, operandOf(winners), operandOf(sizes), operandOf(table), operandOf(indices), operandOf(starts))
	return winners, sizes
}

// assignBags writes each index's bag and each bag's size, from the indices and the starts. What belongs to no bag goes to one more.
func assignBags(t []*Tensor, padding int64) {
	bags, sizes, indices, starts := elementsOf[int](t[0]), elementsOf[int](t[1]), elementsOf[int64](t[2]), elementsOf[int](t[3])
	clear(sizes)
	end := len(indices)
	for bag, start := range slices.Backward(starts) {
		if start < 0 || start > end || bag == 0 && start != 0 {
			panic(errs.New(errs.Runtime, "offsets must rise from 0 to at most %d", len(indices)))
		}
		for at := start; at < end; at++ {
			if bags[at] = len(sizes); bag < len(sizes) && indices[at] != padding {
				bags[at] = bag
				sizes[bag]++
			}
		}
		end = start
	}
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
