package cuda

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

// rowCases are shapes with a dimension to work along, for every arrangement of teams and parts.
var rowCases = []struct {
	shape []int
	dim   int
}{
	{[]int{1}, 0}, {[]int{5, 1}, 1}, {[]int{300, 3}, 1}, {[]int{7, 100}, 1}, {[]int{3, 1025}, 1},
	{[]int{20011}, 0}, {[]int{2, 9001}, 1}, {[]int{5, 70}, 0}, {[]int{600, 37}, 0}, {[]int{5000, 3}, 0},
	{[]int{3, 290, 33}, 1}, {[]int{manyRows, 129}, 1},
}

func collapsed(shape []int, dims ...int) []int {
	shape = slices.Clone(shape)
	for _, dim := range dims {
		shape[dim] = 1
	}
	return shape
}

// eachRowCase runs a test on every case and layout in float32, and on two cases in every dtype.
func eachRowCase(t *testing.T, test func(t *testing.T, d dtype.DType, layout layout, shape []int, dim int)) {
	bothWidths(t, func(t *testing.T) {
		for _, row := range rowCases {
			test(t, dtype.Float32, dense, row.shape, row.dim)
			test(t, dtype.Float32, scrambled, row.shape, row.dim)
		}
	})
	eachDType(t, func(t *testing.T, d dtype.DType) {
		test(t, d, scrambled, []int{4, 45, 3}, 1)
		test(t, d, dense, []int{8300}, 0)
	})
}

type layout func(dtype.DType, values, ...int) array

func reducing(op device.Fold) work {
	return func(b device.Backend, c *device.Context, o []device.Operand) { b.Reduce(c, op, o[0], o[1]) }
}

func TestSumAndMaxAgreeWithTheCPU(t *testing.T) {
	eachRowCase(t, func(t *testing.T, d dtype.DType, layout layout, shape []int, dim int) {
		out := layout(d, small, collapsed(shape, dim)...)
		agree(t, exact, reducing(device.Sum), out, layout(d, small, shape...))
		agree(t, exact, reducing(device.Max), out, layout(d, withSpecials(d, between(-100, -1), 900), shape...))
	})
}

func TestProductAndMinAgreeWithTheCPU(t *testing.T) {
	for _, d := range []dtype.DType{dtype.Bool, dtype.Int64, dtype.Float64} {
		out := dense(d, small, 40, 1)
		agree(t, exact, reducing(device.Product), out, dense(d, mostly(among(1, -1, 2), among(0), 300), 40, 200))
		agree(t, exact, reducing(device.Min), out, dense(d, mostly(between(1, 99), specials, 300), 40, 200))
	}
}

func TestReduceFoldsSeveralDimensions(t *testing.T) {
	const d = dtype.Float32
	shape := []int{6, 5, 40, 41}
	for _, dims := range [][]int{{}, {0, 2}, {1, 3}, {0, 2, 3}, {0, 1, 2, 3}} {
		agree(t, exact, reducing(device.Sum), scrambled(d, small, collapsed(shape, dims...)...), scrambled(d, small, shape...))
	}
	agree(t, exact, reducing(device.Sum), dense(d, small), dense(d, small))
	agree(t, exact, reducing(device.Sum), dense(d, small, 1, 4), strided(d, small, []int{900, 4}, []int{0, 1}))
	// This takes three passes.
	agree(t, exact, reducing(device.Sum), dense(d, small, 1, 17), strided(d, small, []int{66000, 17}, []int{2, 1}))
}

func TestReduceCalculatesInTheResultsType(t *testing.T) {
	agree(t, exact, reducing(device.Sum), dense(dtype.Int64, small, 1), dense(dtype.Bool, small, 9000))
	agree(t, exact, reducing(device.Sum), dense(dtype.Float32, small, 1), dense(dtype.Float16, among(60000), 100))
	agree(t, exact, reducing(device.Max), dense(dtype.Bool, small, 50, 1), dense(dtype.Float32, among(0, 0, 0.5, -1), 50, 2))
}

func TestALongSumKeepsItsPrecision(t *testing.T) {
	const count = 1 << 21
	in := strided(dtype.Float32, among(0.1), []int{count}, []int{0})
	sum := runOn(Open(0), reducing(device.Sum), dense(dtype.Float32, small, 1), in)[0]
	assert.InEpsilon(t, count*float64(float32(0.1)), sum.at(0).Float(), 4*0x1p-23)
}

func argReducing(op device.Fold, dim int) work {
	return func(b device.Backend, c *device.Context, o []device.Operand) {
		b.ArgReduce(c, op, o[0], o[1], o[2], dim)
	}
}

func TestArgReduceFindsTheFirstBest(t *testing.T) {
	eachRowCase(t, func(t *testing.T, d dtype.DType, layout layout, shape []int, dim int) {
		values, indices := layout(d, small, collapsed(shape, dim)...), layout(dtype.Int64, small, collapsed(shape, dim)...)
		agree(t, exact, argReducing(device.Max, dim), values, indices, layout(d, withSpecials(d, integers(-2000, 2000), 500), shape...))
	})
	const d = dtype.Float32
	for _, fill := range []values{among(math.Inf(1)), among(0, negativeZero), mostly(small, specials, 20)} {
		agree(t, exact, argReducing(device.Min, 1), dense(d, small, 9, 1), dense(dtype.Int64, small, 9, 1), dense(d, fill, 9, 200))
	}
}

func scanning(op device.Fold, dim int) work {
	return func(b device.Backend, c *device.Context, o []device.Operand) { b.Scan(c, op, o[0], o[1], dim) }
}

func TestScanAgreesWithTheCPU(t *testing.T) {
	eachRowCase(t, func(t *testing.T, d dtype.DType, layout layout, shape []int, dim int) {
		agree(t, exact, scanning(device.Sum, dim), layout(d, small, shape...), layout(d, small, shape...))
	})
	for _, d := range []dtype.DType{dtype.Int64, dtype.Float64} {
		fill := mostly(among(1, -1), among(2, 3), 2000)
		agree(t, exact, scanning(device.Product, 1), dense(d, small, 2, 9000), dense(d, fill, 2, 9000))
	}
	// The carries of these rows have parts of their own.
	const d = dtype.Int32
	agree(t, exact, scanning(device.Sum, 0), dense(d, small, 66000, 17), strided(d, small, []int{66000, 17}, []int{2, 1}))
}

func TestSoftmaxAgreesWithTheCPU(t *testing.T) {
	check := func(t *testing.T, d dtype.DType, fill values, shape ...int) {
		for _, log := range []bool{false, true} {
			agree(t, 8, func(b device.Backend, c *device.Context, o []device.Operand) { b.Softmax(c, o[0], o[1], log) },
				dense(d, small, shape...), dense(d, fill, shape...))
		}
	}
	bothWidths(t, func(t *testing.T) {
		for _, shape := range [][]int{{1, 1, 1}, {700, 10, 1}, {2, 9000, 1}, {3, 50, 41}, {2, 300, 2}, {4, 1, 5}} {
			check(t, dtype.Float32, between(995, 1005), shape...)
		}
	})
	for _, d := range []dtype.DType{dtype.Float16, dtype.BFloat16, dtype.Float32, dtype.Float64} {
		check(t, d, mostly(between(-5, 5), specials, 10), 90, 7, 2)
		check(t, d, among(math.Inf(-1)), 2, 3, 1)
	}
}

func TestSortIsStableAndPutsNaNLast(t *testing.T) {
	check := func(t *testing.T, d dtype.DType, layout layout, shape []int, dim int, fill values) {
		for _, descending := range []bool{false, true} {
			agree(t, exact, func(b device.Backend, c *device.Context, o []device.Operand) {
				b.Sort(c, o[0], o[1], o[2], dim, descending)
			}, layout(d, small, shape...), layout(dtype.Int64, small, shape...), layout(d, fill, shape...))
		}
	}
	eachRowCase(t, func(t *testing.T, d dtype.DType, layout layout, shape []int, dim int) {
		check(t, d, layout, shape, dim, withSpecials(d, integers(-300, 300), 20))
	})
	check(t, dtype.Int64, dense, []int{3000}, 0, among(math.MinInt64, -1<<40, 0, 1<<62))
	// More tiles than the stand-in's grid has blocks.
	check(t, dtype.Float32, dense, []int{9000, 5}, 1, between(-1, 1))
}

func TestASortCountsItsPaddingAgainstThe32BitLimit(t *testing.T) {
	// These rows are padded to 2^32 entries, which 32 bits would count as none.
	assert.True(t, sortNeedsWide(1<<29, 1))
	assert.False(t, sortNeedsWide(1<<29, 1<<10))

	// The operands are below the limit, and their padded rows are not.
	lowered(t, &narrowLimit, 100)
	agree(t, exact, func(b device.Backend, c *device.Context, o []device.Operand) { b.Sort(c, o[0], o[1], o[2], 1, false) },
		dense(dtype.Float32, small, 20, 2), dense(dtype.Int64, small, 20, 2), dense(dtype.Float32, small, 20, 2))
}
