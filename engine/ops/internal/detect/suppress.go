package detect

import "gotensor/engine/device"

// Box is the corners x1, y1, x2, y2.
type Box[T Float] [4]T

func (b *Box[T]) area() T { return product(b[2]-b[0], b[3]-b[1]) }

// overlap is the intersection over union.
func (b *Box[T]) overlap(other *Box[T]) T {
	width := max(0, min(b[2], other[2])-max(b[0], other[0]))
	height := max(0, min(b[3], other[3])-max(b[1], other[1]))
	common := product(width, height)
	return common / (b.area() + other.area() - common)
}

func bit(condition bool) (b uint8) {
	if condition {
		b = 1
	}
	return b
}

func (b *Box[T]) overlapsAny(others []Box[T], threshold float64) bool {
	left, top, right, bottom, apartCounts := b[0], b[1], b[2], b[3], bit(threshold < 0)
	for i := range others {
		other := &others[i]
		// Most pairs lie apart, but on an unpredictable side: one branch is faster than four.
		meets := bit(other[2] > left) & bit(other[3] > top) & bit(right > other[0]) & bit(bottom > other[1])
		if meets|apartCounts != 0 && float64(other.overlap(b)) > threshold {
			return true
		}
	}
	return false
}

// Suppress marks as kept each box that overlaps no earlier kept one by more than the threshold.
// It uses boxes as scratch space.
func Suppress[T Float](c *device.Context, isKept []bool, boxes []Box[T], threshold float64) {
	const blockSize = 256
	kept := boxes[:0]
	for start := 0; start < len(boxes); start += blockSize {
		end := min(start+blockSize, len(boxes))
		block, marks, settled := boxes[start:end], isKept[start:end], len(kept)
		// Threads compare a block with the boxes kept before it. Only the order within it is serial.
		inParallel(c, len(block), settled, func(from, to int) {
			for i := from; i < to; i++ {
				marks[i] = !block[i].overlapsAny(kept, threshold)
			}
		})
		for i := range block {
			if marks[i] = marks[i] && !block[i].overlapsAny(kept[settled:], threshold); marks[i] {
				kept = append(kept, block[i])
			}
		}
	}
}
