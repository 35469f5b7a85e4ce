//go:build !noasm

package simd

import (
	"unsafe"

	"golang.org/x/sys/cpu"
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
	installMath()
	installConverters()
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
