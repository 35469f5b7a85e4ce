package ops

import (
	"slices"

	"gotensor/engine/cpu/memory"
)

// A composite works on a large tensor piece by piece, so that its temporaries stay small.

// piecesFor returns how many pieces to cut x into, if each of its elements needs so many temporary ones.
func piecesFor(x *Tensor, growth float64) int {
	if onMeta(x) {
		return 1
	}
	elements := float64(1 << 20)
	if !x.Device().OnHost() {
		elements *= 32 // Launches cost more, and there is no cache to fit.
	}
	const mostPieces = 1 << 12
	return int(min(float64(x.Numel())*growth/elements, mostPieces))
}

// cut returns x in about count pieces along a dimension.
func cut(s *Scope, x *Tensor, dim, count int) []*Tensor {
	if count < 2 {
		return []*Tensor{x}
	}
	return Split(s, x, max(x.Size(dim)/count, 1), dim)
}

// combineTaps resizes a dimension of x. Places is (taps, new size), and combine reduces the taps
// that [takeTaps] gives for a piece.
func combineTaps(s *Scope, x *Tensor, along int, places *Tensor, combine func(taps *Tensor) *Tensor) *Tensor {
	count := piecesFor(x, float64(places.Numel())/float64(x.Size(along)))
	for dim, size := range x.Shape() {
		if count < 2 || size < 2 || dim == along {
			continue
		}
		if x.Device().OnHost() { // A result that can't fit is refused before any work.
			memory.Require(x.Numel()/x.Size(along), places.Size(1)*x.DType().Size())
		}
		return joined(s, cut(s, x, dim, count), dim, func(piece *Tensor) *Tensor {
			return combineTaps(s, piece, along, places, combine)
		})
	}
	return combine(takeTaps(s, x, along, places))
}

// joined returns the results of work on pieces, one after another. Along dim, each is as long as its piece.
func joined(s *Scope, pieces []*Tensor, dim int, work func(*Tensor) *Tensor) *Tensor {
	alone := func(s *Scope, piece *Tensor) *Tensor {
		call := s.Enter("")
		result := work(piece)
		call.Leave(result)
		return result
	}
	first := alone(s, pieces[0])
	switch {
	case len(pieces) == 1:
		return first
	case mayRecord(s, first):
		return Cat(s, slices.Insert(eachOf(s, pieces[1:], alone), 0, first), dim)
	}
	total := 0
	for _, piece := range pieces {
		total += piece.Size(dim)
	}
	result, start := s.Empty(withSize(first.Shape(), dim, total), first.Options()), 0
	for i, piece := range pieces {
		call, part := s.Enter(""), first
		if i > 0 {
			part = work(piece)
		}
		s.Internal().Copy(Narrow(s, result, dim, start, piece.Size(dim)), part, false)
		start += piece.Size(dim)
		call.Leave()
	}
	return result
}
