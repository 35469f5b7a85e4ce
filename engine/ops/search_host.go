package ops

import (
	"math/bits"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/dtype"
)

var bisectors = map[dtype.DType]func(s *Scope, t []*Tensor, right bool){
	dtype.Float32: bisect[float32], dtype.Float64: bisect[float64], dtype.Int32: bisect[int32], dtype.Int64: bisect[int64],
}

// insertionPointsOnHost is insertionPoints as one kernel. It returns nil if that would have to copy the sequence.
func insertionPointsOnHost(s *Scope, sorted, values *Tensor, right bool) *Tensor {
	kernel := bisectors[sorted.DType()]
	if kernel == nil || !sorted.Device().OnHost() || values.Device() != sorted.Device() || !sorted.IsContiguous() ||
		sorted.Numel() == 0 || values.Numel() == 0 || wrapped(sorted, values) {
		return nil
	}
	points := s.Empty(values.Shape(), indexOptions(values))
	s.Internal().WithValues("searchsorted", 1, func(s *Scope, t []*Tensor) { kernel(s, t, right) }, points, sorted, s.Contiguous(values))
	return points
}

func bisect[T float32 | float64 | int32 | int64](s *Scope, t []*Tensor, right bool) {
	points, sorted, values := elementsOf[int](t[0]), elementsOf[T](t[1]), elementsOf[T](t[2])
	size, width := t[1].Size(-1), t[2].Size(-1)
	pool.For(s.Internal().Context(), pool.Func(func(from, to int) {
		// Each step serves this many values, so that their reads of the sequence overlap.
		const together = 64
		for from < to {
			row := from / width
			end := min(to, from+together, (row+1)*width)
			bisectTogether(points[from:end], sorted[row*size:][:size], values[from:end], right)
			from = end
		}
	}), len(values), (1+bits.Len(uint(size)))*pool.ScalarCost)
}

// bisectTogether probes the same places as the composite, so that an unsorted sequence gives the same on each device.
func bisectTogether[T float32 | float64 | int32 | int64](points []int, sorted, values []T, right bool) {
	clear(points)
	values = values[:len(points)]
	for candidates := len(sorted) + 1; candidates > 1; candidates -= candidates / 2 {
		half := candidates / 2
		probes := sorted[half-1:]
		if right {
			for i, point := range points {
				points[i] = point + half*oneIf(probes[point] <= values[i])
			}
		} else {
			for i, point := range points {
				points[i] = point + half*oneIf(probes[point] < values[i])
			}
		}
	}
	for i, value := range values {
		if value != value { //nolint:gocritic // NaN belongs after everything.
			points[i] = len(sorted)
		}
	}
}

// oneIf compiles to no branch.
func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
