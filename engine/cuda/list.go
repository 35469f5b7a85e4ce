package cuda

import "gotensor/engine/strides"

// These match kernels/list.cu.
const (
	listItems    = 64
	listOperands = 5
	listPiece    = 8 * blockThreads
)

// listItem is one tensor's share of a launch over many.
type listItem struct {
	count  int
	ranges [listOperands]byteRange
	// written is the number of leading operands that the kernel changes.
	written int
}

// byteRange is empty for a missing operand.
type byteRange struct{ start, end uintptr }

func (item *listItem) place(operand int, addr uintptr, bytes int) {
	item.ranges[operand] = byteRange{addr, addr + uintptr(bytes)}
}

func countPieces(items []listItem) (pieces int) {
	for _, item := range items {
		pieces += strides.CeilDiv(item.count, listPiece)
	}
	return pieces
}

// list adds a List of at most listItems items.
func (l *launch) list(items []listItem) *launch {
	l.ints(countPieces(items))
	end := 0
	for i, item := range items {
		end += countPieces(items[i : i+1])
		l.ints(end, item.count)
		for _, operand := range item.ranges {
			l.addresses(operand.start)
		}
	}
	return l.ints(make([]int, (listItems-len(items))*(2+listOperands))...)
}
