package cuda

import (
	"slices"

	"gotensor/engine/strides"
)

const (
	warpThreads = 32
	// memberShare bounds the elements that a thread combines in sequence, for accuracy and so that
	// a long row spreads over many blocks.
	memberShare = 32
	// leastShare is how many elements make one more member worthwhile.
	leastShare = 4
	// manyRows fill a GPU with a warp each.
	manyRows = 1024
)

// teams shares rows among threads, as kernels/teams.cu describes. The plan depends on the shape
// alone, so a sum is the same on every GPU.
type teams struct {
	members, spacing    int
	rows, length, chunk int
}

// planTeams plans rows of a length, whose elements are step apart. The first operand of the loop
// over the rows is the one that is read.
func planTeams(rows *strides.Loop, length, step int) teams {
	t := teams{spacing: 1, rows: strides.Count(rows.Sizes), length: length}
	t.members = min(blockThreads, ceilPowerOfTwo(strides.CeilDiv(length, leastShare)))
	if t.rows >= manyRows {
		// A team within one warp needs no barrier.
		t.members = min(t.members, max(warpThreads, ceilPowerOfTwo(strides.CeilDiv(length, memberShare))))
	}
	if t.rows > 1 && rows.Steps(0)[0] < step {
		t.members = min(t.members, blockThreads/min(warpThreads, ceilPowerOfTwo(t.rows)))
		t.spacing = blockThreads / t.members
	}
	t.chunk = min(length, t.members*memberShare)
	return t
}

func (t teams) parts() int { return strides.CeilDiv(t.length, t.chunk) }

func (t teams) jobs() int { return t.parts() * t.rows }

func (t teams) threads() int { return t.jobs() * t.members }

// teams adds a Teams.
func (l *launch) teams(t teams) *launch {
	return l.ints(t.members, t.spacing).divisors(t.rows).ints(t.jobs(), t.length, t.chunk)
}

// rowsAlong returns a loop over the starts of the rows that run along dim.
func rowsAlong(dim int, shape []int, operands ...[]int) *strides.Loop {
	shape = slices.Clone(shape)
	shape[dim] = 1
	rows := new(strides.Loop)
	rows.Plan(shape, operands...)
	return rows
}

// line returns a loop over one row.
func line(length, step int) *strides.Loop {
	loop := new(strides.Loop)
	loop.Plan([]int{length}, []int{step})
	return loop
}

// readPartials points the loop's first operand at the results of a pass, which lie in job order.
func readPartials(rows *strides.Loop) {
	step := 1
	for axis, size := range rows.Sizes {
		rows.Steps(axis)[0] = step
		step *= size
	}
}
