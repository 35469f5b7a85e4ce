package paired

import (
	"math"
	"unsafe"

	"gotensor/engine/cpu/memory"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// productWidth is how many running products hide the latency of a multiplication.
const productWidth = 32

// multiplyColumns does a product whose neighbouring lanes are adjacent, if it is one.
func multiplyColumns(c *device.Context, out, in device.Operand, lanes, factors *strides.Loop) bool {
	const fewColumns = 8
	routine, width, step := simd.ComplexProducts[in.DType], lanes.Sizes[0], factors.Steps(0)[0]
	if routine == nil || width < fewColumns || lanes.Steps(0)[1] != 1 || len(factors.Sizes) > 1 || step < width {
		return false
	}
	parts := strides.CeilDiv(width, 4*productWidth)
	pool.For(c, pool.Func(func(from, to int) {
		totals := memory.NewScratch[complex128](4 * productWidth)
		defer memory.Release(totals)
		var lane [2]int
		for item := from; item < to; item++ {
			pool.Heed()
			first, end := item%parts*width/parts, (item%parts+1)*width/parts
			lanes.Offsets(item/parts*width+first, lane[:])
			routine(&totals[0], (*byte)(element(in, lane[1])), step, end-first, factors.Sizes[0])
			for i, total := range totals[:end-first] {
				dtype.Complex(total).Store(out.DType, element(out, lane[0]+i*lanes.Steps(0)[0]))
			}
		}
	}), strides.Count(out.Shape)/width*parts, width/parts*(factors.Sizes[0]+16)*pool.ScalarCost)
	return true
}

// multiplyArray multiplies total by n elements, if they are many and adjacent. It also gives up on a result outside float64's
// range, which may come only of each running product taking every so many factors. Room holds productWidth elements.
func multiplyArray(total complex128, in device.Operand, first, step, n int, room []complex128) (_ complex128, ok bool) {
	routine, height := simd.ComplexProducts[in.DType], n/productWidth
	if routine == nil || step != 1 || height < 2 {
		return 0, false
	}
	routine(&room[0], (*byte)(element(in, first)), productWidth, productWidth, height)
	for half := productWidth / 2; half > 0; half /= 2 {
		for i := range half {
			room[i] *= room[half+i]
		}
	}
	total = runMultiplier(in.DType)(total*room[0], element(in, first+height*productWidth), 1, n%productWidth)
	size := max(math.Abs(real(total)), math.Abs(imag(total)))
	return total, size >= 0x1p-1022 && size <= math.MaxFloat64
}

func runMultiplier(d dtype.DType) func(total complex128, first unsafe.Pointer, step, n int) complex128 {
	if d == dtype.Complex64 {
		return multiplyRun[complex64]
	}
	return multiplyRun[complex128]
}
