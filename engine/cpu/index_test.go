package cpu

import (
	"testing"

	"github.com/stretchr/testify/require"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// indexed is an Indexing that replaces some dimensions of source with indices.
type indexed struct {
	device.Indexing
	dense, source tensor
	indices       []tensor
}

func (t trial) indexing() indexed {
	d, shape := t.anyDType(), t.shape(1+t.IntN(3))
	if t.IntN(10) == 0 {
		shape = []int{9, 70, 80}
	}
	dims, sizes := t.Perm(len(shape))[:1+t.IntN(len(shape))], shape
	for _, dim := range dims {
		sizes = with(sizes, dim, 1+t.IntN(6))
	}
	x := indexed{dense: t.anyOutput(d, shape).filled(t.small), source: t.anyOutput(d, sizes).filled(t.small)}
	x.Indexing = device.Indexing{Dense: x.dense.Operand, Indexed: x.source.Operand, Wrap: t.coin(), OutOfRange: errs.Index}
	x.Indexed.Shape = shape
	for _, dim := range dims {
		steps := t.layout(shape, true)
		if t.coin() {
			steps[len(steps)-1] = 0
		}
		index := t.output(dtype.Int64, shape, steps).filled(func() float64 {
			if x.Wrap {
				return float64(t.IntN(2*sizes[dim]) - sizes[dim])
			}
			return float64(t.IntN(sizes[dim]))
		})
		x.indices, x.Indexed.Strides = append(x.indices, index), with(x.Indexed.Strides, dim, 0)
		x.Indices = append(x.Indices, device.Index{
			Addr: index.Addr, Strides: steps, Dim: dim, Size: sizes[dim], Step: x.source.Strides[dim],
		})
	}
	return x
}

func (x *indexed) place(p []int) []int {
	place := p
	for k, index := range x.Indices {
		place = with(place, index.Dim, (int(x.indices[k].get(p...).Int())+index.Size)%index.Size)
	}
	return place
}

func TestGatherReadsTheIndexedPlaces(t *testing.T) {
	check(t, func(t trial) {
		x := t.indexing()
		Backend.Gather(t.c, &x.Indexing)
		for p := range positions(x.dense.Shape) {
			t.holds(x.dense, p, x.source.get(x.place(p)...))
		}
	})
}

func TestScatterGoesInRowMajorOrder(t *testing.T) {
	check(t, func(t trial) {
		x, accumulate := t.indexing(), t.coin()
		want, steps := x.source.floats(), strides.Contiguous(x.source.Shape)
		sumType := x.dense.DType
		if sumType.IsFloat() {
			sumType = sumType.Compute()
		}
		Backend.Scatter(t.c, &x.Indexing, accumulate)
		for p := range positions(x.dense.Shape) {
			total := &want[offsetOf(x.place(p), steps)]
			*total = dtype.Float(where(accumulate, *total, 0) + x.dense.get(p...).Float()).As(sumType).Float()
		}
		for p := range positions(x.source.Shape) {
			t.holds(x.source, p, dtype.Float(want[offsetOf(p, steps)]))
		}
	})
}

func TestABadIndexIsNamedAndScatterWritesNothing(t *testing.T) {
	check(t, func(t trial) {
		x := t.indexing()
		index, p := x.Indices[0], make([]int, len(x.dense.Shape))
		for dim := range p {
			p[dim] = t.IntN(x.dense.Shape[dim])
		}
		bad := pick(t, index.Size, 1<<62, -1<<63, -index.Size-1)
		if !x.Wrap && t.coin() {
			bad = -1
		}
		x.indices[0].set(p, dtype.Int(bad))
		want := errs.New(errs.Index, "index %d is out of range for dimension %d of size %d", bad, index.Dim, index.Size)
		before := x.source.floats()
		require.Equal(t, want, failure(t, func() { Backend.Scatter(t.c, &x.Indexing, t.coin()) }))
		require.Equal(t, before, x.source.floats())
		require.Equal(t, want, failure(t, func() { Backend.Gather(t.c, &x.Indexing) }))
	})
}

func TestThreadsShareAScatterBySortedIndices(t *testing.T) {
	checkBriefly(t, func(t trial) {
		const n, size = 70000, 500
		SetThreads(3)
		place := 0.0
		index := t.contiguous(dtype.Int64, n).filled(func() float64 {
			place += t.Float64() * size / n
			return place
		})
		terms, sums := t.contiguous(dtype.Float32, n).filled(t.fraction), t.contiguous(dtype.Float32, size).filled(func() float64 { return 0 })
		x := device.Indexing{
			Dense: terms.Operand, Indexed: device.Operand{Addr: sums.Addr, DType: dtype.Float32, Shape: []int{n}, Strides: []int{0}},
			Indices: []device.Index{{Addr: index.Addr, Strides: []int{1}, Size: size, Step: 1}},
		}
		require.True(t, isSorted(&x))
		Backend.Scatter(t.c, &x, true)
		want := make([]float32, size)
		for i := range n {
			want[index.get(i).Int()] += float32(terms.get(i).Float())
		}
		require.Equal(t, want, device.Slice[float32](sums.Addr, size))
	})
}
