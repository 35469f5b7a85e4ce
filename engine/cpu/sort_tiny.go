package cpu

// tinyLane is the longest lane that costs less to sort than to make keys for.
const tinyLane = 6

// sortTiny sorts each row of a grid stably. It compares each two elements, to count those that come before each.
func sortTiny[T number](values, indices, in grid, e extent, descending bool) {
	for lane := range e.height {
		row, sorted, places := rowOf[T](in, lane, e.width), rowOf[T](values, lane, e.width), rowOf[int64](indices, lane, e.width)
		var before [tinyLane]uint8
		for i, v := range row {
			ahead := before[i]
			for k := i + 1; k < len(row); k++ {
				low, high := row[k], v
				if descending {
					low, high = high, low
				}
				// NaN is above every number.
				overtakes := ^(oneIf(low >= high) | oneIf(isnan(low))) & 1
				ahead += overtakes
				before[k] += 1 - overtakes
			}
			sorted[ahead], places[ahead] = v, int64(i)
		}
	}
}

func oneIf(condition bool) uint8 {
	if condition {
		return 1
	}
	return 0
}
