package cpu

import "math/bits"

// PyTorch's topk picks among equal elements as GCC's partial_sort, nth_element and sort happen to.
// A router whose weights start at zero shows that choice in a model's loss. So a lane with ties goes
// through the same steps: a heap, or quickselect and quicksort around a median of three.

// heapRatio is how many times longer than the kept part a lane must be for PyTorch to use a heap.
const heapRatio = 64

// selectAsPyTorch leaves the least keep entries at the start, in order, of a lane too short for a heap.
func selectAsPyTorch(entries []ranked, keep int) {
	quickselect(entries, keep-1)
	quicksort(entries[:keep-1], depthLimit(keep-1))
	insertionSort(entries[:keep-1])
}

func depthLimit(length int) int { return 2 * (bits.Len(uint(length)) - 1) }

// quickselect puts the nth entry in its sorted place, with none greater before it.
func quickselect(e []ranked, nth int) {
	for depth := depthLimit(len(e)); len(e) > 3; depth-- {
		if depth == 0 {
			heapSelect(e, nth+1)
			e[0], e[nth] = e[nth], e[0]
			return
		}
		if cut := partition(e); cut <= nth {
			e, nth = e[cut:], nth-cut
		} else {
			e = e[:cut]
		}
	}
	insertionSort(e)
}

// quicksort leaves short runs unsorted, for one insertion sort to finish.
func quicksort(e []ranked, depth int) {
	const shortRun = 16
	for ; len(e) > shortRun; depth-- {
		if depth == 0 {
			heapSelect(e, len(e))
			sortHeap(e)
			return
		}
		cut := partition(e)
		quicksort(e[cut:], depth-1)
		e = e[:cut]
	}
}

// partition moves the median of three entries to the front, and splits the rest around it.
func partition(e []ranked) (cut int) {
	median := medianOf(e, 1, len(e)/2, len(e)-1)
	e[0], e[median] = e[median], e[0]
	for low, high := 1, len(e)-1; ; low, high = low+1, high-1 {
		heedAt(low)
		for e[low].key < e[0].key {
			low++
		}
		for e[0].key < e[high].key {
			high--
		}
		if low >= high {
			return low
		}
		e[low], e[high] = e[high], e[low]
	}
}

func medianOf(e []ranked, a, b, c int) int {
	ab, bc, ac := e[a].key < e[b].key, e[b].key < e[c].key, e[a].key < e[c].key
	switch {
	case ab && bc, !ab && !ac && !bc:
		return b
	case ab == ac:
		return c
	}
	return a
}

// heapSelect makes the first keep entries a heap of the least ones, with the greatest on top.
func heapSelect(e []ranked, keep int) {
	heap := e[:keep]
	for parent := keep/2 - 1; parent >= 0; parent-- {
		sink(heap, parent, heap[parent])
	}
	for i := keep; i < len(e); i++ {
		heedAt(i)
		if entering := e[i]; entering.key < heap[0].key {
			e[i] = heap[0]
			sink(heap, 0, entering)
		}
	}
}

func sortHeap(heap []ranked) {
	for last := len(heap) - 1; last > 0; last-- {
		heedAt(last)
		displaced := heap[last]
		heap[last] = heap[0]
		sink(heap[:last], 0, displaced)
	}
}

// sink moves a hole down to a leaf along the greater children, and then lets an entry rise from there.
func sink(heap []ranked, top int, entry ranked) {
	hole := top
	for child := 2*hole + 1; child < len(heap); child = 2*hole + 1 {
		if child+1 < len(heap) && heap[child+1].key >= heap[child].key {
			child++
		}
		heap[hole], hole = heap[child], child
	}
	for ; hole > top && heap[(hole-1)/2].key < entry.key; hole = (hole - 1) / 2 {
		heap[hole] = heap[(hole-1)/2]
	}
	heap[hole] = entry
}
