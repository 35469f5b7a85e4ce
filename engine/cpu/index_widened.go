package cpu

import (
	"unsafe"

	"gotensor/engine/cpu/memory"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// foldWidened is a combining scatter of floats narrower than Float32, which rounds each place once.
// The totals are laid out as Indexed is, unless only a few of its places are named.
func (b backend) foldWidened(c *device.Context, x *device.Indexing, action simd.IndexAction) {
	const crowdedRatio, leastRatio = 4, 256
	shape, count := x.Dense.Shape, strides.Count(x.Dense.Shape)
	if foldRowsByPlace(c, x, action) {
		return
	}
	if count >= x.Reach()/crowdedRatio && len(shape)+len(x.Indices) <= strides.MaxRank {
		foldAllWidened(c, x, action)
		return
	}
	narrow, wide := *x, *x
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
	runScatter(c, &wide, simd.Scatter)
	convert(wide.Dense, x.Dense)
	runScatter(c, &wide, action)
	b.Gather(c, &wide)
	convert(narrow.Dense, wide.Dense)
	runScatter(c, &narrow, simd.Scatter)
}

// foldRowsByPlace does a scatter of a matrix's whole rows, if it is one. It lists the rows that meet in each place,
// so that it needs only one row of totals.
func foldRowsByPlace(c *device.Context, x *device.Indexing, action simd.IndexAction) bool {
	const leastWidth, mostPlacesPerRow = 32, 64
	j, mix := newIndexJob(x, action), simd.PickedMixerFor(x.Dense.DType)
	defer j.release()
	if mix == nil || len(x.Indices) != 1 || len(j.Sizes) != 2 || !j.takesArrays() || j.Steps(1)[1] != 0 ||
		j.Sizes[0] < leastWidth || x.Indices[0].Size/mostPlacesPerRow > j.Sizes[1] || !placesAreApart(x) {
		return false
	}
	e, places, l := extent{j.Sizes[0], j.Sizes[1]}, x.Indices[0].Size, newLookup(x, 0)
	l.step = 1
	memory := newScratch(8 * (2*places + 1 + 2*e.height))
	defer memory.free()
	words := device.Slice[int](memory.addr, memory.bytes/8)
	ends, chosen, rows := words[:places+1], words[places+1:][:e.height], words[places+1+e.height:]
	clear(ends)
	for row := range chosen {
		value := *rowStart[int](j.origins[firstIndex], row)
		place, inRange := l.offset(value)
		if !inRange {
			panic(outOfRange(x, 0, value))
		}
		chosen[row] = place
		ends[place+1]++
	}
	// Each place's list starts with its own row.
	table, longest := grid{x.Indexed.Addr, x.Indexed.DType, 1, x.Indices[0].Step}, 0
	for place, start := 0, 0; place < places; place++ {
		count := ends[place+1] + 1
		rows[start], ends[place+1] = int(table.from(0, place).addr), start+1
		start, longest = start+count, max(longest, count)
	}
	for row, place := range chosen {
		rows[ends[place+1]] = int(j.origins[0].from(0, row).addr)
		ends[place+1]++
	}
	pool.For(c, pool.Func(func(from, to int) {
		floats, row := newScratch(4*(e.width+max(longest, e.width))), extent{e.width, 1}
		defer floats.free()
		// After the totals come a sum's weights, or else the next row.
		totals, f := packed(floats.addr, dtype.Float32, e.width), folder[float32]{Linear: simd.LinearOf[float32](), op: device.Fold(action - simd.ScatterSum)}
		extra := totals.from(0, 1)
		fill(device.Slice[float32](extra.addr, longest), 1)
		for place := from; place < to; place++ {
			met := rows[ends[place]:ends[place+1]]
			switch {
			case len(met) == 1:
				continue
			case f.op == device.Sum:
				mix(totals.addr, uintptr(unsafe.Pointer(&met[0])), extra.addr, e.width, len(met))
			default:
				convert(totals, table.from(0, place), row)
				for _, address := range met[1:] {
					convert(extra, packed(uintptr(address), table.dtype, 0), row)
					f.merge(at[float32](totals.addr), at[float32](extra.addr), 0, row)
				}
			}
			convert(table.from(0, place), totals, row)
		}
	}), places, 1+2*e.area()/places)
	return true
}

// foldAllWidened converts every place that could be named, there and back.
func foldAllWidened(c *device.Context, x *device.Indexing, action simd.IndexAction) {
	totals, wide := newScratch(4*x.Reach()), *x
	defer totals.free()
	wide.Indexed.Addr, wide.Indexed.DType = totals.addr, dtype.Float32
	copyOperand(c, reached(&wide), reached(x))
	runScatter(c, &wide, action)
	copyOperand(c, reached(x), reached(&wide))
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
