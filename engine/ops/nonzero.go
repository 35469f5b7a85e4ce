package ops

import (
	"encoding/binary"
	"slices"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/dtype"
)

func nonzeroImpl(s *Scope, self *Tensor) *Tensor {
	if requireData(self); self.Numel() == 0 {
		return s.Empty([]int{0, self.Rank()}, indexOptions(self))
	}
	flat := truePlaces(s, Reshape(s, s.Cast(self, dtype.Bool), []int{-1}))
	result := s.EmptyStrided([]int{flat.Numel(), self.Rank()}, []int{1, flat.Numel()}, indexOptions(self))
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

// placesInOrder is the CPU's way, which needs no memory for the elements that are false.
func placesInOrder(s *Scope, chosen *Tensor) *Tensor {
	chosen = s.Contiguous(chosen)
	count := int(s.Item(Sum(s, chosen, dtype.None)).Int())
	slots := s.Zeros([]int{count + 1}, indexOptions(chosen))
	s.Internal().WithValues("nonzero", 1, func(s *Scope, t []*Tensor) {
		places, marks, found := elementsOf[int64](t[0]), elementsOf[uint8](t[1]), 0
		pool.InOrder(s.Internal().Context(), rangeJob(func(from, to int) {
			found = notePlaces(places, found, marks[:to], from)
		}), len(marks), pool.ScalarCost)
	}, slots, chosen)
	return Narrow(s, slots, 0, 0, count)
}

// notePlaces appends the positions of the marks from i on to the first found of places, and returns
// their new number. The last place is spare: it spares a branch, and takes what another thread has added.
func notePlaces(places []int64, found int, marks []uint8, i int) int {
	const word = 8
	for ; i < len(marks); i += word {
		part := marks[i:min(i+word, len(marks))]
		if len(part) == word && binary.NativeEndian.Uint64(part) == 0 {
			continue
		}
		for k, mark := range part {
			places[found] = int64(i + k)
			found = min(found+int(min(mark, 1)), len(places)-1)
		}
	}
	return found
}
