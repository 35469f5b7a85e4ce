package cpu

import (
	"gotensor/engine/cpu/gemm"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

// What the kernels of device.Layers share.

var _ device.Layers = backend{}

func (backend) Fuses(d dtype.DType) bool { return d == dtype.Float32 || d == dtype.Float64 }

// routines holds all the vector loops for a type.
type routines[T floating] struct {
	*simd.Linear[T]
	*simd.Math[T]
	*simd.Layers[T]
}

func routinesOf[T floating]() routines[T] {
	return routines[T]{simd.LinearOf[T](), simd.MathOf[T](), simd.LayersOf[T]()}
}

// sumPieces adds up n elements by pieces, in float64, so that the error doesn't grow with n.
func sumPieces[T floating](n int, piece func(start, n int) T) (total float64) {
	for start := 0; start < n; start += tileArea {
		total += float64(piece(start, min(tileArea, n-start)))
	}
	return total
}

// rowsOf returns a matrix without gaps, from some row on. A missing operand gives the zero Matrix.
func rowsOf[T floating](x device.Operand, first int) gemm.Matrix[T] {
	if x.DType == dtype.None {
		return gemm.Matrix[T]{}
	}
	width := x.Shape[len(x.Shape)-1]
	return gemm.Matrix[T]{Data: simd.Offset(at[T](x.Addr), first*width), RowStep: width, ColumnStep: 1}
}

func rowAt[T floating](m gemm.Matrix[T], row int) *T {
	if m.Data == nil {
		return nil
	}
	return simd.Offset(m.Data, row*m.RowStep)
}
