package ops

import (
	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// Runs of equal elements in a vector: finding them, numbering them and making them.

// runStarts marks the elements that differ from the one before them along dim, and the first.
func runStarts(s *Scope, t *Tensor, dim int) *Tensor {
	starts := Ones(s, t.Shape(), engine.Options{DType: dtype.Bool, Device: t.Device()})
	if t.Size(dim) > 1 {
		earlier, later := neighbours(s, t, dim)
		NeOut(s, Narrow(s, starts, dim, 1, t.Size(dim)-1), earlier, later)
	}
	return starts
}

// runNumbers counts from 0, along the last dimension, the run that each element is in.
func runNumbers(s *Scope, starts *Tensor) *Tensor {
	return SubInPlace(s, Cumsum(s, starts, -1, dtype.None), number(s, 1), one)
}

// denseRanks numbers the distinct elements of a vector from 0, in increasing order.
func denseRanks(s *Scope, keys *Tensor) *Tensor {
	sorted, order := sortImpl(s, keys, 0, false, true)
	return routeBack(s, runNumbers(s, runStarts(s, sorted, 0)), keys.Shape(), 0, order)
}

// runsOf describes consecutive runs of the given lengths: for each of their elements,
// the number of its run and its place in that.
func runsOf(s *Scope, lengths *Tensor) (run, place *Tensor) {
	run, ends := runOfEach(s, lengths)
	return run, minus(s, positions(s, run.Numel(), lengths), IndexSelect(s, minus(s, ends, lengths), 0, run))
}

// runOfEach returns the number of each element's run, and where each run ends.
func runOfEach(s *Scope, lengths *Tensor) (run, ends *Tensor) {
	ends = Cumsum(s, lengths, 0, dtype.Int64)
	total := int(s.Item(Sum(s, lengths, dtype.Int64)).Int())
	strides.Validate([]int{total})
	return Cumsum(s, Narrow(s, occurrences(s, ends, total+1), 0, 0, total), 0, dtype.Int64), ends
}

// occurrences counts how often index holds each number below size.
func occurrences(s *Scope, index *Tensor, size int) *Tensor {
	ones := s.Expand(Ones(s, nil, indexOptions(index)), index.Shape())
	return addSlicesToZeros(s, ones, []int{size}, 0, index)
}
