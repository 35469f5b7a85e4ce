package simd

import (
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

// Leaf folds elements where they lie, widening them in registers. Its twins are the routines of [Linear].
type Leaf struct {
	// Fold sets out to the total of each of in's rows, which start rowBytes apart, or if down is set to that of
	// each column. The width is at least Lanes. A total of narrow integers has at most 2^15 terms.
	Fold  func(out, in uintptr, rowBytes, width, height int, down bool)
	Total dtype.DType
	Lanes int
}

// leaves is indexed by the fold, the term, the elements' dtype, and whether they are widened past their compute type.
var leaves [device.Min + 1][device.Squares + 1][dtype.Float64 + 1][2]*Leaf

// LeafFor returns a routine whose totals convert to those that would be calculated in compute, or nil.
func LeafFor(op device.Fold, term device.Term, in, compute dtype.DType) *Leaf {
	switch {
	case in > dtype.Float64:
		return nil
	case in.Compute() == compute:
		return leaves[op][term][in][0]
	case compute == dtype.Float64:
		return leaves[op][term][in][1]
	}
	return nil
}

// PickedMixer sets out to the sum of some rows, each times its weight. Rows is an array of their addresses.
// Out and the weights have the rows' compute type, and the width is at least a vector of that.
type PickedMixer func(out, rows, weights uintptr, width, count int)

var pickedMixers map[dtype.DType]PickedMixer

// PickedMixerFor returns the routine for rows of a dtype, or nil. Its twin is [Linear.MixRows].
func PickedMixerFor(d dtype.DType) PickedMixer { return pickedMixers[d] }

// Bounds finds both extremes in one pass. Its twins are the leaves for each.
type Bounds struct {
	// Find sets out to the least and the greatest of n elements, which are at least Lanes.
	Find  func(out, in uintptr, n int)
	Total dtype.DType
	Lanes int
}

var bounds [dtype.Float64 + 1]Bounds

// BoundsFor returns the routine for a dtype, whose Find may be nil.
func BoundsFor(d dtype.DType) Bounds {
	if d > dtype.Float64 {
		return Bounds{}
	}
	return bounds[d]
}

// ScaleWidened multiplies n elements by a factor, in float64.
var ScaleWidened = scaleWidened

func scaleWidened(n int, out, in *float32, factor float64) {
	for i, v := range row(in, 0, n) {
		*Offset(out, i) = float32(float64(v) * factor)
	}
}
