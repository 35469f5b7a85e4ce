package cpu

import (
	"unsafe"

	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
)

// Short rows, and a single sample's small planes, go through each stage many at a time.

// longestShortRow is the length up to which a call for each row would cost much of the time.
const longestShortRow = 256

// shortRow returns the length of a row or a plane, and how many of them a set has.
func (j *normalization[T]) shortRow() (n, perSet int) {
	if j.byRows {
		return j.channels, 1
	}
	return j.length, j.channels
}

// newTerms returns terms for the sets that go together, or nil if their rows aren't short.
func (j *normalization[T]) newTerms() ([]simd.RowTerms[T], scratch) {
	n, perSet := j.shortRow()
	if j.samples > 1 || n > longestShortRow {
		return nil, scratch{}
	}
	memory := newScratch(j.together() * perSet * int(unsafe.Sizeof(simd.RowTerms[T]{})))
	return device.Slice[simd.RowTerms[T]](memory.addr, j.together()*perSet), memory
}

func (j *normalization[T]) anyIsHuge(first, last int) bool {
	for set := first; j.wideVariance != nil && set < last; set++ {
		if j.isHuge(set) {
			return true
		}
	}
	return false
}

// measureShort is measure for sets that are short themselves.
func (j *normalization[T]) measureShort(terms []simd.RowTerms[T], first int) {
	short, count := simd.ShortRowsOf[T](), j.count()
	x, means := simd.Offset(j.in, first*count), unsafe.Slice(simd.Offset(j.mean, first), len(terms))
	if !j.uncentred {
		short.Sum(len(terms), count, &terms[0], x)
	}
	for i := range terms {
		if means[i] = 0; !j.uncentred {
			means[i] = terms[i].Sum / T(count)
		}
		terms[i].Centre = means[i]
	}
	short.Spread(len(terms), count, &terms[0], x)
	for i := range terms {
		j.settle(first+i, terms[i].Moment/T(count))
	}
}

// setTerms gives each row its set's mean and inverse deviation, and each plane its parameters too.
func (j *normalization[T]) setTerms(terms []simd.RowTerms[T], first, last int) {
	parameters := j.groups * j.channels
	weights, biases := unsafe.Slice(j.weight, parameters), unsafe.Slice(j.bias, parameters)
	_, perSet := j.shortRow()
	for set, row, parameter := first, 0, first%j.groups*j.channels; set < last; set++ {
		mean, factor := *simd.Offset(j.mean, set), j.inverseDeviation(set)
		for range perSet {
			t := &terms[row]
			// The slope holds the factor until the gradient has found the slope.
			if t.Centre, t.Gain, t.Slope, row = mean, factor, factor, row+1; !j.byRows {
				t.Gain, t.Shift, parameter = factor*weights[parameter], biases[parameter], parameter+1
			}
		}
		if parameter == parameters {
			parameter = 0
		}
	}
}

// rowParameters returns the weights and the biases that change along a row, or nils.
func (j *normalization[T]) rowParameters() (weight, bias *T) {
	if j.byRows {
		return j.weight, j.bias
	}
	return nil, nil
}

func (j *normalization[T]) rescaleShort(terms []simd.RowTerms[T], first, last int) {
	n, perSet := j.shortRow()
	weight, bias := j.rowParameters()
	j.setTerms(terms, first, last)
	simd.ShortRowsOf[T]().Rescale((last-first)*perSet, n, &terms[0], simd.Offset(j.out, first*n*perSet), simd.Offset(j.in, first*n*perSet), weight, bias)
}

func (j *normalizationGradient[T]) shortSets(terms []simd.RowTerms[T], first, last int) {
	n, perSet := j.shortRow()
	short, rows, start := simd.ShortRowsOf[T](), (last-first)*perSet, first*n*perSet
	grad, x := simd.Offset(j.grad, start), simd.Offset(j.in, start)
	weight, _ := j.rowParameters()
	j.setTerms(terms, first, last)
	for row := first; j.byRows && row < last; row = (row/j.stride + 1) * j.stride {
		end := min(last, (row/j.stride+1)*j.stride)
		weights, biases := j.rowTotals(row)
		short.Tally(end-row, n, &terms[row-first], biases, weights, simd.Offset(j.grad, row*n), simd.Offset(j.in, row*n))
	}
	if j.byRows && j.out == nil {
		return
	}
	short.Moments(rows, n, &terms[0], grad, x, weight)
	for set, group := first, first%j.groups; set < last; set++ {
		own := terms[(set-first)*perSet:][:perSet]
		factor, sum, moment := own[0].Slope, float64(own[0].Sum), float64(own[0].Moment)
		if !j.byRows {
			sum, moment = 0, 0
			for channel := range own {
				w, t := float64(*simd.Offset(j.weight, group*perSet+channel)), &own[channel]
				j.keepMoments(set, channel, float64(t.Sum), float64(t.Moment), factor)
				sum, moment = sum+float64(t.Sum)*w, moment+float64(t.Moment)*w
			}
		}
		slope, shift := j.line(sum, moment, factor)
		for i := range own {
			own[i].Slope, own[i].Shift = slope, shift
		}
		if group++; group == j.groups {
			group = 0
		}
	}
	if j.out != nil {
		short.Recentre(rows, n, &terms[0], simd.Offset(j.out, start), grad, x, weight)
	}
}
