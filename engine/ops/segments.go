package ops

import (
	"math"
	"slices"

	"gotensor/engine/dtype"
	"gotensor/engine/errs"
)

// segmentReductions gives each reduction's name in scatter_reduce, and the value that it starts from.
var segmentReductions = map[string]struct {
	name  string
	start float64
}{
	"sum": {"sum", 0}, "mean": {"sum", 0}, "prod": {"prod", 1},
	"max": {"amax", math.Inf(-1)}, "amax": {"amax", math.Inf(-1)},
	"min": {"amin", math.Inf(1)}, "amin": {"amin", math.Inf(1)},
}

func segmentReduceImpl(s *Scope, data *Tensor, reduce string, lengths, indices, offsets *Tensor, axis int, unsafe bool, initial *float64) *Tensor {
	reduction, known := segmentReductions[reduce]
	if !known {
		panic(errs.New(errs.Runtime, "expected sum, mean, prod, max or min, got %q", reduce))
	}
	if indices != nil || lengths == nil && offsets == nil {
		panic(errs.New(errs.Runtime, "expected lengths or offsets, and no indices"))
	}
	requireFloat(data.DType())
	axis = existingDim(data, axis)
	bounds := segmentBounds(s, data, lengths, offsets, axis, unsafe)
	count, padding := bounds.Size(axis)-1, withLeadingOnes(nil, data.Rank()-axis-1)
	spread := func(t *Tensor) *Tensor { return Reshape(s, t, slices.Concat(t.Shape(), padding)) }

	// Two more segments take the elements before the first bound and after the last.
	places := s.Contiguous(s.Expand(positions(s, data.Size(axis), data), data.Shape()[:axis+1]))
	segments := s.Expand(spread(Searchsorted(s, bounds, places, false, true, "", nil)), data.Shape())
	starts := Full(s, withSize(data.Shape(), axis, count+2), dtype.Float(valueOr(initial, reduction.start)), data.Options())
	result := Narrow(s, ScatterReduce(s, starts, axis, segments, data, reduction.name, true), axis, 1, count)
	if reduce != "mean" {
		return s.Contiguous(result)
	}
	sizes := spread(Diff(s, bounds, 1, axis, nil, nil))
	if initial != nil {
		sizes = ClampMin(s, sizes, number(s, 1))
	}
	return Div(s, result, sizes)
}

// segmentBounds returns where each segment starts, and where the last one ends.
func segmentBounds(s *Scope, data, lengths, offsets *Tensor, axis int, unsafe bool) *Tensor {
	given := offsets
	if given == nil {
		given = lengths
	}
	if given.Rank() != axis+1 || !slices.Equal(given.Shape()[:axis], data.Shape()[:axis]) || offsets != nil && offsets.Size(axis) == 0 {
		panic(errs.New(errs.Runtime, "segments of shape %s don't describe dimension %d of shape %s", shapeOf(given), axis, shapeOf(data)))
	}
	if given = asIndex(s, given, data); offsets != nil {
		return s.Contiguous(given)
	}
	bounds := Cumsum(s, ConstantPadNd(s, given, []int{1, 0}, dtype.Int(0)), axis, dtype.None)
	if !unsafe && !onMeta(data) && (!holds(s, Ge(s, given, number(s, 0))) || !holds(s, Eq(s, Select(s, bounds, axis, -1), number(s, data.Size(axis))))) {
		panic(errs.New(errs.Runtime, "the lengths must add up to %d, and none may be negative", data.Size(axis)))
	}
	return bounds
}
