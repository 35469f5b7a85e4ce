//go:build !noasm

package simd

import "gotensor/engine/device"

func installIntegers() {
	installIntegerFolds(&linearInt)
	CountLess = countLessOf
	wrappings = map[device.Kernel][4]Wrapping{
		device.KernelAdd:        {wrapAdd8, wrapAdd16, wrapAdd32, wrapAdd64},
		device.KernelSub:        {wrapSub8, wrapSub16, wrapSub32, wrapSub64},
		device.KernelMul:        {nil, wrapMul16, wrapMul32, nil},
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
	l.Sum = sumIntegers
	l.Sums = func(n int, rows *int64, step int) (totals [Streams]int64) {
		for i := range totals {
			totals[i] = sumIntegers(n, Offset(rows, i*step))
		}
		return totals
	}
	l.Max = func(n int, x *int64) int64 { return extremeInteger(n, x, true) }
	l.Min = func(n int, x *int64) int64 { return extremeInteger(n, x, false) }
}

// foldWidth is the width of the rows as which a long array is folded first.
const foldWidth = 32

func sumIntegers(n int, x *int64) int64 {
	if n < 2*foldWidth {
		return sum(n, x)
	}
	var totals [foldWidth]int64
	sumIntegerRows64(cast[float64](&totals[0]), cast[float64](x), foldWidth, foldWidth, n/foldWidth)
	var total int64
	for i, v := range totals {
		if total += v; i < n%foldWidth {
			total += *Offset(x, n-1-i)
		}
	}
	return total
}

// extremeInteger starts from the last row, which covers what the whole rows leave.
func extremeInteger(n int, x *int64, isMax bool) int64 {
	var best [foldWidth]int64
	if n >= 2*foldWidth {
		best = [foldWidth]int64(row(x, n-foldWidth, foldWidth))
		if isMax {
			maxIntegerRows64(cast[float64](&best[0]), 0, cast[float64](x), foldWidth, foldWidth, n/foldWidth)
		} else {
			minIntegerRows64(cast[float64](&best[0]), 0, cast[float64](x), foldWidth, foldWidth, n/foldWidth)
		}
		n, x = foldWidth, &best[0]
	}
	if isMax {
		return greatest(n, x)
	}
	return least(n, x)
}
