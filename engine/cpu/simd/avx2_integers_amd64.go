//go:build !noasm

package simd

import "gotensor/engine/device"

func installIntegers() {
	installIntegerFolds(&linearInt)
	CountLess, FindOutside = countLessOf, findOutsideOf
	wrappings = map[device.Kernel][4]Wrapping{
		device.KernelAdd:        {wrapAdd8, wrapAdd16, wrapAdd32, wrapAdd64},
		device.KernelSub:        {wrapSub8, wrapSub16, wrapSub32, wrapSub64},
		device.KernelMul:        {wrapMul8, wrapMul16, wrapMul32, nil},
		device.KernelBitwiseAnd: {wrapAnd8, wrapAnd8, wrapAnd8, wrapAnd8},
		device.KernelBitwiseOr:  {wrapOr8, wrapOr8, wrapOr8, wrapOr8},
		device.KernelBitwiseXor: {wrapXor8, wrapXor8, wrapXor8, wrapXor8},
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
