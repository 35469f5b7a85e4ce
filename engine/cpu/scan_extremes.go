package cpu

import (
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

func (backend) ScanExtremes(c *device.Context, op device.Fold, values, indices, in device.Operand, dim int) {
	l := newLanes(dim, in, values, indices)
	defer l.release()
	l.groupToFit()
	items, cost := l.count(), l.groupSize()*l.length*pool.ScalarCost
	switch d := in.DType; {
	case d.Compute() == dtype.Float32:
		pool.For(c, tracking[float32]{l, op}, items, cost)
	case d == dtype.Float64:
		pool.For(c, tracking[float64]{l, op}, items, cost)
	case d == dtype.Int32, d == dtype.Uint8:
		pool.For(c, tracking[int32]{l, op}, items, cost)
	default:
		pool.For(c, tracking[int64]{l, op}, items, cost)
	}
}

// tracking is ScanExtremes' job. An item is a group of lanes.
type tracking[T number | int32] struct {
	lanes
	op device.Fold
}

// record is the extreme so far, and its place.
type record[T number | int32] struct {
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
			e := extent{min(segment, j.length-start), count}
			in, toValues, toIndices := grids[0].from(start, 0), grids[1].from(start, 0), grids[2].from(start, 0)
			values, indices := toValues, toIndices
			// A few lanes with one layout are walked where they lie.
			switch few := count < shortLane && in.step == values.step && in.step == indices.step; {
			case few && in.dtype == compute:
			case few && in.step == count && in.rowStep == 1:
				values = packed(buffers.addr, compute, count).transposed()
				move(values, in, e)
				in = values
			default:
				in = in.readable(compute, e, buffers.addr)
				values, indices = toValues.writable(compute, e, buffers.addr), toIndices.writable(dtype.Int64, e, buffers.part(1, 2))
			}
			for lane, best := range records {
				row, step := rowStart[T](in, lane), max(in.step, 1)
				if start == 0 {
					best = record[T]{*row, 0}
				}
				kept, places, first := rowStart[T](values, lane), rowStart[int64](indices, lane), int64(start)
				if j.op == device.Max {
					records[lane] = best.trackGreatest(kept, places, row, step, first, first+int64(e.width))
				} else {
					records[lane] = best.trackLeast(kept, places, row, step, first, first+int64(e.width))
				}
			}
			toValues.commit(values, e)
			toIndices.commit(indices, e)
		}
	}
}

// trackGreatest and trackLeast take the places from place up to end. They are two functions so that
// an element that sets no record costs one comparison.
func (best record[T]) trackGreatest(values *T, places *int64, row *T, step int, place, end int64) record[T] {
	for i := 0; place < end; i, place = i+step, place+1 {
		for ; *simd.Offset(row, i) < best.value; i += step {
			*simd.Offset(values, i), *simd.Offset(places, i) = best.value, best.place
			if place++; place == end {
				return best
			}
		}
		best = best.unlessNaN(*simd.Offset(row, i), place)
		*simd.Offset(values, i), *simd.Offset(places, i) = best.value, best.place
	}
	return best
}

func (best record[T]) trackLeast(values *T, places *int64, row *T, step int, place, end int64) record[T] {
	for i := 0; place < end; i, place = i+step, place+1 {
		for ; *simd.Offset(row, i) > best.value; i += step {
			*simd.Offset(values, i), *simd.Offset(places, i) = best.value, best.place
			if place++; place == end {
				return best
			}
		}
		best = best.unlessNaN(*simd.Offset(row, i), place)
		*simd.Offset(values, i), *simd.Offset(places, i) = best.value, best.place
	}
	return best
}

// unlessNaN returns a new record, unless only the old one is NaN.
func (best record[T]) unlessNaN(v T, place int64) record[T] {
	if best.value != best.value && v == v {
		return best
	}
	return record[T]{v, place}
}
