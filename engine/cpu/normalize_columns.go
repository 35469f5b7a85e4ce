package cpu

import (
	"cmp"
	"sync/atomic"
	"unsafe"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// With the channels inside, a batch norm's input is a matrix whose columns are the sets. A group norm's has a matrix
// for each sample, in which a set is several columns. So it is in a batch of small planes, whose rows are its samples.
// Each stage is a pass along the rows. A set that needs more care is then done again, gathered.

const (
	// Short rows are joined, up to this length, or if there are very many up to a strip's.
	joinedRow = 256
	// A block has the rows that add to one running total, and is cut into strips.
	blockRows, stripWidth = 64, 1024
)

func (j *normalization[T]) goesByColumns() bool {
	const leastSamples, largestPlane = 16, 64
	return j.inside || j.samples >= leastSamples && j.length <= largestPlane && !j.uncentred
}

type columnPasses[T floating] struct {
	*normalization[T]
	steps *simd.ColumnSteps[T]
	// A matrix has area elements, and setsEach sets. A row has width elements, and joined ones have wide.
	matrices, area, setsEach, width, wide, blocks int
	// span is how many columns a channel has.
	span int
	// isSingleRow means that each set has one total and one factor.
	isSingleRow bool
	// hasHardSets spares most calls the search for them.
	hasHardSets atomic.Bool
	// totals have a joined row for each block, and factors one for each matrix.
	totals  [2][]T
	factors [4][]T
	memory  scratch
}

func newColumnPasses[T floating](j *normalization[T]) *columnPasses[T] {
	k, rows := &columnPasses[T]{normalization: j, steps: simd.ColumnStepsFor[T](j.stored), setsEach: j.sets, span: j.length}, j.samples
	if j.inside && j.length > 1 {
		k.setsEach, k.span, rows = j.groups, 1, j.length
	}
	k.matrices, k.width = j.sets/k.setsEach, k.setsEach*j.channels*k.span
	k.area, k.wide = rows*k.width, k.width*max(min(joinedRow/k.width, rows/32), min(stripWidth/k.width, rows/256), 1)
	k.blocks = strides.CeilDiv(k.area, blockRows*k.wide)
	k.isSingleRow = k.blocks == 1 && k.wide == k.setsEach
	// The gap keeps the arrays out of each other's places in the cache.
	const gap = 80
	each := k.matrices*k.wide + gap
	count := (len(k.totals)*k.blocks + len(k.factors)) * each
	k.memory = newScratch(count * dtype.Of[T]().Size())
	rest := device.Slice[T](k.memory.addr, count)
	for i := range k.totals {
		k.totals[i], rest = rest[:k.blocks*each], rest[k.blocks*each:]
	}
	for i := range k.factors {
		k.factors[i], rest = rest[:each], rest[each:]
	}
	return k
}

// pass runs a step on each strip of each joined row. Its arrays are the centres and then, unless it has an out, totals that start at 0.
func (k *columnPasses[T]) pass(c *device.Context, step simd.ColumnStep[T], out, grad *T) {
	strips, most, size := strides.CeilDiv(k.wide, stripWidth), min(k.wide, stripWidth), k.stored.Size()
	// An operand that the step doesn't use is shown as the input.
	operands := [3]*byte{}
	for i, operand := range []*T{out, k.in, grad} {
		operands[i] = (*byte)(unsafe.Pointer(cmp.Or(operand, k.in)))
	}
	pool.For(c, pool.Func(func(from, to int) {
		for item := from; item < to; item++ {
			block, left := item/strips, item%strips*stripWidth
			matrix, top, n := block/k.blocks, block%k.blocks*blockRows*k.wide, min(most, k.wide-left)
			var arrays [4]*T
			for i, factors := range k.factors {
				arrays[i] = &factors[matrix*k.wide+left]
			}
			for i := 0; out == nil && i < len(k.totals); i++ {
				arrays[1+i] = &k.totals[i][block*k.wide+left]
				clear(unsafe.Slice(arrays[1+i], n))
			}
			for start := top + left; start < min(top+blockRows*k.wide, k.area); start += k.wide {
				at := func(i int) *byte { return simd.Offset(operands[i], (matrix*k.area+start)*size) }
				step(min(n, k.area-start), at(0), at(1), at(2), arrays[0], arrays[1], arrays[2], arrays[3])
			}
		}
	}), k.matrices*k.blocks*strips, 2*min(blockRows, k.area/k.wide)*most)
}

// columnSet is a set, with the matrix and the column at which it starts, and its first weight.
type columnSet struct{ set, matrix, column, parameter int }

func (k *columnPasses[T]) eachSet(c *device.Context, visit func(columnSet)) {
	pool.For(c, pool.Func(func(from, to int) {
		matrix, place, group := from/k.setsEach, from%k.setsEach, from%k.groups
		for set := from; set < to; set++ {
			visit(columnSet{set, matrix, place * k.channels * k.span, group * k.channels})
			if place++; place == k.setsEach {
				matrix, place = matrix+1, 0
			}
			if group++; group == k.groups {
				group = 0
			}
		}
	}), k.sets, (k.blocks+4)*k.wide/k.setsEach*pool.ScalarCost)
}

// total adds up the totals of some of a set's channels.
func (k *columnPasses[T]) total(which int, s columnSet, first, last int) (sum float64) {
	if k.isSingleRow {
		return float64(k.totals[which][s.set])
	}
	totals := k.totals[which][s.matrix*k.blocks*k.wide:][:k.blocks*k.wide]
	for start := s.column; start < len(totals); start += k.width {
		for _, total := range totals[start+first*k.span : start+last*k.span] {
			sum += float64(total)
		}
	}
	return sum
}

// setFactors gives each channel of a set a value, times its weight unless weights is nil.
func (k *columnPasses[T]) setFactors(which int, s columnSet, value T, weights *T) {
	if k.isSingleRow {
		if weights != nil {
			value *= *simd.Offset(weights, s.parameter)
		}
		k.factors[which][s.set] = value
		return
	}
	factors := k.factors[which][s.matrix*k.wide:][:k.wide]
	for channel := range k.channels {
		factor := value
		if weights != nil {
			factor *= *simd.Offset(weights, s.parameter+channel)
		}
		for start := s.column + channel*k.span; start < len(factors); start += k.width {
			for i := range k.span {
				factors[start+i] = factor
			}
		}
	}
}

// redo runs a job on each hard set.
func (k *columnPasses[T]) redo(c *device.Context, job pool.Job, isHard func(set int) bool) {
	if !k.hasHardSets.Load() {
		return
	}
	var sets []int
	for set := range k.sets {
		if isHard(set) {
			sets = append(sets, set)
		}
	}
	pool.For(c, pool.Func(func(from, to int) {
		for _, set := range sets[from:to] {
			job.Run(set, set+1)
		}
	}), len(sets), 4*pool.ScalarCost*k.count())
}

// The places of the factors.
const (
	centres = iota
	centredGains
	shifts
	gradientGains
)

func (j *normalization[T]) byColumns(c *device.Context) {
	k, means, count := newColumnPasses(j), unsafe.Slice(j.mean, j.sets), float64(j.count())
	defer k.memory.free()
	k.pass(c, k.steps.Sum, nil, nil)
	k.eachSet(c, func(s columnSet) {
		means[s.set] = T(k.total(0, s, 0, j.channels) / count)
		k.setFactors(centres, s, means[s.set], nil)
	})
	k.pass(c, k.steps.Spread, nil, nil)
	k.eachSet(c, func(s columnSet) {
		if j.setVariance(s.set, k.total(0, s, 0, j.channels)/count); j.isHard(s.set) {
			k.hasHardSets.Store(true)
		}
		k.setFactors(centredGains, s, j.inverseDeviation(s.set), j.weight)
		k.setFactors(shifts, s, 1, j.bias)
	})
	k.pass(c, k.steps.Rescale, j.out, nil)
	k.redo(c, j, j.isHard)
}

func (j *normalization[T]) isHard(set int) bool { return j.isHuge(set) || j.needsCare(set) }

func (j *normalizationGradient[T]) byColumns(c *device.Context) {
	k, means := newColumnPasses(&j.normalization), unsafe.Slice(j.mean, j.sets)
	defer k.memory.free()
	k.eachSet(c, func(s columnSet) { k.setFactors(centres, s, means[s.set], nil) })
	k.pass(c, k.steps.Moments, nil, j.grad)
	k.eachSet(c, func(s columnSet) {
		if j.isHuge(s.set) {
			k.hasHardSets.Store(true)
		}
		var setSum, setMoment float64
		factor := j.inverseDeviation(s.set)
		for channel, w := range unsafe.Slice(simd.Offset(j.weight, s.parameter), j.channels) {
			sum, moment := k.total(0, s, channel, channel+1), k.total(1, s, channel, channel+1)
			j.keepMoments(s.set, channel, sum, moment, factor)
			setSum, setMoment = setSum+sum*float64(w), setMoment+moment*float64(w)
		}
		slope, shift := j.line(setSum, setMoment, factor)
		k.setFactors(gradientGains, s, factor, j.weight)
		k.setFactors(shifts, s, shift, nil)
		k.setFactors(centredGains, s, slope, nil)
	})
	if j.out != nil {
		k.pass(c, k.steps.Recentre, j.out, j.grad)
	}
	k.redo(c, j, j.isHuge)
}
