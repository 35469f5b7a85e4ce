package cpu

import (
	"unsafe"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// distanceRun bounds the terms in one running total, and with that the rounding error.
const distanceRun = 64

func (backend) Distances(c *device.Context, out, a, b device.Operand, p float64) {
	const cachedElements, unit = 1 << 15, 64
	depth, columns := b.Shape[1], b.Shape[2]
	j := differencing{out, a, b, int(min(p, simd.GreatestNorm)), min(columns, max(2, cachedElements/depth/unit)*unit)}
	if j.norm == simd.GreatestNorm && len(out.Shape) == 3 {
		j.norm = simd.GreatestKnownNorm // PyTorch's cdist passes over a NaN, and its pdist doesn't.
	}
	items, cost := a.Shape[0]*strides.CeilDiv(columns, j.width)*a.Shape[1], j.width*depth/2+16
	if out.DType == dtype.Float32 {
		pool.For(c, differences[float32]{j}, items, cost)
	} else {
		pool.For(c, differences[float64]{j}, items, cost)
	}
}

type differencing struct {
	out, a, b   device.Operand
	norm, width int
}

func cellOf[T any](x *device.Operand, batch, row, column int) *T {
	return simd.Offset(at[T](x.Addr), batch*x.Strides[0]+row*x.Strides[1]+column*x.Strides[2])
}

// pairPlace returns where a row and a later one are among the pairs of so many.
func pairPlace(rows, row, later int) int { return row*(2*rows-row-3)/2 + later - 1 }

// differences is the job of Distances. An item is a row of a, against some columns of b.
type differences[T floating] struct{ differencing }

func (j differences[T]) Run(from, to int) {
	add, rows, depth, columns := simd.DistancesOf[T]()[j.norm].Add, j.a.Shape[1], j.a.Shape[2], j.b.Shape[2]
	for item, across := from, strides.CeilDiv(columns, j.width); item < to; item++ {
		batch, left, row := item/rows/across, item/rows%across*j.width, item%rows
		end := min(left+j.width, columns)
		var out *T
		if len(j.out.Shape) == 3 {
			out = cellOf[T](&j.out, batch, row, left)
		} else if left = max(left, row+1); left < end {
			out = simd.Offset(at[T](j.out.Addr), pairPlace(rows, row, left))
		} else {
			continue
		}
		clear(unsafe.Slice(out, end-left))
		for k := 0; k < depth; k += distanceRun {
			pool.Heed()
			add(out, cellOf[T](&j.b, batch, k, left), j.b.Strides[1], end-left, min(distanceRun, depth-k),
				cellOf[T](&j.a, batch, row, k), j.a.Strides[2])
		}
	}
}

func (backend) DistanceGradient(c *device.Context, out, a, b, grad, distances device.Operand, p float64) {
	j := sloping{out, a, b, grad, distances, int(min(p, simd.GreatestNorm))}
	items, cost := a.Shape[0]*a.Shape[1], b.Shape[1]*(b.Shape[2]+16)
	if out.DType == dtype.Float32 {
		pool.For(c, slopes[float32]{j}, items, cost)
	} else {
		pool.For(c, slopes[float64]{j}, items, cost)
	}
}

type sloping struct {
	out, a, b, grad, distances device.Operand
	norm                       int
}

// slopes is the job of DistanceGradient. An item is a row of a. A run of b's rows serves several before the next is read.
type slopes[T floating] struct{ sloping }

func (j slopes[T]) Run(from, to int) {
	const together, cachedElements = 32, 1 << 15
	add, rows, others, depth := simd.DistancesOf[T]()[j.norm].AddSlopes, j.a.Shape[1], j.b.Shape[1], j.b.Shape[2]
	run, room := min(max(cachedElements/depth, 8), distanceRun), make([]T, 2*distanceRun)
	out, a := device.Slice[T](j.out.Addr, to*depth), device.Slice[T](j.a.Addr, to*depth)
	clear(out[from*depth:])
	for ; from < to; from += together {
		for first := 0; first < others; first += run {
			pool.Heed()
			count := min(run, others-first)
			weights, lengths := room[:count], room[distanceRun:][:count]
			for item := from; item < min(from+together, to); item++ {
				batch, row := item/rows, item%rows
				if gatherPairs(weights, &j.grad, rows, batch, row, first); j.norm != simd.TaxicabNorm {
					gatherPairs(lengths, &j.distances, rows, batch, row, first)
				}
				addRows := func(start, end int) {
					if start < end {
						add(&out[item*depth], &a[item*depth], cellOf[T](&j.b, batch, first+start, 0), depth, depth, end-start, &weights[start], &lengths[start])
					}
				}
				// A row is no pair with itself: an infinite one's difference would be NaN.
				if own := row - first; len(j.grad.Shape) == 1 && own >= 0 && own < count {
					addRows(0, own)
					addRows(own+1, count)
				} else {
					addRows(0, count)
				}
			}
		}
	}
}

// gatherPairs copies the values for a row and each of the other matrix's, from the first on.
func gatherPairs[T floating](values []T, x *device.Operand, rows, batch, row, first int) {
	if len(x.Shape) == 3 {
		start, step := cellOf[T](x, batch, row, first), x.Strides[2]
		if step == 1 {
			copy(values, unsafe.Slice(start, len(values)))
			return
		}
		for i := range values {
			values[i] = *simd.Offset(start, i*step)
		}
		return
	}
	all, earlier := device.Slice[T](x.Addr, x.Shape[0]), min(max(row-first, 0), len(values))
	place, step := pairPlace(rows, first, row), rows-first-2
	for i := range values[:earlier] {
		values[i], place, step = *simd.Offset(&all[0], place), place+step, step-1
	}
	if values, first = values[earlier:], first+earlier; len(values) > 0 && first == row {
		values[0], values, first = 0, values[1:], first+1
	}
	if len(values) > 0 {
		copy(values, all[pairPlace(rows, row, first):])
	}
}
