//go:build !noasm

package simd

import (
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

func installIntegers() {
	installIntegerFolds(&linearInt)
	CountLess, FindOutside = countLessOf, findOutsideOf
	installBinaries()
}

func installBinaries() {
	RowCopiers = [len(RowCopiers)]Binary{1: first8, 2: first16, 4: first32, 8: first64}
	install := func(dtypes []dtype.DType, kernels map[device.Kernel][]Binary) {
		for i, d := range dtypes {
			binaries[d] = map[device.Kernel]Binary{}
			for kernel, routines := range kernels {
				binaries[d][kernel] = routines[i]
			}
		}
	}
	install([]dtype.DType{dtype.Uint8, dtype.Int8, dtype.Int16, dtype.Int32, dtype.Int64}, map[device.Kernel][]Binary{
		device.KernelAdd:               {wrapAdd8, wrapAdd8, wrapAdd16, wrapAdd32, wrapAdd64},
		device.KernelSub:               {wrapSub8, wrapSub8, wrapSub16, wrapSub32, wrapSub64},
		device.KernelMul:               {wrapMul8, wrapMul8, wrapMul16, wrapMul32, wrapMul64},
		device.KernelBitwiseAnd:        {bitAnd8, bitAnd8, bitAnd16, bitAnd32, bitAnd64},
		device.KernelBitwiseOr:         {bitOr8, bitOr8, bitOr16, bitOr32, bitOr64},
		device.KernelBitwiseXor:        {bitXor8, bitXor8, bitXor16, bitXor32, bitXor64},
		device.KernelMaximum:           {unsignedMax8, signedMax8, signedMax16, signedMax32, signedMax64},
		device.KernelMinimum:           {unsignedMin8, signedMin8, signedMin16, signedMin32, signedMin64},
		device.KernelBitwiseLeftShift:  {3: shiftLeft32, nil},
		device.KernelBitwiseRightShift: {3: shiftRight32, nil},
	})
	install([]dtype.DType{dtype.Float32, dtype.Float64}, map[device.Kernel][]Binary{
		device.KernelAdd: {floatAdd32, floatAdd64}, device.KernelSub: {floatSub32, floatSub64},
		device.KernelMul: {floatMul32, floatMul64}, device.KernelDiv: {floatDiv32, floatDiv64},
		device.KernelMaximum: {floatMax32, floatMax64}, device.KernelMinimum: {floatMin32, floatMin64},
	})
	binaries[dtype.Bool] = map[device.Kernel]Binary{
		device.KernelLogicalAnd: truthAnd8, device.KernelBitwiseAnd: truthAnd8, device.KernelMul: truthAnd8, device.KernelMinimum: truthAnd8,
		device.KernelLogicalOr: truthOr8, device.KernelBitwiseOr: truthOr8, device.KernelAdd: truthOr8, device.KernelMaximum: truthOr8,
		device.KernelLogicalXor: truthXor8, device.KernelBitwiseXor: truthXor8, device.KernelNe: truthXor8, device.KernelEq: truthEq8,
		device.KernelGt: truthGt8, device.KernelGe: truthGe8, device.KernelLt: swapped(truthGt8), device.KernelLe: swapped(truthGe8),
	}
}

func swapped(routine Binary) Binary {
	return func(bytes, height int, out, outStep, a, aStep, b, bStep uintptr, repeats uint8) {
		routine(bytes, height, out, outStep, b, bStep, a, aStep, [...]uint8{RepeatsA: RepeatsB, RepeatsB: RepeatsA}[repeats])
	}
}

func installIntegerFolds(l *Linear[int64]) {
	asRows := func(routine Rows[float64]) Rows[int64] {
		return func(out *int64, outStep int, in *int64, inStep, width, height int) {
			routine(cast[float64](out), outStep, cast[float64](in), inStep, width, height)
		}
	}
	l.AddRows, l.MaxRows, l.MinRows = asRows(addIntegerRows64), asRows(maxIntegerRows64), asRows(minIntegerRows64)
	l.SumRows = func(out, in *int64, inStep, width, height int) {
		sumIntegerRows64(cast[float64](out), cast[float64](in), inStep, width, height)
	}
	l.Max, l.Min = maxInteger, minInteger
	l.FindAbove, l.FindBelow, l.FindEqual = findAboveInteger, findBelowInteger, findEqualInteger
}
