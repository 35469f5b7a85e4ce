package ops

import (
	"math"

	"gotensor/engine"
	"gotensor/engine/cpu/memory"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/graph"
	"gotensor/engine/strides"
)

func triangle(s *Scope, self *Tensor, diagonal int, lower bool) *Tensor {
	requireMatrixRank("the input", self)
	rows, columns := self.Size(-2), self.Size(-1)
	diagonal = max(min(diagonal, columns), -rows)
	if offers[device.TriangleCutter](self) && !self.DType().IsFloat8() {
		result := s.Empty(self.Shape(), self.Options())
		s.Internal().Launch("triangle", 1, func(l *graph.Launch) {
			l.Backend.(device.TriangleCutter).Triangle(l.Context, l.Operands[0], l.Operands[1], diagonal, lower)
		}, operandOf(result), operandOf(self))
		return result
	}
	counting := indexOptions(self)
	if max(rows, columns) < math.MaxInt32/2 {
		counting.DType = dtype.Int32 // Twice as many fit a vector.
	}
	edge := Unsqueeze(s, sequence(s, rows, dtype.Int(diagonal), one, counting), 1)
	keep := Ge
	if lower {
		keep = Le
	}
	return packedImage(s, Where(s, keep(s, sequence(s, columns, dtype.Int(0), one, counting), edge), self, s.Number(dtype.Truth(false))), false)
}

func triangleIndices(s *Scope, rows, columns, offset int, lower bool, options engine.Options) *Tensor {
	strides.Validate([]int{rows, columns})
	options.DType = options.DType.Or(dtype.Int64)
	if options.DType == dtype.Bool {
		panic(errs.New(errs.NotImplemented, "indices can't be bools"))
	}
	if offset = max(min(offset, columns), -rows); lower {
		offset++
	}
	// In each row, the lower triangle ends and the upper one starts at the edge.
	span := func(row int) (from, to int) {
		edge := max(min(row+offset, columns), 0)
		if lower {
			return 0, edge
		}
		return edge, columns
	}
	first, end := 0, min(rows, columns-offset)
	if lower {
		first, end = max(1-offset, 0), rows
	}
	count := 0
	// Each of these rows has a pair, so a count that memory can't hold fails here, before the loop.
	memory.Require(max(end-first, 0)*min(columns, 1), 2*dtype.Int64.Size())
	for row := first; row < end && columns > 0; row++ {
		from, to := span(row)
		count += to - from
	}
	if s.Resolve(options.Device).IsMeta() {
		return s.Empty([]int{2, count}, options)
	}
	place := engine.CPU()
	if _, able := s.Internal().Backend(options.Device).(device.TriangleCutter); able {
		place = s.Resolve(options.Device)
	}
	pairs := s.Empty([]int{2, count}, engine.Options{DType: dtype.Int64, Device: place})
	if count > 0 && place.IsCPU() {
		listTriangle(s, elementsOf[int64](pairs), first, end-1, span)
	} else if count > 0 {
		shortest, longest := first, end-1
		if !lower {
			shortest, longest = longest, shortest
		}
		left, right := span(longest)
		from, to := span(shortest)
		t := device.Trapezoid{Top: first, Left: left, Height: end - first, Width: right - left, Shortest: to - from, Lower: lower}
		s.Internal().Launch("list_trapezoid", 1, func(l *graph.Launch) {
			l.Backend.(device.TriangleCutter).ListTrapezoid(l.Context, l.Operands[0], t)
		}, operandOf(pairs))
	}
	return s.Convert(pairs, engine.Conversion{DType: options.DType, Device: s.Resolve(options.Device), Pinned: options.Pinned})
}

// listTriangle writes the rows of a triangle's elements, and then their columns. Its first or last row holds the
// columns of all the others.
func listTriangle(s *Scope, values []int64, first, last int, span func(row int) (from, to int)) {
	count := len(values) / 2
	left, right := span(first)
	widest := values[count:]
	if from, to := span(last); to-from > right-left {
		left, right, widest = from, to, values[len(values)-(to-from):]
	}
	for i := range right - left {
		widest[i] = int64(left + i)
	}
	pool.For(s.Internal().Context(), pool.Func(func(half, end int) {
		for ; half < end; half++ {
			for rest, row := values[half*count:][:count], first; len(rest) > 0; row++ {
				pool.Heed()
				from, to := span(row)
				if half == 1 {
					copy(rest, widest[from-left:to-left])
				} else {
					part := rest[:to-from]
					for i := range part {
						part[i] = int64(row)
					}
				}
				rest = rest[to-from:]
			}
		}
	}), 2, count)
}
