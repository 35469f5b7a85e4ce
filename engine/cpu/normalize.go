package cpu

import (
	"math"
	"unsafe"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

func (backend) Normalize(c *device.Context, out device.Operand, n device.Normalization) {
	if out.DType == dtype.Float64 {
		normalize[float64](c, out, n)
	} else {
		normalize[float32](c, out, n)
	}
}

func (backend) NormalizeGradient(c *device.Context, out, weights, biases, grad device.Operand, n device.Normalization) {
	if grad.DType == dtype.Float64 {
		normalizeGradient[float64](c, out, weights, biases, grad, n)
	} else {
		normalizeGradient[float32](c, out, weights, biases, grad, n)
	}
}

func (backend) GradientStride(n device.Normalization) int {
	if n.ByRows() {
		return min((n.In.Shape[1]+3)/4, 64)
	}
	return n.Groups
}

// normalization is Normalize's job. An item is a set.
type normalization[T floating] struct {
	routines[T]
	samples, sets, channels, length, groups int
	out, in, mean, variance, weight, bias   *T
	eps                                     float64
	uncentred, byRows                       bool
	// wideVariance, if not nil, is there in place of variance.
	wideVariance *float64
	// stored is the dtype of the elements at out and in, and inside means that the channels are innermost there.
	stored dtype.DType
	inside bool
}

// newNormalization stands ones and zeros in for missing parameters, in the memory that it returns.
func newNormalization[T floating](out device.Operand, n device.Normalization) (normalization[T], scratch) {
	shape := n.In.Shape
	j := normalization[T]{
		routinesOf[T](), shape[0], shape[1], shape[2], shape[3], n.Groups,
		at[T](out.Addr), at[T](n.In.Addr), at[T](n.Mean.Addr), at[T](n.Variance.Addr), nil, nil,
		n.Eps, n.Uncentred, n.ByRows(), nil, n.In.DType, n.HasChannelsInside(),
	}
	d := dtype.Of[T]()
	if n.Variance.DType != d {
		j.variance, j.wideVariance = nil, at[float64](n.Variance.Addr)
	}
	count := j.groups * j.channels
	memory := newScratch(2 * count * d.Size())
	parameter := func(given device.Operand, otherwise T, room uintptr) *T {
		if given.Addr == 0 {
			fill(device.Slice[T](room, count), otherwise)
			return at[T](room)
		}
		return at[T](packed(given.Addr, given.DType, 0).readable(d, extent{count, 1}, room).addr)
	}
	j.weight, j.bias = parameter(n.Weight, 1, memory.addr), parameter(n.Bias, 0, memory.part(1, 2))
	return j, memory
}

func normalize[T floating](c *device.Context, out device.Operand, n device.Normalization) {
	j, memory := newNormalization[T](out, n)
	defer memory.free()
	switch {
	case j.goesByColumns():
		new(j).byColumns(c)
	case j.goesByPlanes():
		new(j).byPlanes(c)
	default:
		pool.For(c, j, j.sets, 2*j.count()+64)
	}
}

// count returns the number of elements in a set.
func (j *normalization[T]) count() int { return j.samples * j.channels * j.length }

func (j *normalization[T]) offset(sample, set, channel int) int {
	return ((sample*j.sets+set)*j.channels + channel) * j.length
}

func (j *normalization[T]) inverseDeviation(set int) T { return T(j.wideInverseDeviation(set)) }

func (j normalization[T]) Run(from, to int) {
	if j.isGathered() {
		j.runGathered(from, to)
	} else {
		j.runSets(from, to)
	}
}

// runSets takes small sets several at a time through each stage, so that their latencies overlap.
func (j *normalization[T]) runSets(from, to int) {
	together := j.together()
	terms, memory := j.newTerms()
	if terms != nil {
		defer memory.free()
	}
	for first := from; first < to; first += together {
		last := min(first+together, to)
		if terms != nil && j.count() <= longestShortRow {
			j.measureShort(terms[:last-first], first)
		} else {
			j.measure(first, last)
		}
		if terms != nil && !j.anyIsHuge(first, last) {
			j.rescaleShort(terms, first, last)
			continue
		}
		for set := first; set < last; set++ {
			if j.isHuge(set) {
				j.rescaleHuge(set)
			} else {
				j.rescale(set, together*j.channels)
			}
		}
	}
}

// measure stores the sets' statistics. The variance takes a second pass, so that nothing cancels.
func (j *normalization[T]) measure(first, last int) {
	means, count := unsafe.Slice(j.mean, j.sets), j.count()
	isPiece := j.samples == 1 && count <= tileArea
	for set := first; set < last; set++ {
		switch {
		case j.uncentred:
			means[set] = 0
		case isPiece:
			means[set] = j.Sum(count, simd.Offset(j.in, set*count)) / T(count)
		default:
			means[set] = j.average(set, j.Sum)
		}
	}
	for set := first; set < last; set++ {
		var measured T
		if mean := means[set]; isPiece {
			measured = j.Spread(count, simd.Offset(j.in, set*count), mean) / T(count)
		} else {
			measured = j.average(set, func(n int, x *T) T { return j.Spread(n, x, mean) })
		}
		j.settle(set, measured)
	}
}

// settle stores a set's variance, unless its statistics have to be measured with more care.
func (j *normalization[T]) settle(set int, measured T) {
	if j.setVariance(set, float64(measured)); j.needsCare(set) {
		j.remeasure(set)
	}
}

func (j *normalization[T]) needsCare(set int) bool {
	mean, variance := float64(*simd.Offset(j.mean, set)), j.varianceOf(set)
	return !j.uncentred && (variance < mean*mean*narrowSpread || !isFinite(variance))
}

// narrowSpread is the variance, over the mean's square, below which the mean's rounding error shows.
const narrowSpread = 0x1p-20

// remeasure is the slow way, for a set that is nearly constant or whose sums overflowed.
// It works in float64, on the differences from the first element.
func (j *normalization[T]) remeasure(set int) {
	origin, count := float64(*simd.Offset(j.in, j.offset(0, set, 0))), float64(j.count())
	averages := func(centre float64) (gap, square float64) {
		for sample := range j.samples {
			pool.Heed()
			for _, x := range unsafe.Slice(simd.Offset(j.in, j.offset(sample, set, 0)), j.channels*j.length) {
				d := float64(x) - origin - centre
				gap, square = gap+d, square+d*d
			}
		}
		return gap / count, square / count
	}
	if centre, _ := averages(0); isFinite(centre) {
		_, variance := averages(centre)
		*simd.Offset(j.mean, set) = T(origin + centre)
		j.setVariance(set, variance)
	}
}

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

func (j *normalization[T]) average(set int, sum func(n int, x *T) T) T {
	total := 0.0
	for sample := range j.samples {
		x := simd.Offset(j.in, j.offset(sample, set, 0))
		total += sumPieces(j.channels*j.length, func(start, n int) T { return sum(n, simd.Offset(x, start)) })
	}
	return T(total / float64(j.count()))
}

func (j *normalization[T]) rescale(set, next int) {
	mean, factor := *simd.Offset(j.mean, set), j.inverseDeviation(set)
	if j.byRows {
		start := set * j.channels
		j.Standardize(j.channels, simd.Offset(j.out, start), simd.Offset(j.in, start), j.weight, j.bias, next, mean, factor)
		return
	}
	for channel := range j.channels {
		parameter := set%j.groups*j.channels + channel
		gain, shift := factor**simd.Offset(j.weight, parameter), *simd.Offset(j.bias, parameter)
		for sample := range j.samples {
			start := j.offset(sample, set, channel)
			j.Rescale(j.length, simd.Offset(j.out, start), simd.Offset(j.in, start), mean, gain, shift)
		}
	}
}

// normalizationGradient is NormalizeGradient's job. An item is a set, or by rows a stride of them.
type normalizationGradient[T floating] struct {
	normalization[T]
	weights, biases, grad *T
	stride                int
}

func normalizeGradient[T floating](c *device.Context, out, weights, biases, grad device.Operand, n device.Normalization) {
	forward, memory := newNormalization[T](out, n)
	defer memory.free()
	j := normalizationGradient[T]{forward, at[T](weights.Addr), at[T](biases.Addr), at[T](grad.Addr), 1}
	switch {
	case j.byRows:
		j.stride = backend{}.GradientStride(n)
	case j.goesByColumns():
		new(j).byColumns(c)
		return
	case j.goesByPlanes():
		new(j).byPlanes(c)
		return
	}
	pool.For(c, j, strides.CeilDiv(j.sets, j.stride), j.stride*(3*j.count()+64))
}

func (j normalizationGradient[T]) Run(from, to int) {
	if from, to = from*j.stride, min(to*j.stride, j.sets); j.isGathered() {
		j.runGathered(from, to)
	} else {
		j.runSets(from, to)
	}
}

func (j *normalizationGradient[T]) runSets(from, to int) {
	terms, memory := j.newTerms()
	if terms != nil {
		defer memory.free()
	}
	for first, together := from, j.together(); first < to; first += together {
		if last := min(first+together, to); terms != nil && !j.anyIsHuge(first, last) {
			j.shortSets(terms, first, last)
		} else {
			j.eachSet(first, last)
		}
	}
}

func (j *normalizationGradient[T]) eachSet(from, to int) {
	for set := from; set < to; set++ {
		switch {
		case j.byRows:
			j.row(set)
		case j.isHuge(set):
			j.hugeSet(set)
		default:
			j.set(set)
		}
	}
}

func (j *normalizationGradient[T]) moments(n int, grad, x *T, mean T) (sum, moment float64) {
	sum = sumPieces(n, func(start, n int) T {
		sum, piece := j.Moments(n, simd.Offset(grad, start), simd.Offset(x, start), mean)
		moment += float64(piece)
		return sum
	})
	return sum, moment
}

// line returns the part of the gradient that comes through the statistics, as a line in x - mean.
// It takes the set's moments of the gradient times the weight.
func (j *normalizationGradient[T]) line(sum, moment float64, factor T) (slope, shift T) {
	share := -float64(factor) / float64(j.count())
	if !j.uncentred {
		shift = T(sum * share)
	}
	return T(moment * share * float64(factor) * float64(factor)), shift
}

// rowTotals returns the totals that a row adds to. The first to do so clears them.
func (j *normalizationGradient[T]) rowTotals(row int) (weights, biases *T) {
	n, item := j.channels, row/j.stride
	weights, biases = simd.Offset(j.weights, item*n), simd.Offset(j.biases, item*n)
	if row == item*j.stride {
		clear(unsafe.Slice(weights, n))
		clear(unsafe.Slice(biases, n))
	}
	return weights, biases
}

func (j *normalizationGradient[T]) row(row int) {
	n := j.channels
	weights, biases := j.rowTotals(row)
	grad, x := simd.Offset(j.grad, row*n), simd.Offset(j.in, row*n)
	mean, factor := *simd.Offset(j.mean, row), j.inverseDeviation(row)
	if j.Tally(n, biases, weights, grad, x, mean, factor); j.out == nil {
		return
	}
	out := simd.Offset(j.out, row*n)
	j.Mul(n, out, grad, j.weight, nil, 0)
	sum, moment := j.moments(n, out, x, mean)
	slope, shift := j.line(sum, moment, factor)
	j.Recentre(n, out, out, x, factor, mean, slope, shift)
}

// keepMoments stores a set's share of the gradients of one channel's parameters.
func (j *normalizationGradient[T]) keepMoments(set, channel int, sum, moment float64, factor T) {
	*simd.Offset(j.weights, set*j.channels+channel), *simd.Offset(j.biases, set*j.channels+channel) = T(moment*float64(factor)), T(sum)
}

func (j *normalizationGradient[T]) set(set int) {
	mean, factor := *simd.Offset(j.mean, set), j.inverseDeviation(set)
	weight := unsafe.Slice(simd.Offset(j.weight, set%j.groups*j.channels), j.channels)
	var setSum, setMoment float64
	for channel, w := range weight {
		var sum, moment float64
		for sample := range j.samples {
			start := j.offset(sample, set, channel)
			s, m := j.moments(j.length, simd.Offset(j.grad, start), simd.Offset(j.in, start), mean)
			sum, moment = sum+s, moment+m
		}
		j.keepMoments(set, channel, sum, moment, factor)
		setSum, setMoment = setSum+sum*float64(w), setMoment+moment*float64(w)
	}
	if j.out == nil {
		return
	}
	slope, shift := j.line(setSum, setMoment, factor)
	for channel, w := range weight {
		for sample := range j.samples {
			start := j.offset(sample, set, channel)
			j.Recentre(j.length, simd.Offset(j.out, start), simd.Offset(j.grad, start), simd.Offset(j.in, start), factor*w, mean, slope, shift)
		}
	}
}
