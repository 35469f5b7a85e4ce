package simd

import (
	"math"
	"unsafe"

	"gotensor/engine/dtype"
)

// ColumnStep takes n adjacent elements of out, x and grad, as they are stored, and those of four arrays of T.
type ColumnStep[T Float] func(n int, out, x, grad *byte, a, b, c, d *T)

// ColumnSteps holds the passes of a normalisation in which each element of a row has other statistics.
type ColumnSteps[T Float] struct {
	Sum      ColumnStep[T] // b += x
	Spread   ColumnStep[T] // b += (x-a)²
	Moments  ColumnStep[T] // b += grad, and c += grad*(x-a)
	Rescale  ColumnStep[T] // out = (x-a)*b + c
	Recentre ColumnStep[T] // out = (x-a)*b + c + grad*d
}

// columnSteps holds a *ColumnSteps of its compute type for each floating dtype.
var columnSteps = [...]any{
	dtype.Float16:  portableColumnSteps(dtype.Half.Float32, dtype.ToHalf),
	dtype.BFloat16: portableColumnSteps(dtype.Brain.Float32, dtype.ToBrain),
	dtype.Float32:  portableColumnSteps(same[float32], same[float32]),
	dtype.Float64:  portableColumnSteps(same[float64], same[float64]),
}

func same[T Float](x T) T { return x }

// ColumnStepsFor returns the fastest steps for a dtype whose compute type is T.
func ColumnStepsFor[T Float](stored dtype.DType) *ColumnSteps[T] {
	return columnSteps[stored].(*ColumnSteps[T])
}

func portableColumnSteps[Stored any, T Float](widen func(Stored) T, round func(T) Stored) *ColumnSteps[T] {
	cell := func(array *byte, i int) *Stored { return Offset((*Stored)(unsafe.Pointer(array)), i) }
	fma := func(x, y, z T) T { return T(math.FMA(float64(x), float64(y), float64(z))) }
	return &ColumnSteps[T]{
		Sum: func(n int, _, x, _ *byte, _, b, _, _ *T) {
			for i := range n {
				*Offset(b, i) += widen(*cell(x, i))
			}
		},
		Spread: func(n int, _, x, _ *byte, a, b, _, _ *T) {
			for i, centre := range unsafe.Slice(a, n) {
				gap := widen(*cell(x, i)) - centre
				*Offset(b, i) = fma(gap, gap, *Offset(b, i))
			}
		},
		Moments: func(n int, _, x, grad *byte, a, b, c, _ *T) {
			for i, centre := range unsafe.Slice(a, n) {
				g := widen(*cell(grad, i))
				*Offset(b, i), *Offset(c, i) = *Offset(b, i)+g, fma(g, widen(*cell(x, i))-centre, *Offset(c, i))
			}
		},
		Rescale: func(n int, out, x, _ *byte, a, b, c, _ *T) {
			for i, centre := range unsafe.Slice(a, n) {
				*cell(out, i) = round(fma(widen(*cell(x, i))-centre, *Offset(b, i), *Offset(c, i)))
			}
		},
		Recentre: func(n int, out, x, grad *byte, a, b, c, d *T) {
			for i, centre := range unsafe.Slice(a, n) {
				line := fma(widen(*cell(x, i))-centre, *Offset(b, i), *Offset(c, i))
				*cell(out, i) = round(fma(widen(*cell(grad, i)), *Offset(d, i), line))
			}
		},
	}
}

// installColumnSteps has routines, in the order of the fields, do the whole vectors.
func installColumnSteps[T Float](stored dtype.DType, vectors ...ColumnStep[T]) {
	steps, size := ColumnStepsFor[T](stored), stored.Size()
	for i, step := range []*ColumnStep[T]{&steps.Sum, &steps.Spread, &steps.Moments, &steps.Rescale, &steps.Recentre} {
		whole, rest := vectors[i], *step
		*step = func(n int, out, x, grad *byte, a, b, c, d *T) {
			k := n &^ (VectorBytes/int(unsafe.Sizeof(T(0))) - 1)
			if k > 0 {
				whole(k, out, x, grad, a, b, c, d)
			}
			if k < n {
				rest(n-k, Offset(out, k*size), Offset(x, k*size), Offset(grad, k*size), Offset(a, k), Offset(b, k), Offset(c, k), Offset(d, k))
			}
		}
	}
}
