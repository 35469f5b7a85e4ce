//go:build !noasm

package simd

import (
	"unsafe"

	"golang.org/x/sys/cpu"

	"gotensor/engine/dtype"
)

func init() {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		return
	}
	linear32 = Linear[float32]{
		Sum: sum32, Max: max32, Min: min32, Dot: dot32, SumRows: sumRows32, Tile: tile32, MaxPool: maxPool32,
		MixRows: mixRows32, CopyRows: copyRows32, AddRows: addRows32, FillRows: fillRows32,
		MaxRows: maxRows32, MinRows: minRows32, Transpose: withEdges(transposeSquares32),
	}
	linear64 = Linear[float64]{
		Sum: sum64, Max: max64, Min: min64, Dot: dot64, SumRows: sumRows64, Tile: tile64, MaxPool: maxPool64,
		MixRows: mixRows64, CopyRows: copyRows64, AddRows: addRows64, FillRows: fillRows64,
		MaxRows: maxRows64, MinRows: minRows64, Transpose: withEdges(transposeSquares64),
	}
	math32 = Math[float32]{
		Add: add32, Mul: mul32, Div: div32, Shift: shift32, Scale: scale32,
		AddCMul: addCMul32, AddCDiv: addCDiv32, Lerp: lerp32, Relu: relu32, Gate: gate32,
		Sqrt: sqrt32, Exp: exp32, Log: log32, Tanh: tanh32, Sigmoid: sigmoid32, BoxMuller: boxMuller32,
	}
	math64 = Math[float64]{
		Add: add64, Mul: mul64, Div: div64, Shift: shift64, Scale: scale64,
		AddCMul: addCMul64, AddCDiv: addCDiv64, Lerp: lerp64, Relu: relu64, Gate: gate64,
		Sqrt: sqrt64, Exp: exp64, Log: log64, Tanh: tanh64, Sigmoid: sigmoid64, BoxMuller: boxMuller[float64],
	}
	// Every processor with AVX2 and FMA has the F16C instructions too.
	for from, routine := range map[dtype.DType]Converter{
		dtype.Bool: fromBool, dtype.Uint8: fromUint8,
		dtype.Float16: fromFloat16, dtype.BFloat16: fromBFloat16, dtype.Float64: fromFloat64,
	} {
		converters[dtype.Float32][from] = routine
	}
	for to, routine := range map[dtype.DType]Converter{
		dtype.Float16: toFloat16, dtype.BFloat16: toBFloat16, dtype.Float64: toFloat64,
	} {
		converters[to][dtype.Float32] = routine
	}
}

// withEdges makes a transpose of any size out of one that does whole squares, a vector wide.
// The squares at the edges overlap their neighbours.
func withEdges[T Float](squares Rows[T]) Rows[T] {
	side := 32 / int(unsafe.Sizeof(T(0)))
	return func(out *T, outStep int, in *T, inStep, width, height int) {
		if width < side || height < side {
			transpose(out, outStep, in, inStep, width, height)
			return
		}
		for left := 0; left < width; {
			x, w := min(left, width-side), max((width-left)&-side, side)
			for top := 0; top < height; {
				y, h := min(top, height-side), max((height-top)&-side, side)
				squares(Offset(out, y*outStep+x), outStep, Offset(in, x*inStep+y), inStep, w, h)
				top = y + h
			}
			left = x + w
		}
	}
}
