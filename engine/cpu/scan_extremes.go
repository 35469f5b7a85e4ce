package cpu

import (
	"gotensor/engine/cpu/pool"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

func (backend) ScanExtremes(c *device.Context, op device.Fold, values, indices, in device.Operand, dim int) {
	l := newLanes(dim, in, values, indices)
	defer l.release()
	l.groupToFit()
	items, cost := l.count(), l.groupSize()*l.length*pool.ScalarCost
	switch in.DType.Compute() {
	case dtype.Float32:
		pool.For(c, tracking[float32]{l, op}, items, cost)
	case dtype.Float64:
		pool.For(c, tracking[float64]{l, op}, items, cost)
	default:
		pool.For(c, tracking[int64]{l, op}, items, cost)
	}
}

// tracking is ScanExtremes' job. An item is a group of lanes.
type tracking[T number] struct {
	lanes
	op device.Fold
}

// record is the extreme so far, and its place.
type record[T number] struct {
	value T
	place int64
}

func (j tracking[T]) Run(from, to int) {
	compute, segment := dtype.Of[T](), j.segment()
	buffers, state := newScratch(2*8*j.groupSize()*segment), newScratch(16*j.groupSize())
	defer buffers.free()
	defer state.free()
	for group := from; group < to; group++ {
		grids, count := j.group(group)
		records := device.Slice[record[T]](state.addr, count)
		for start := 0; start < j.length; start += segment {
			pool.Heed()
			e, toValues, toIndices := extent{min(segment, j.length-start), count}, grids[1].from(start, 0), grids[2].from(start, 0)
			in := grids[0].from(start, 0).readable(compute, e, buffers.addr)
			values, indices := toValues.writable(compute, e, buffers.addr), toIndices.writable(dtype.Int64, e, buffers.part(1, 2))
			for lane, best := range records {
				row := rowOf[T](in, lane, e.width)
				if start == 0 {
					best = record[T]{row[0], 0}
				}
				records[lane] = best.track(j.op == device.Max, rowOf[T](values, lane, e.width), rowOf[int64](indices, lane, e.width), row, start)
			}
			toValues.commit(values, e)
			toIndices.commit(indices, e)
		}
	}
}

func (best record[T]) track(greatest bool, values []T, places []int64, row []T, start int) record[T] {
	values, places = values[:len(row)], places[:len(row)]
	if isInteger := T(1)/2 == 0; isInteger {
		return best.trackIntegers(greatest, values, places, row, start)
	}
	for i, v := range row {
		if behind := greatest && v < best.value || !greatest && v > best.value; !behind && (!isnan(best.value) || isnan(v)) {
			best = record[T]{v, int64(start + i)}
		}
		values[i], places[i] = best.value, best.place
	}
	return best
}

// trackIntegers has no branch on the values. Inverting their bits turns their order around.
//
//go:noinline
func (best record[T]) trackIntegers(greatest bool, values []T, places []int64, row []T, start int) record[T] {
	flip, next := where[int64](greatest, 0, -1), int64(start)
	values, places, top, place := values[:len(row)], places[:len(row)], int64(best.value)^flip, best.place
	for i, v := range row {
		key := int64(v) ^ flip
		top = max(top, key)
		if key == top {
			place = next
		}
		next++
		values[i], places[i] = T(top^flip), place
	}
	return record[T]{T(top ^ flip), place}
}
