package ops

import (
	"slices"

	"gotensor/engine/strides"
)

// sharesLongHeads reports whether groups of query heads share keys and values, and repeating those would
// take far more memory than the queries have, and more than the mask needs in [attender.byGroups].
func sharesLongHeads(query, key, value, mask *Tensor) bool {
	if query.Rank() != 4 || key.Rank() != 4 || value.Rank() != 4 || min(query.Numel(), key.Numel(), value.Numel()) == 0 {
		return false
	}
	heads, length := query.Size(1), query.Size(2)
	if key.Size(0) != query.Size(0) || !slices.Equal(key.Shape()[:2], value.Shape()[:2]) || heads == key.Size(1) ||
		heads%key.Size(1) != 0 || key.Size(2) < 2*length {
		return false
	}
	return mask == nil || length <= key.Size(3)+value.Size(3) && strides.ExpandsTo(mask.Shape(), withSize(query.Shape(), 3, key.Size(2)))
}

// byGroups makes each group of heads an item of the batch, so that its keys and values need no copies.
func (a attender) byGroups(s *Scope, query, key, value, mask *Tensor, mayFuse bool) *Tensor {
	batch, groups, members, length := query.Size(0), key.Size(1), query.Size(1)/key.Size(1), query.Size(2)
	regrouped := func(t *Tensor, heads int) *Tensor {
		return Reshape(s, t, []int{batch * groups, heads, t.Size(2), t.Size(3)})
	}
	shape := withSize(query.Shape(), 3, value.Size(3))
	query, key, value = regrouped(query, members), regrouped(key, 1), regrouped(value, 1)
	if mask != nil && mask.Rank() > 2 {
		mask = Reshape(s, mask, withLeadingOnes(mask.Shape(), 4))
		heads := min(mask.Size(1), members)
		mask = regrouped(s.Expand(mask, []int{batch, groups * heads, mask.Size(2), mask.Size(3)}), heads)
	}
	shared := func(t *Tensor) *Tensor { return s.Expand(t, withSize(t.Shape(), 1, members)) }
	if mayFuse && attendsAsOne(query, shared(key), shared(value), mask) {
		return Reshape(s, a.apply(s, query, shared(key), shared(value), mask, false), shape)
	}
	// In each product, the members of a group are more rows of one matrix.
	times := func(rows, matrix *Tensor) *Tensor {
		product := Matmul(s, Flatten(s, rows, 1, 2), SqueezeDims(s, matrix, []int{1}))
		return Unflatten(s, product, 1, []int{members, length})
	}
	return Reshape(s, a.byProducts(s, query, key, value, mask, times, func(weights *Tensor) *Tensor {
		return Dropout(s, weights, a.dropout, true)
	}), shape)
}
