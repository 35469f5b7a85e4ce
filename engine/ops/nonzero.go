package ops

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

func nonzeroImpl(s *Scope, self *Tensor) *Tensor {
	if requireData(self); self.Numel() == 0 {
		return s.Empty([]int{0, self.Rank()}, indexOptions(self))
	}
	flat := truePlaces(s, Reshape(s, truthsOf(s, self), []int{-1}))
	result := s.EmptyStrided([]int{flat.Numel(), self.Rank()}, []int{1, flat.Numel()}, indexOptions(self))
	if shape := slices.Clone(self.Shape()); self.Device().OnHost() && result.Numel() > 0 {
		s.Internal().WithValues("unravel", 1, func(s *Scope, t []*Tensor) {
			coordinates, places := elementsOf[int64](t[0]), elementsOf[int64](t[1])
			pool.For(s.Internal().Context(), pool.Func(func(from, to int) {
				first := coordinates[from:to]
				copy(first, places[from:to])
				for dim := len(shape) - 1; dim > 0; dim-- {
					divideRising(first, coordinates[dim*len(places)+from:], int64(shape[dim]))
				}
			}), len(places), len(shape)*pool.ScalarCost)
		}, result, flat)
		return result
	}
	for dim, size := range slices.Backward(self.Shape()) {
		if dim == 0 {
			s.Internal().Copy(Select(s, result, 1, 0), flat, false)
			break
		}
		FmodOut(s, Select(s, result, 1, dim), flat, number(s, size))
		flat = truncDivideOp(s, flat, number(s, size))
	}
	return result
}

// divideRising replaces numbers by their quotients, which in a rising series seldom change.
func divideRising(numbers, remainders []int64, divisor int64) {
	var quotient, multiple int64
	remainders = remainders[:len(numbers)]
	for i, n := range numbers {
		if n-multiple >= divisor {
			quotient = int64(uint64(n) / uint64(divisor))
			multiple = quotient * divisor
		}
		numbers[i], remainders[i] = quotient, n-multiple
	}
}

// truePlaces returns where a vector of bools, which has elements, is true.
func truePlaces(s *Scope, chosen *Tensor) *Tensor {
	if chosen.Device().OnHost() {
		return keepMarked(s, chosen, nil)
	}
	return placesByRank(s, chosen)
}

// placesByRank sends each true element to the slot of its rank among those, and the rest to slot 0.
// It takes a long vector in pieces, since a rank and a position are 16 times the size of a bool.
func placesByRank(s *Scope, chosen *Tensor) *Tensor {
	const pieceLength = 1 << 22
	if chosen.Numel() <= pieceLength {
		ranks := Cumsum(s, chosen, 0, dtype.None)
		count := int(s.Item(Select(s, ranks, 0, -1)).Int())
		slots := s.Empty([]int{count + 1}, indexOptions(chosen))
		scatterAlong(s, slots, 0, MulInPlace(s, ranks, chosen), positions(s, chosen.Numel(), chosen), false)
		return Narrow(s, slots, 0, 1, count)
	}
	count := int(s.Item(Sum(s, chosen, dtype.None)).Int())
	slots, earlier := s.Empty([]int{count + 1}, indexOptions(chosen)), s.Zeros(nil, indexOptions(chosen))
	for i, piece := range Split(s, chosen, pieceLength, 0) {
		call := s.Enter("")
		ranks := AddInPlace(s, Cumsum(s, piece, 0, dtype.None), earlier, one)
		s.Internal().Copy(earlier, Select(s, ranks, 0, -1), false)
		places := sequence(s, piece.Numel(), dtype.Int(i*pieceLength), one, indexOptions(piece))
		scatterAlong(s, slots, 0, MulInPlace(s, ranks, piece), places, false)
		call.Leave()
	}
	return Narrow(s, slots, 0, 1, count)
}

// keepsMarked reports whether keepMarked can take the elements of t.
func keepsMarked(s *Scope, t *Tensor) bool {
	return t.Device().OnHost() && t.Numel() > 0 && t.DType().Size() <= 8 && !mayRecord(s, t)
}

// keepMarked returns elements[chosen] on the CPU, for two vectors. If elements is nil, it returns the indices
// where chosen is true. It first counts the true ones in each piece, so that threads know where to write.
func keepMarked(s *Scope, chosen, elements *Tensor) *Tensor {
	const piece = 1 << 15
	chosen = s.Contiguous(chosen)
	whole, options, tensors, keep := (chosen.Numel()-1)/piece, indexOptions(chosen), []*Tensor{nil, chosen}, notePlaces
	count := int(s.Item(Sum(s, Narrow(s, chosen, 0, whole*piece, chosen.Numel()-whole*piece), dtype.None)).Int())
	if whole > 0 {
		counts := SumDim(s, View(s, Narrow(s, chosen, 0, 0, whole*piece), []int{whole, piece}), []int{1}, false, dtype.None)
		tensors = append(tensors, Cumsum(s, counts, 0, dtype.None))
		count += int(s.Item(Select(s, tensors[2], 0, -1)).Int())
	}
	if elements != nil {
		options, tensors = elements.Options(), append(tensors, s.Contiguous(elements))
		keep = [...]keeper{1: copyMarked[uint8], 2: copyMarked[uint16], 4: copyMarked[uint32], 8: copyMarked[uint64]}[elements.DType().Size()]
	}
	result := s.Empty([]int{count}, options)
	tensors[0] = result
	s.Internal().WithValues("nonzero", 1, func(s *Scope, t []*Tensor) {
		marks, bounds := elementsOf[uint8](t[1]), []int{0}
		if whole > 0 {
			bounds = append(bounds, elementsOf[int](t[2])...)
		}
		bounds = append(bounds, count)
		out, in := t[0].Internal().Address(), t[len(t)-1].Internal().Address()
		pool.For(s.Internal().Context(), pool.Func(func(from, to int) {
			for i := from; i < to; i++ {
				keep(out, in, marks[:min((i+1)*piece, len(marks))], i*piece, bounds[i], bounds[i+1])
			}
		}), whole+1, min(piece, len(marks))*pool.ScalarCost)
	}, tensors...)
	return result
}

// keeper fills a range of out for the marks from start on. Another thread may have changed their number.
type keeper = func(out, in uintptr, marks []uint8, start, from, to int)

func copyMarked[T any](out, in uintptr, marks []uint8, start, from, to int) {
	kept, elements, found := device.Slice[T](out, to)[from:], device.Slice[T](in, len(marks)), 0
	for i := start; i < len(marks); i += 64 {
		set := markBits(marks[i:min(i+64, len(marks))])
		if set == math.MaxUint64 {
			found += copy(kept[found:], elements[i:i+64])
			continue
		}
		for ; set != 0 && found < len(kept); set &= set - 1 {
			kept[found] = elements[i+bits.TrailingZeros64(set)]
			found++
		}
	}
	clear(kept[found:])
}

func notePlaces(out, _ uintptr, marks []uint8, start, from, to int) {
	places, found := device.Slice[int](out, to)[from:], 0
	for i := start; i < len(marks); i += 64 {
		for set := markBits(marks[i:min(i+64, len(marks))]); set != 0 && found < len(places); set &= set - 1 {
			places[found] = i + bits.TrailingZeros64(set)
			found++
		}
	}
	clear(places[found:])
}

// markBits returns a bit for each of up to 64 bytes, which is set unless that is zero.
func markBits(marks []uint8) (set uint64) {
	const lowBits, gatherTops = 0x7f7f7f7f7f7f7f7f, 0x0002040810204081
	i := 0
	for ; i+8 <= len(marks); i += 8 {
		word := binary.LittleEndian.Uint64(marks[i:])
		set |= ((word&lowBits + lowBits) | word) &^ lowBits * gatherTops >> 56 << (i & 63)
	}
	for ; i < len(marks); i++ {
		set |= uint64(min(marks[i], 1)) << i
	}
	return set
}
