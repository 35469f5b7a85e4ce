package cuda

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
)

// indexing selects along the leading dimensions of o[1] by o[2:]. Its last one is that of o[0].
func indexing(o []device.Operand, wrap bool) *device.Indexing {
	x := &device.Indexing{Dense: o[0], Indexed: o[1], Wrap: wrap, OutOfRange: errs.Index}
	x.Indexed.Shape, x.Indexed.Strides = o[0].Shape, []int{0, o[1].Strides[len(o)-2]}
	for dim, index := range o[2:] {
		x.Indices = append(x.Indices, device.Index{
			Addr: index.Addr, Strides: []int{index.Strides[0], 0}, Dim: dim, Size: o[1].Shape[dim], Step: o[1].Strides[dim],
		})
	}
	return x
}

func gathering(b device.Backend, c *device.Context, o []device.Operand) {
	b.Gather(c, indexing(o, true))
}

func scattering(accumulate bool) work {
	return func(b device.Backend, c *device.Context, o []device.Operand) {
		b.Scatter(c, indexing(o, true), accumulate)
	}
}

func indexArrays(d dtype.DType, picks, indices int) []array {
	arrays := []array{scrambled(d, small, picks, 5), scrambled(d, small, append(slices.Repeat([]int{3}, indices), 5)...)}
	for range indices {
		arrays = append(arrays, scrambled(dtype.Int64, integers(-3, 2), picks))
	}
	return arrays
}

func TestIndexingAgreesWithTheCPU(t *testing.T) {
	check := func(t *testing.T, arrays []array) {
		agree(t, exact, gathering, arrays...)
		agree(t, exact, scattering(true), arrays...)
		// Any write may win where places repeat, so they all write the same.
		arrays[0].strides = []int{0, 1}
		agree(t, exact, scattering(false), arrays...)
	}
	eachDType(t, func(t *testing.T, d dtype.DType) { check(t, indexArrays(d, 40, 2)) })
	bothWidths(t, func(t *testing.T) {
		check(t, indexArrays(dtype.Int64, 4000, 1))
		for _, indices := range []int{0, 4, 5, 8} {
			check(t, indexArrays(dtype.Int64, 30, indices))
		}
	})
}

// alongRows scatters as scatter_ does: o[2] chooses, in each row of o[0], the columns of o[1].
func alongRows(accumulate bool) work {
	return func(b device.Backend, c *device.Context, o []device.Operand) {
		x := &device.Indexing{Dense: o[0], Indexed: o[1], Ordered: true}
		x.Indexed.Shape, x.Indexed.Strides = o[0].Shape, []int{o[1].Strides[0], 0}
		x.Indices = []device.Index{{Addr: o[2].Addr, Strides: o[2].Strides, Dim: 1, Size: o[1].Shape[1], Step: o[1].Strides[1]}}
		b.Scatter(c, x, accumulate)
	}
}

func TestAScatterByRunsAgreesWithTheCPU(t *testing.T) {
	bothWidths(t, func(t *testing.T) {
		agree(t, exact, scattering(true), indexArrays(dtype.BFloat16, 2500, 1)...)
		for _, indices := range []int{0, 5} {
			agree(t, exact, scattering(true), indexArrays(dtype.BFloat16, 300, indices)...)
		}
		for _, picks := range []int{1, 7, 333} {
			values, places := scrambled(dtype.BFloat16, small, 3, picks), scrambled(dtype.Int64, mostly(among(2), integers(0, 3), 4), 3, picks)
			for _, target := range []array{scrambled(dtype.BFloat16, small, 3, 4), strided(dtype.BFloat16, small, []int{3, 4}, []int{1, 1})} {
				agree(t, exact, alongRows(true), values, target, places)
				agree(t, exact, alongRows(false), values, target, places)
			}
		}
	})
}

func TestASumOfScatteredFloatsIsTheSameInEveryRun(t *testing.T) {
	arrays := indexArrays(dtype.Float32, 600, 1)
	arrays[0] = scrambled(dtype.Float32, between(-1, 1), 600, 5)
	assert.Equal(t, runOn(Open(0), scattering(true), arrays...), runOn(Open(0), scattering(true), arrays...))
}

func TestABadIndexIsRaisedByTheNextCopyAndLeavesTheDeviceUsable(t *testing.T) {
	for _, run := range []work{gathering, scattering(false), scattering(true)} {
		for _, indices := range []int{2, 5} {
			arrays := indexArrays(dtype.Int64, 30, indices)
			arrays[3] = dense(dtype.Int64, among(1<<40), 30)
			err := raised(t, func() { runOn(Open(0), run, arrays...) })
			assert.Equal(t, errs.Index, err.Kind)
			assert.Contains(t, err.Message, "index 1099511627776 is out of range for dimension 1 of size 3")
			agree(t, exact, gathering, indexArrays(dtype.Int64, 30, indices)...)
		}
	}
}

func TestABadIndexSkipsItsElement(t *testing.T) {
	for _, d := range []dtype.DType{dtype.Int64, dtype.Float32} {
		arrays := indexArrays(d, 30, 1)
		arrays[2] = dense(dtype.Int64, among(-1), 30)
		after := runOn(Open(0), func(b device.Backend, c *device.Context, o []device.Operand) {
			b.Scatter(c, indexing(o, false), true)
			assert.Contains(t, raised(t, func() { b.Synchronize(c) }).Message, "index -1 is out of range")
		}, arrays...)
		assert.Equal(t, arrays, after)
	}
}

func TestScatteredExtremesAgreeWithTheCPU(t *testing.T) {
	check := func(t *testing.T, d dtype.DType, indices int) {
		for _, op := range []device.Fold{device.Max, device.Min} {
			arrays := indexArrays(d, 70, indices)
			arrays[0] = scrambled(d, withSpecials(d, integers(-100, 100), 20), arrays[0].shape...)
			agree(t, exact, func(b device.Backend, c *device.Context, o []device.Operand) {
				b.(device.ScatterFolder).ScatterFold(c, indexing(o, true), op)
			}, arrays...)
		}
	}
	bothWidths(t, func(t *testing.T) { check(t, dtype.Float32, maxIndices+1) })
	eachDType(t, func(t *testing.T, d dtype.DType) {
		if d != dtype.Bool && !d.IsFloat8() {
			check(t, d, 2)
		}
	})
}
