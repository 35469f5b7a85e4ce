package ops

import (
	"slices"

	"gotensor/engine"
	"gotensor/engine/cpu/memory"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

// The product of two sparse matrices. Each entry of the left one pairs with a row of the right one. There
// can be far more pairs than entries in the result, so they are never all listed.

func productOfSparse(s *Scope, a, b *Tensor) *Tensor {
	left, right, shape := entriesOf(s, coalesced(s, a)), entriesOf(s, coalesced(s, b)), []int{a.Size(0), b.Size(1)}
	switch {
	case left.Values.Numel() == 0 || right.Values.Numel() == 0:
		return assemble(s, productByListing(s, left, right, shape), shape)
	case a.Device().OnHost():
		return assemble(s, productByRows(s, left, right), shape)
	}
	var indices, values []*Tensor
	start := 0
	for _, count := range runsOfRows(s, left, right) {
		call := s.Enter("")
		run := sparseEntries{Indices: Narrow(s, left.Indices, 1, start, int(count)), Values: Narrow(s, left.Values, 0, start, int(count))}
		e := productByListing(s, run, right, shape)
		call.Leave(e.Indices, e.Values)
		indices, values, start = append(indices, e.Indices), append(values, e.Values), start+int(count)
	}
	return assemble(s, sparseEntries{Indices: Cat(s, indices, 1), Values: Cat(s, values, 0), Coalesced: true}, shape)
}

// partners returns, for each entry on the left, where its row on the right starts and ends.
func partners(s *Scope, left, right sparseEntries) (firsts, ends *Tensor) {
	rows, wanted := Select(s, right.Indices, 0, 0), Select(s, left.Indices, 0, 1)
	return Searchsorted(s, rows, wanted, false, false, "", nil), Searchsorted(s, rows, wanted, false, true, "", nil)
}

// runsOfRows cuts the left entries into runs of whole rows, each with a bounded number of pairs beyond its
// last row's, and returns their lengths.
func runsOfRows(s *Scope, left, right sparseEntries) []int64 {
	const pairsAtOnce = 1 << 21
	firsts, ends := partners(s, left, right)
	pairs, rows := minus(s, ends, firsts), Select(s, left.Indices, 0, 0)
	before := IndexSelect(s, minus(s, Cumsum(s, pairs, 0, dtype.None), pairs), 0, Searchsorted(s, rows, rows, false, false, "", nil))
	return engine.ToSlice[int64](s, groupEqual(s, FloorDivide(s, before, number(s, pairsAtOnce)), false).counts(s, true))
}

// productByListing lists the pairs, and sorts them to add those that meet.
func productByListing(s *Scope, left, right sparseEntries, shape []int) sparseEntries {
	inLeft, inRight := equalPairs(s, Select(s, left.Indices, 0, 1), Select(s, right.Indices, 0, 0))
	rows := IndexSelect(s, Select(s, left.Indices, 0, 0), 0, inLeft)
	columns := IndexSelect(s, Select(s, right.Indices, 0, 1), 0, inRight)
	products := Mul(s, IndexSelect(s, left.Values, 0, inLeft), IndexSelect(s, right.Values, 0, inRight))
	return entriesOf(s, coalesced(s, assemble(s, sparseEntries{Indices: Stack(s, []*Tensor{rows, columns}, 0), Values: products}, shape)))
}

// The rows of a table of spans, which has a column for each entry on the left.
const (
	spanFirst     = iota // where its partners start
	spanEnd              // and end
	spanRow              // its row
	spanResultEnd        // where that row ends in the result
)

// productByRows is Gustavson's algorithm, for the CPU. Columns go by their rank among those that the
// right factor uses, so that a very wide one needs no long array.
func productByRows(s *Scope, left, right sparseEntries) sparseEntries {
	call := s.Enter("")
	firsts, ends := partners(s, left, right)
	spans := Stack(s, []*Tensor{firsts, ends, Select(s, left.Indices, 0, 0), firsts}, 0)
	columns := Select(s, right.Indices, 0, 1)
	ranks, members := groupPositions(s, columns)
	used := IndexSelect(s, columns, 0, members)
	call.Leave(spans, ranks, used)

	s.Internal().WithValues("count_entries", 1, func(s *Scope, t []*Tensor) { newPairing(s, t[0], t[1]).list(nil, nil) }, spans, ranks)
	count := int(s.Item(Select(s, Select(s, spans, 0, spanResultEnd), 0, -1)).Int())
	indices := s.Empty([]int{2, count}, spans.Options())
	s.Internal().WithValues("list_entries", 2, func(s *Scope, t []*Tensor) {
		listed := vectorsOf[int64](t[0])
		newPairing(s, t[1], t[2]).list(listed.item(0), listed.item(1))
	}, indices, spans, ranks)

	resultRanks, d := Select(s, indices, 0, 1), left.Values.DType()
	if s.Tracks(left.Values, right.Values) {
		resultRanks = packedCopy(s, resultRanks)
	}
	values := sumPairsOp(s, s.Cast(left.Values, d.Compute()), s.Cast(right.Values, d.Compute()), spans, ranks, resultRanks, 2)
	s.Internal().WithValues("name_columns", 1, func(_ *Scope, t []*Tensor) {
		columns, used := vectorsOf[int64](t[0]).item(1), elementsOf[int64](t[1])
		for i, rank := range columns {
			columns[i] = used[rank]
		}
	}, indices, used)
	return sparseEntries{Indices: indices, Values: s.Cast(values, d), Coalesced: true}
}

// pairing goes through the pairs of entries, a row of the result at a time.
type pairing struct {
	context *device.Context
	spans   hostBatch[int64]
	// columns holds the rank of each right entry's column.
	columns []int64
}

func newPairing(s *Scope, spans, columns *Tensor) pairing {
	return pairing{s.Internal().Context(), vectorsOf[int64](spans), elementsOf[int64](columns)}
}

// perColumn returns a zero for each rank.
func (p pairing) perColumn() []int64 {
	count := int(slices.Max(p.columns)) + 1
	memory.Require(count, 2*dtype.Int64.Size())
	return make([]int64, count)
}

// each calls visit for each left entry in turn, with where its partners start and end.
func (p pairing) each(visit func(entry int, first, end int64)) {
	firsts, ends, pairs := p.spans.item(spanFirst), p.spans.item(spanEnd), 0
	for i, first := range firsts {
		pairs += int(max(ends[i]-first, 0))
	}
	pool.InOrder(p.context, pool.Func(func(from, to int) {
		for i := from; i < to; i++ {
			visit(i, firsts[i], max(firsts[i], ends[i]))
		}
	}), len(firsts), (pairs/len(firsts)+4)*2*pool.ScalarCost)
}

// list fills in spanResultEnd and, unless they are nil, the rows and the columns' ranks of the result.
func (p pairing) list(rows, columns []int64) {
	rowOf, resultEnds := p.spans.item(spanRow), p.spans.item(spanResultEnd)
	// seenIn holds for each column the number, from 1, of the last row that has it.
	seenIn, found, done, rowStart := p.perColumn(), []int64(nil), 0, 0
	p.each(func(entry int, first, end int64) {
		for _, column := range p.columns[first:end] {
			if seenIn[column] != int64(rowStart+1) {
				seenIn[column], found = int64(rowStart+1), append(found, column)
			}
		}
		if entry+1 < len(rowOf) && rowOf[entry+1] == rowOf[entry] {
			return
		}
		if columns != nil {
			slices.Sort(found)
			for i, column := range found {
				rows[done+i], columns[done+i] = rowOf[entry], column
			}
		}
		for done, found = done+len(found), found[:0]; rowStart <= entry; rowStart++ {
			resultEnds[rowStart] = int64(done)
		}
	})
}

func nextOfThree(_ *Scope, n int) int { return (n + 1) % 3 }

func sumPairsImpl(s *Scope, x, y, spans, rightColumns, resultColumns *Tensor, wanted int) *Tensor {
	sums := s.Zeros([]int{[...]int{spans.Size(1), rightColumns.Numel(), resultColumns.Numel()}[wanted]}, x.Options())
	s.Internal().WithValues("sum_pairs", 1, func(s *Scope, t []*Tensor) {
		sum := map[dtype.DType]func(pairing, []*Tensor, []int64, int){
			dtype.Int64: sumPairs[int64], dtype.Float32: sumPairs[float32], dtype.Float64: sumPairs[float64],
			dtype.Complex64: sumPairs[complex64], dtype.Complex128: sumPairs[complex128],
		}[t[0].DType()]
		sum(newPairing(s, t[3], t[4]), t[:3], elementsOf[int64](t[5]), wanted)
	}, sums, s.Contiguous(x), s.Contiguous(y), spans, rightColumns, resultColumns)
	return sums
}

func sumPairs[T int64 | float32 | float64 | complex64 | complex128](p pairing, operands []*Tensor, resultColumns []int64, wanted int) {
	var values [3][]T
	for i, t := range operands {
		values[(wanted+i)%3] = elementsOf[T](t)
	}
	left, right, result := values[0], values[1], values[2]
	// slots holds each column's place in the result, in the present row.
	slots, resultEnds, placed := p.perColumn(), p.spans.item(spanResultEnd), int64(0)
	p.each(func(entry int, first, end int64) {
		for ; placed < resultEnds[entry]; placed++ {
			slots[resultColumns[placed]] = placed
		}
		partners := right[first:end]
		for i, column := range p.columns[first:end] {
			switch slot := slots[column]; wanted {
			case 0:
				left[entry] += partners[i] * result[slot]
			case 1:
				partners[i] += left[entry] * result[slot]
			default:
				result[slot] += left[entry] * partners[i]
			}
		}
	})
}
