package cpu

import (
	"math"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
)

func (backend) SumBags(c *device.Context, sums, sizes device.Operand, bags *device.Bags) {
	count, width, total := sums.Shape[0], sums.Shape[1], bags.Indices.Shape[0]
	// The bounds are copied, since another thread could change them once they are checked.
	memory := newScratch(8 * (bags.Starts.Shape[0] + 1))
	defer memory.free()
	bounds, longest := device.Slice[int](memory.addr, bags.Starts.Shape[0]+1), 0
	bounds[copy(bounds, device.Slice[int](bags.Starts.Addr, len(bounds)-1))] = total
	for i, end := range bounds[1:] {
		if bounds[0] != 0 || end < bounds[i] {
			panic(errs.New(errs.Runtime, "offsets must rise from 0 to at most %d", total))
		}
		longest = max(longest, end-bounds[i])
	}
	j := bagSums{bags, grid{sums.Addr, sums.DType, sums.Strides[1], sums.Strides[0]}, device.Slice[int](sizes.Addr, count), bounds, width, longest}
	if cost := (total/count + 1) * (width + 8*pool.ScalarCost); sums.DType == dtype.Float64 {
		pool.For(c, bagJob[float64]{j}, count, cost)
	} else {
		pool.For(c, bagJob[float32]{j}, count, cost)
	}
}

type bagSums struct {
	*device.Bags
	sums           grid
	sizes, bounds  []int
	width, longest int
}

// bagJob's item is a bag.
type bagJob[T floating] struct{ bagSums }

func (j bagJob[T]) Run(from, to int) {
	compute, table := dtype.Of[T](), grid{j.Table.Addr, j.Table.DType, j.Table.Strides[1], j.Table.Strides[0]}
	lanes := simd.VectorBytes / compute.Size()
	lists, vectors := newScratch(2*8*max(j.longest, 1)), newScratch(2*8*max(j.width, lanes))
	defer lists.free()
	defer vectors.free()
	rows, weights := device.Slice[uintptr](lists.addr, j.longest), device.Slice[T](lists.part(1, 2), j.longest)
	totals, mix, e := device.Slice[T](vectors.addr, j.width), simd.PickedMixerFor(table.dtype), extent{j.width, 1}
	// A vector may reach past a narrow row, but not past the table.
	lastReadable := table.from(j.width-max(j.width, lanes), j.Table.Shape[0]-1).addr
	fill(weights, 1)
	for bag := from; bag < to; bag++ {
		count, highest := j.list(rows, weights, bag)
		if count > 0 && mix != nil && table.step == 1 && highest <= lastReadable {
			mix(vectors.addr, lists.addr, lists.part(1, 2), max(j.width, lanes), count)
		} else {
			clear(totals)
			for i, address := range rows[:count] {
				heedAt(i)
				row := grid{address, table.dtype, table.step, 0}.readable(compute, e, vectors.part(1, 2))
				mixOne(totals, rowOf[T](row, 0, j.width), weights[i])
			}
		}
		if j.sizes[bag] = count; j.Mean && count > 1 {
			simd.MathOf[T]().DivBy(j.width, &totals[0], &totals[0], nil, nil, T(count))
		}
		move(j.sums.from(0, bag), packed(vectors.addr, compute, 0), e)
	}
}

// list notes the addresses and the weights of a bag's rows. It returns their number, and the highest address.
func (j *bagJob[T]) list(rows []uintptr, weights []T, bag int) (count int, highest uintptr) {
	start, size, first := j.bounds[bag], j.Table.Shape[0], j.Table.Addr
	indices, step, greatest := device.Slice[int](j.Indices.Addr, j.bounds[bag+1])[start:], j.Table.Strides[0]*j.Table.DType.Size(), uint(0)
	rows = rows[:len(indices)]
	for i, index := range indices {
		rows[i], greatest = first+uintptr(index*step), max(greatest, uint(index))
	}
	if greatest >= uint(size) {
		panic(errs.New(errs.Runtime, "index %d is out of range for a table of %d rows", int(greatest), size))
	}
	if j.Factors.Addr != 0 {
		copy(weights, device.Slice[T](j.Factors.Addr, j.bounds[bag+1])[start:])
	}
	if count = len(rows); j.Padding >= 0 {
		count = 0
		for i, index := range indices {
			if rows[count], weights[count] = rows[i], weights[i]; index != j.Padding {
				count++
			}
		}
	}
	return count, first + uintptr(int(greatest)*step)
}

// mixOne rounds as the vector routines do, so that equal rows have equal sums.
func mixOne[T floating](totals, row []T, weight T) {
	for i, v := range row {
		totals[i] = T(math.FMA(float64(v), float64(weight), float64(totals[i])))
	}
}
