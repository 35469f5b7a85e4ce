package ops

import (
	"math"
	"slices"

	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

func scaledDotProductAttentionImpl(s *Scope, query, key, value, mask *Tensor, dropout float64, causal bool, scale *float64, grouped bool) *Tensor {
	query, key = savable(s, query), savable(s, key)
	requireAlike(query, key, value)
	requireSameDevice(query, mask)
	d := query.DType()
	requireFloat(d)
	if min(query.Rank(), key.Rank(), value.Rank()) < 2 || query.Size(-1) != key.Size(-1) || key.Size(-2) != value.Size(-2) {
		panic(errs.New(errs.Runtime, "expected shapes (..., L, E), (..., S, E) and (..., S, V), got %s, %s and %s",
			shapeOf(query), shapeOf(key), shapeOf(value)))
	}
	if mask != nil && !slices.Contains([]dtype.DType{dtype.Bool, dtype.Float32, d}, mask.DType()) {
		panic(errs.New(errs.Runtime, "attn_mask must be bool, float32 or %s, got %s", d, mask.DType()))
	}
	if scale == nil {
		scale = new(1 / math.Sqrt(float64(query.Size(-1))))
	}
	if grouped && !causal && dropout == 0 && isOneQueryPerHead(query, key, value, mask) {
		// The heads of a group become its queries, which spares a copy of a decoder's whole cache.
		queries := SqueezeDims(s, Unflatten(s, query, -3, []int{key.Size(-3), -1}), []int{-2})
		result := scaledDotProductAttentionImpl(s, queries, key, value, mask, 0, false, scale, false)
		return Unsqueeze(s, Flatten(s, result, -3, -2), -2)
	}
	headsInside := dropout == 0 && !s.Tracks(mask) && keepsHeadsInside(query, key, value)
	if !fuses(query) {
		query, key, value = widened(s, query), widened(s, key), widened(s, value)
	}
	a := attender{*scale, dropout, causal}
	mayFuse := dropout >= 0 && dropout < 1 && !s.Tracks(mask) && !s.Internal().CountsFlops() && !wrapped(mask) &&
		(dropout == 0 || s.Internal().Level() == nil)
	if grouped && sharesLongHeads(query, key, value, mask) {
		return withHeadsInside(s, s.Cast(a.byGroups(s, query, key, value, mask, mayFuse), d), headsInside)
	}
	if grouped {
		key, value = repeatHeads(s, key, query.Size(-3)), repeatHeads(s, value, query.Size(-3))
	}
	if mayFuse && attendsAsOne(query, key, value, mask) {
		return s.Cast(a.apply(s, query, key, value, mask, headsInside), d)
	}
	result := a.byOperators(s, query, key, value, mask, func(weights *Tensor) *Tensor { return Dropout(s, weights, dropout, true) })
	return withHeadsInside(s, s.Cast(result, d), headsInside)
}

func withHeadsInside(s *Scope, result *Tensor, inside bool) *Tensor {
	if inside {
		return Transpose(s, s.Contiguous(Transpose(s, result, 1, 2)), 1, 2)
	}
	return result
}

func (a attender) byOperators(s *Scope, query, key, value, mask *Tensor, drop func(weights *Tensor) *Tensor) *Tensor {
	return a.byProducts(s, query, key, value, mask, func(x, y *Tensor) *Tensor { return Matmul(s, x, y) }, drop)
}

func (a attender) byProducts(s *Scope, query, key, value, mask *Tensor, times func(x, y *Tensor) *Tensor, drop func(weights *Tensor) *Tensor) *Tensor {
	weights, blind := a.weigh(s, query, key, mask, 0, times)
	result := times(drop(weights), widened(s, value))
	if blind != nil {
		result = Where(s, blind, number(s, 0), result)
	}
	return result
}

// weigh returns the weights of some queries, which start at the position first, and marks those that see no key.
func (a attender) weigh(s *Scope, query, key, mask *Tensor, first int, times func(x, y *Tensor) *Tensor) (weights, blind *Tensor) {
	call := s.Enter("")
	scores, blind := maskScores(s, times(Mul(s, widened(s, query), number(s, a.scale)), MT(s, widened(s, key))), mask, a.causal, first)
	weights = Softmax(s, scores, -1, dtype.None)
	call.Leave(weights, blind)
	return weights, blind
}

// keepsHeadsInside reports whether the query stores each position's heads together, and PyTorch's
// fused kernel would give its result that layout. Programs then merge the heads with view.
func keepsHeadsInside(query, key, value *Tensor) bool {
	for _, t := range []*Tensor{query, key, value} {
		if t.Rank() != 4 || t.Size(0) != query.Size(0) || t.Size(3) != query.Size(3) || t.Strides()[3] != 1 {
			return false
		}
	}
	return query.Strides()[1] < query.Strides()[2]
}

// maskScores also marks the queries that a mask lets see no key. Their scores are left as they are,
// so that softmax and its gradient stay finite.
func maskScores(s *Scope, scores, mask *Tensor, causal bool, first int) (masked, blind *Tensor) {
	hidden, zero := number(s, math.Inf(-1)), s.Zeros(nil, scores.Options())
	var bias *Tensor
	if mask != nil {
		if !strides.ExpandsTo(mask.Shape(), scores.Shape()) {
			panic(errs.New(errs.Runtime, "attn_mask's shape %s doesn't broadcast to the scores', %s", shapeOf(mask), shapeOf(scores)))
		}
		if bias = atLeastVector(s, mask); mask.DType() == dtype.Bool {
			bias = Where(s, bias, zero, hidden)
		}
	}
	if causal {
		queries := Narrow(s, positions(s, first+scores.Size(-2), scores), 0, first, scores.Size(-2))
		past := Le(s, positions(s, scores.Size(-1), scores), trailedBy(s, queries, 1))
		if mask == nil {
			return plus(s, scores, Where(s, past, zero, hidden)), nil
		}
		bias = Where(s, past, bias, hidden)
	}
	if bias == nil {
		return scores, nil
	}
	blind = All(s, Eq(s, bias, hidden), []int{-1}, true)
	return plus(s, scores, Where(s, blind, zero, bias)), blind
}

// isOneQueryPerHead reports whether each head has one query, and groups of them share keys, values and mask.
func isOneQueryPerHead(query, key, value, mask *Tensor) bool {
	if min(query.Rank(), key.Rank(), value.Rank()) < 3 || query.Size(-2) != 1 || min(query.Numel(), key.Numel()) == 0 {
		return false
	}
	sharesMask := mask == nil || mask.Rank() > 0 && strides.Count(mask.Shape()[max(mask.Rank()-3, 0):mask.Rank()-1]) == 1
	return sharesMask && key.Size(-3) == value.Size(-3) && query.Size(-3)%key.Size(-3) == 0
}

// repeatHeads repeats each of t's heads, so that there are as many as the query has.
func repeatHeads(s *Scope, t *Tensor, heads int) *Tensor {
	own, dim := t.Size(-3), t.Rank()-3
	if own == 0 || heads%own != 0 {
		panic(errs.New(errs.Runtime, "the query's %d heads can't share %d heads of keys or values", heads, own))
	}
	return Flatten(s, s.Expand(Unsqueeze(s, t, dim+1), inserted(t.Shape(), dim+1, heads/own)), dim, dim+1)
}
