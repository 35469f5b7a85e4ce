package cpu

import (
	"gotensor/engine/cpu/memory"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// addWidened is an accumulating Scatter of floats narrower than Float32, which rounds each place once.
// The totals are laid out as Indexed is, unless only a few of its places are named.
func (b backend) addWidened(c *device.Context, x *device.Indexing) {
	shape, count := x.Dense.Shape, strides.Count(x.Dense.Shape)
	narrow, wide := *x, *x
	const leastRatio = 256
	if count < x.Reach()/leastRatio {
		slots := newScratch(8 * count)
		defer slots.free()
		wide.Indexed.Strides = make([]int, len(shape))
		wide.Indices = []device.Index{{Addr: slots.addr, Strides: strides.Contiguous(shape), Size: count, Step: 1}}
		numberPlaces(c, x, slots.addr)
	}
	narrowMemory, wideMemory, totals := newScratch(count*x.Dense.DType.Size()), newScratch(4*count), newScratch(4*wide.Reach())
	defer narrowMemory.free()
	defer wideMemory.free()
	defer totals.free()

	narrow.Dense = device.Operand{Addr: narrowMemory.addr, Shape: shape, Strides: strides.Contiguous(shape), DType: x.Dense.DType}
	wide.Dense = device.Operand{Addr: wideMemory.addr, Shape: shape, Strides: narrow.Dense.Strides, DType: dtype.Float32}
	wide.Indexed.Addr, wide.Indexed.DType = totals.addr, dtype.Float32
	convert := func(to, from device.Operand) {
		in := device.Input{Addr: from.Addr, Strides: from.Strides, DType: from.DType}
		b.Map(c, &device.Map{Kernel: device.KernelCopy, Common: from.DType, Out: to, In: []device.Input{in}})
	}

	b.Gather(c, &narrow)
	convert(wide.Dense, narrow.Dense)
	b.Scatter(c, &wide, false)
	convert(wide.Dense, x.Dense)
	b.Scatter(c, &wide, true)
	b.Gather(c, &wide)
	convert(narrow.Dense, wide.Dense)
	b.Scatter(c, &narrow, false)
}

// numberPlaces stores for each of Dense's positions the row-major number of the first one with the same place.
func numberPlaces(c *device.Context, x *device.Indexing, slots uintptr) {
	shape, located := x.Dense.Shape, *x
	located.Dense = device.Operand{Addr: slots, Shape: shape, Strides: strides.Contiguous(shape), DType: dtype.Int64}
	j := newIndexJob(&located, locate)
	defer j.release()
	pool.For(c, j, j.count(), j.tileCost())

	const bytesPerEntry = 40
	places, firsts := device.Slice[uintptr](slots, strides.Count(shape)), map[uintptr]uintptr{}
	memory.Require(len(places), bytesPerEntry)
	for i, address := range places {
		c.Spend(32 * pool.ScalarCost)
		first, known := firsts[address]
		if !known {
			first, firsts[address] = uintptr(i), uintptr(i)
		}
		places[i] = first
	}
}

// locate stores in dense the address of each element's partner.
func (t *indexTile) locate() {
	for row := range t.height {
		for column := range t.width {
			*at[uintptr](t.dense.from(column, row).addr) = t.place(column, row).addr
		}
	}
}
