package simd

import (
	"unsafe"

	"gotensor/engine/dtype"
)

// Summand lists the types in which products are added up. The narrow integers wrap around.
type Summand interface{ Number | int32 | int16 }

// ThinWidth is how many columns Thin.Dots takes, and how many vectors wide a tile of Thin.Mixes is.
const ThinWidth = 4

// ThinColumns returns the columns in a tile of Thin.Mixes.
func ThinColumns[T Summand]() int { return ThinWidth * VectorBytes / int(unsafe.Sizeof(T(0))) }

// Thin holds the routines that multiply a few rows, a, by a matrix, b, which they read where it lies and in
// its own dtype. They add to totals. The elements in a row of a are adjacent, and bStep counts bytes.
type Thin[T Summand] struct {
	// Size is that of b's elements.
	Size int
	// Dots takes ThinWidth columns, each of adjacent elements and at least a vector of T deep. Totals has a row
	// of as many for each of a's. Prefetching starts ahead bytes into each column, and moves on by pace
	// for every two vectors of each group of GroupRows rows.
	Dots func(rows, depth int, totals, a *T, aStep int, b *byte, bStep, ahead, pace int)
	// Mixes takes rows of adjacent elements, some tiles wide. Totals is (tiles, rows, ThinColumns).
	Mixes     func(rows, depth, tiles int, totals, a *T, aStep int, b *byte, bStep int)
	GroupRows int
}

var thins = portableThins()

// ThinOf returns the routines for b's dtype, or nil unless that is added up in T.
func ThinOf[T Summand](d dtype.DType) *Thin[T] {
	if int(d) >= len(thins) {
		return nil
	}
	routines, _ := thins[d].(*Thin[T])
	return routines
}

func portableThins() (all [dtype.Float64 + 1]any) {
	half := func(d dtype.DType) *Thin[float32] {
		return portableThin(func(x *uint16) float32 { return float32(dtype.Load(d, unsafe.Pointer(x)).Float()) })
	}
	all[dtype.Float16], all[dtype.BFloat16] = half(dtype.Float16), half(dtype.BFloat16)
	all[dtype.Float32], all[dtype.Float64] = portableThin(itself[float32]), portableThin(itself[float64])
	all[dtype.Int32], all[dtype.Int16] = portableThin(itself[int32]), portableThin(itself[int16])
	// A byte's sign has no effect on the low byte of a result.
	all[dtype.Int8] = portableThin(func(x *int8) int16 { return int16(*x) })
	all[dtype.Uint8] = all[dtype.Int8]
	return all
}

func itself[T any](x *T) T { return *x }

func portableThin[T Summand, Stored any](load func(*Stored) T) *Thin[T] {
	// addTerms adds an element of b, times each of a column of a, to a column of totals.
	addTerms := func(rows int, totals *T, width int, a *T, aStep int, b *byte, along int) {
		x := load(Offset((*Stored)(unsafe.Pointer(b)), along))
		for r := range rows {
			*Offset(totals, r*width) += x * *Offset(a, r*aStep)
		}
	}
	return &Thin[T]{
		Size: int(unsafe.Sizeof(*new(Stored))), GroupRows: 1,
		Dots: func(rows, depth int, totals, a *T, aStep int, b *byte, bStep, _, _ int) {
			for column := range ThinWidth {
				for k := range depth {
					addTerms(rows, Offset(totals, column), ThinWidth, Offset(a, k), aStep, Offset(b, column*bStep), k)
				}
			}
		},
		Mixes: func(rows, depth, tiles int, totals, a *T, aStep int, b *byte, bStep int) {
			width := ThinColumns[T]()
			for k := range depth {
				for i := range tiles * width {
					addTerms(rows, Offset(totals, i/width*rows*width+i%width), width, Offset(a, k), aStep, Offset(b, k*bStep), i)
				}
			}
		},
	}
}
