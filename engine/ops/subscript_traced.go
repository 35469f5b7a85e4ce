package ops

import (
	"slices"

	"gotensor/engine"
	"gotensor/engine/dtype"
)

// pick is one position of a dimension, copied, for a trace that doesn't know which.
type pick struct {
	source, index, copy *Tensor
	indices             []*Tensor
}

func newPick(s *Scope, source *Tensor, dim int, index *Tensor) pick {
	position := s.Convert(Unsqueeze(s, index, 0), engine.Conversion{DType: dtype.Int64, Device: source.Device()})
	indices := append(make([]*Tensor, dim), position)
	return pick{source, index, Index(s, source, indices), indices}
}

// putBack ends an assignment of value to picks of self.
func putBack(s *Scope, picks []pick, self, value *Tensor) {
	if picks != nil {
		s.Internal().PutBack(value, self, picks[len(picks)-1].index)
	}
	for _, p := range slices.Backward(picks) {
		IndexPutInPlace(s, p.source, p.indices, p.copy, false)
	}
}

// blends assigns through one mask without counting its places, if they all get the same value.
func blends(s *Scope, t *Tensor, indices []*Tensor, value *Tensor) bool {
	dim := len(indices) - 1
	mask := indices[dim]
	rest := t.Rank() - dim - mask.Rank()
	value = withoutSpareDims(s, value, rest)
	if !isMask(mask) || slices.ContainsFunc(indices[:dim], func(index *Tensor) bool { return index != nil }) ||
		value.Rank() > rest || !slices.Equal(mask.Shape(), t.Shape()[dim:t.Rank()-rest]) ||
		value.Rank() > 0 && value.DType() != t.DType() {
		return false
	}
	mask = s.Convert(mask, engine.Conversion{DType: dtype.Bool, Device: t.Device()})
	for range rest {
		mask = Unsqueeze(s, mask, -1)
	}
	s.CopyFrom(t, Where(s, mask, s.Convert(value, engine.Conversion{DType: t.DType(), Device: t.Device()}), t), false)
	return true
}
