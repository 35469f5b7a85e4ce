package cuda

import (
	"math"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// maxIndices is how many index operands fit a kernel's parameters at any rank.
const maxIndices = 4

// Gather reads Dense from the indexed places of Indexed.
func (b *Backend) Gather(c *device.Context, x *device.Indexing) {
	b.runIndexing(c, *x, "gather", bitPatterns[x.Dense.DType.Size()])
}

// Scatter writes Dense to the indexed places of Indexed, or adds it if accumulate is set.
func (b *Backend) Scatter(c *device.Context, x *device.Indexing, accumulate bool) {
	// Sums of integers are the same in any order.
	if accumulate && x.Dense.DType.IsFloat() || !accumulate && x.Ordered {
		if axes := planScatter(x); len(axes.picks) > 0 {
			b.scatterByRuns(c, x, axes, accumulate)
			return
		}
	}
	if accumulate {
		b.runIndexing(c, *x, "scatter_add", x.Dense.DType)
	} else {
		b.runIndexing(c, *x, "scatter", bitPatterns[x.Dense.DType.Size()])
	}
}

var scatterExtremesFamily = family{[]string{"layout", "index", "scatter_extremes"}, []string{"scatter_greatest", "scatter_least"}, oneType}

// ScatterFold combines Dense into the indexed places of Indexed by Max or Min.
func (b *Backend) ScatterFold(c *device.Context, x *device.Indexing, op device.Fold) {
	name, known := map[device.Fold]string{device.Max: "scatter_greatest", device.Min: "scatter_least"}[op]
	if !known {
		panic(errs.New(errs.Internal, "a GPU scatters only by Max and Min"))
	}
	b.runIndexingOf(c, &scatterExtremesFamily, *x, name, x.Dense.DType)
}

func (b *Backend) runIndexing(c *device.Context, x device.Indexing, name string, element dtype.DType) {
	b.runIndexingOf(c, &indexFamily, x, name, element)
}

func (b *Backend) runIndexingOf(c *device.Context, f *family, x device.Indexing, name string, element dtype.DType) {
	shape := x.Dense.Shape
	if len(x.Indices) > maxIndices {
		// The first few indices become one of offsets. A bad one leaves an offset that stays bad.
		offsets, block := b.scratch(c, dtype.Int64, shape...)
		defer b.Free(block)
		origin := device.Operand{Shape: shape, Strides: noStrides[:len(shape)]}
		first := device.Indexing{Dense: offsets, Indexed: origin, Indices: x.Indices[:maxIndices], Wrap: x.Wrap}
		b.runIndexing(c, first, "locate", dtype.Int64)
		merged := device.Index{Addr: offsets.Addr, Strides: offsets.Strides, Size: math.MaxInt64, Step: 1}
		x.Indices = append([]device.Index{merged}, x.Indices[maxIndices:]...)
		b.runIndexingOf(c, f, x, name, element)
		return
	}

	steps, wide := [][]int{x.Dense.Strides, x.Indexed.Strides}, false
	for _, index := range x.Indices {
		steps = append(steps, index.Strides)
	}
	for _, operand := range steps {
		wide = wide || needsWide(device.Operand{Shape: shape, Strides: operand})
	}
	var loop strides.Loop
	loop.Plan(shape, steps...)

	count := strides.Count(shape)
	l := b.prepare(c, f.variant(len(x.Indices), wide, element), name)
	l.addresses(x.Dense.Addr, x.Indexed.Addr, b.faults.addr).ints(count).flag(x.Wrap)
	for _, index := range x.Indices {
		l.addresses(index.Addr).ints(index.Dim, index.Size, index.Step)
	}
	if len(x.Indices) == 0 {
		l.ints(0, 0, 0, 0)
	}
	l.layout(&loop).run(count)
}
