//go:build !noasm

package simd

import (
	"unsafe"

	"golang.org/x/sys/cpu"

	"gotensor/engine/dtype"
)

// useAVX512 sends the routines that have a body in AVX-512 to it.
var useAVX512 bool

// setAVX512 chooses between the two instruction sets, which give the same results. No routine may be running.
func setAVX512(use bool) {
	useAVX512, features, tilePanels = use, "AVX2, FMA, F16C", 1
	linear32.GatheredPanels, linear64.GatheredPanels = nil, nil
	if useAVX512 {
		features, tilePanels = "AVX-512, "+features, 4
		linear32.GatheredPanels, linear64.GatheredPanels = gatheredPanels32, gatheredPanels64
	}
}

func hasAVX512() bool {
	return cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512BW && cpu.X86.HasAVX512VL
}

func init() {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		return
	}
	linear32 = Linear[float32]{
		Sum: sum32, Max: max32, Min: min32, Dot: dot32, SumRows: sumRows32, Strip: strip32, NegatedStrip: negatedStrip32,
		MixRows: mixRows32, CopyRows: copyRows32, AddRows: addRows32, FillRows: fillRows32,
		MaxRows: maxRows32, MinRows: minRows32, Transpose: anySize(transposeSquares32, transposeSmallSquares32, transposeWide32, transposeTall32),
		Gathered: gathered32, GatheredLanes: gatheredLanes32, Sums: sums32, Dots: dots32, Depthwise: depthwiseIn32,
		FindAbove: findAbove32, FindBelow: findBelow32, FindEqual: findEqual32,
	}
	linear64 = Linear[float64]{
		Sum: sum64, Max: max64, Min: min64, Dot: dot64, SumRows: sumRows64, Strip: strip64, NegatedStrip: negatedStrip64,
		MixRows: mixRows64, CopyRows: copyRows64, AddRows: addRows64, FillRows: fillRows64,
		MaxRows: maxRows64, MinRows: minRows64, Transpose: anySize(transposeSquares64, transposeSmallSquares64, transposeWide64, transposeTall64),
		Gathered: gathered64, GatheredLanes: gatheredLanes64, Sums: sums64, Dots: dots64, Depthwise: depthwiseIn64,
		FindAbove: findAbove64, FindBelow: findBelow64, FindEqual: findEqual64,
	}
	HalfDepthwise = map[dtype.DType]Depthwise[float32]{dtype.Float16: depthwiseFloat16In32, dtype.BFloat16: depthwiseBFloat16In32}
	Prefetch = prefetch
	factors32 = Factors[float32]{rotate32, reflectThree32, substitute32, gaps32, poleSums32}
	factors64 = Factors[float64]{rotate64, reflectThree64, substitute64, gaps64, poleSums64}
	installAlgebra()
	installThins()
	installFourier()
	installIntegers()
	installLeaves()
	installIndexers()
	installMoves()
	installMath()
	installLayers()
	installTwister()
	installConverters()
	setAVX512(hasAVX512())
}

// anySize makes a transpose of any size out of those that need whole and half vectors.
func anySize[T Float](squares, smallSquares, wide, tall Rows[T]) Rows[T] {
	side := 32 / int(unsafe.Sizeof(T(0)))
	return func(out *T, outStep int, in *T, inStep, width, height int) {
		switch least := min(width, height); {
		case least >= side:
			squares(out, outStep, in, inStep, width, height)
		case least >= side/2 && width >= 2*side:
			wide(out, outStep, in, inStep, width, height)
		case least >= side/2 && height >= 2*side:
			tall(out, outStep, in, inStep, width, height)
		case least >= side/2:
			smallSquares(out, outStep, in, inStep, width, height)
		default:
			transpose(out, outStep, in, inStep, width, height)
		}
	}
}
