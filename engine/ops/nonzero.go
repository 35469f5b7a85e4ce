package ops

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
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
			pool.For(s.Internal().Context(), rangeJob(func(from, to int) {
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
		return placesInOrder(s, chosen)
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

// placesInOrder is the CPU's way, which needs no memory for the elements that are false. Threads share a
// long vector, once they know how many places come before each piece.
func placesInOrder(s *Scope, chosen *Tensor) *Tensor {
	const piece = 1 << 15
	chosen = s.Contiguous(chosen)
	whole := (chosen.Numel() - 1) / piece
	earlier := []*Tensor{}
	count := int(s.Item(Sum(s, Narrow(s, chosen, 0, whole*piece, chosen.Numel()-whole*piece), dtype.None)).Int())
	if whole > 0 {
		counts := SumDim(s, View(s, Narrow(s, chosen, 0, 0, whole*piece), []int{whole, piece}), []int{1}, false, dtype.None)
		earlier = append(earlier, Cumsum(s, counts, 0, dtype.None))
		count += int(s.Item(Select(s, earlier[0], 0, -1)).Int())
	}
	result := s.Empty([]int{count}, indexOptions(chosen))
	s.Internal().WithValues("nonzero", 1, func(s *Scope, t []*Tensor) {
		places, marks, bounds := elementsOf[int64](t[0]), elementsOf[uint8](t[1]), []int64{0}
		if len(t) > 2 {
			bounds = append(bounds, elementsOf[int64](t[2])...)
		}
		bounds = append(bounds, int64(len(places)))
		pool.For(s.Internal().Context(), rangeJob(func(from, to int) {
			for i := from; i < to; i++ {
				notePlaces(places[bounds[i]:bounds[i+1]], marks[:min((i+1)*piece, len(marks))], i*piece)
			}
		}), strides.CeilDiv(len(marks), piece), min(piece, len(marks))*pool.ScalarCost)
	}, append([]*Tensor{result, chosen}, earlier...)...)
	return result
}

// notePlaces fills places with the positions of the marks from i on. Another thread may have changed their number.
func notePlaces(places []int64, marks []uint8, i int) {
	found := 0
	for ; i < len(marks); i += 64 {
		for set := markBits(marks[i:min(i+64, len(marks))]); set != 0 && found < len(places); set &= set - 1 {
			places[found] = int64(i + bits.TrailingZeros64(set))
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
