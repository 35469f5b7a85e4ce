package cuda

import (
	"slices"

	"gotensor/engine/cuda/driver"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// fused is a chain with its kernels, and all their parameters but the addresses and the numbers.
type fused struct {
	b              *Backend
	dense, strided driver.Kernel
	// operands has the inputs, and then the outputs.
	operands []device.ChainOperand
	loop     strides.Loop
	// A launch covers count elements. It takes several if the loop has more axes than a layout.
	count, total int
	// flat is set if the loop has one axis, along which each operand is contiguous or repeated.
	flat          bool
	words, layout []int
	// numberTypes has the dtype in which the kernels take each number.
	numberTypes []dtype.DType
}

// Fuse compiles a chain into one kernel, or finds the kernel of a chain like it.
func (b *Backend) Fuse(c *device.Context, chain *device.Chain) device.Fused {
	f := &fused{b: b, operands: slices.Concat(chain.In, chain.Out), total: strides.Count(chain.Shape)}
	wide := f.total >= narrowLimit
	var steps [][]int
	for _, o := range f.operands {
		steps = append(steps, o.Strides)
		wide = wide || strides.Extent(chain.Shape, o.Strides) >= narrowLimit
	}
	f.loop.PlanRowMajor(inMemoryOrder(chain.Shape, steps, chain.Out[0].Strides), steps...)

	v, numberTypes, axes := chainVariant(chain, wide)
	kernels := b.modules.get(c, v, b.loadModule)
	f.dense, f.strided = kernels["chain_dense"], kernels["chain_strided"]
	f.count = strides.Count(f.loop.Sizes[:min(axes, len(f.loop.Sizes))])
	f.flat = len(f.loop.Sizes) == 1 && slices.Max(f.loop.Steps(0)) == 1

	repeated := 0
	for input, step := range f.loop.Steps(0)[:len(chain.In)] {
		if step == 0 {
			repeated |= 1 << input
		}
	}
	f.numberTypes, f.words = numberTypes, new(launch).addresses(b.faults.addr).ints(f.count, repeated).words
	f.layout = (&launch{wide: wide}).innerLayout(&f.loop, axes).words
	return f
}

// inMemoryOrder returns a shape with its dimensions sorted by falling stride in leader, and
// replaces each of steps to match.
func inMemoryOrder(shape []int, steps [][]int, leader []int) []int {
	order := make([]int, len(shape))
	for dim := range order {
		order[dim] = dim
	}
	slices.SortStableFunc(order, func(a, b int) int { return leader[b] - leader[a] })
	permuted := func(values []int) (sorted []int) {
		for _, dim := range order {
			sorted = append(sorted, values[dim])
		}
		return sorted
	}
	for i := range steps {
		steps[i] = permuted(steps[i])
	}
	return permuted(shape)
}

func (f *fused) Run(c *device.Context, addresses []uintptr, numbers []dtype.Scalar) {
	if f.isPacked(addresses) {
		f.b.begin(c, f.dense).addresses(addresses...).scalars(numbers, f.numberTypes).ints(f.words...).run(strides.CeilDiv(f.count, packLanes))
		return
	}
	var offsets [2 * device.MaxChainOperands]int
	for position := 0; position < f.total; position += f.count {
		f.loop.Offsets(position, offsets[:])
		l := f.b.begin(c, f.strided)
		for i, addr := range addresses {
			l.addresses(addr + uintptr(offsets[i]*f.operands[i].DType.Size()))
		}
		l.scalars(numbers, f.numberTypes).ints(f.words...).ints(f.layout...).run(f.count)
	}
}

func (f *fused) isPacked(addresses []uintptr) bool {
	if !f.flat {
		return false
	}
	for i, step := range f.loop.Steps(0) {
		if step != 0 && !packAligned(addresses[i], f.operands[i].DType) {
			return false
		}
	}
	return true
}

// scalars adds a Word of each dtype.
func (l *launch) scalars(values []dtype.Scalar, dtypes []dtype.DType) *launch {
	for i, d := range dtypes {
		l.scalar(values[i], d)
	}
	return l
}
