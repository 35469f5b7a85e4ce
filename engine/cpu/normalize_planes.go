package cpu

import (
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

// A batch norm's set has a plane in each sample, but the kernels around it give each thread whole samples.
// While the caches hold the tensor, it pays to do so here too, in a pass for each stage. The sums are
// added up in the same order, so the results are the same.

func (j *normalization[T]) goesByPlanes() bool {
	const leastLength, mostBytes = 32, 8 << 20
	elements := j.sets * j.count()
	return !j.isGathered() && pool.Threads() > 1 && j.samples >= pool.Threads() && j.channels == 1 && j.length >= leastLength && !j.uncentred &&
		elements >= pool.SharedCost && elements*dtype.Of[T]().Size() <= mostBytes
}

// eachPlane visits the planes in the order of memory.
func (j *normalization[T]) eachPlane(c *device.Context, visit func(plane, set int)) {
	pool.For(c, planeVisits{j.sets, visit}, j.samples*j.sets, j.length+32)
}

type planeVisits struct {
	sets  int
	visit func(plane, set int)
}

func (j planeVisits) Run(from, to int) {
	for plane, set := from, from%j.sets; plane < to; plane++ {
		j.visit(plane, set)
		if set++; set == j.sets {
			set = 0
		}
	}
}

// setTotal adds up a set's entries in a table that has one for each plane.
func (j *normalization[T]) setTotal(table []float64, set int) (total float64) {
	for plane := set; plane < len(table); plane += j.sets {
		total += table[plane]
	}
	return total
}

func (j *normalization[T]) byPlanes(c *device.Context) {
	memory := newScratch(8 * j.samples * j.sets)
	defer memory.free()
	table, means := device.Slice[float64](memory.addr, j.samples*j.sets), j.mean
	j.eachPlane(c, func(plane, _ int) {
		table[plane] = sumPieces(j.length, func(start, n int) T { return j.Sum(n, simd.Offset(j.in, plane*j.length+start)) })
	})
	for set := range j.sets {
		*simd.Offset(means, set) = T(j.setTotal(table, set) / float64(j.count()))
	}
	j.eachPlane(c, func(plane, set int) {
		table[plane] = sumPieces(j.length, func(start, n int) T {
			return j.Spread(n, simd.Offset(j.in, plane*j.length+start), *simd.Offset(means, set))
		})
	})
	gains := make([]T, j.sets)
	for set := range gains {
		j.settle(set, T(j.setTotal(table, set)/float64(j.count())))
		gains[set] = j.inverseDeviation(set) * *simd.Offset(j.weight, set%j.groups)
	}
	j.eachPlane(c, func(plane, set int) {
		if start := plane * j.length; !j.isHuge(set) {
			j.Rescale(j.length, simd.Offset(j.out, start), simd.Offset(j.in, start), *simd.Offset(means, set), gains[set], *simd.Offset(j.bias, set%j.groups))
		}
	})
	for set := range j.sets {
		if j.isHuge(set) {
			j.rescaleHuge(set)
		}
	}
}

func (j *normalizationGradient[T]) byPlanes(c *device.Context) {
	planes := j.samples * j.sets
	memory := newScratch(2 * 8 * planes)
	defer memory.free()
	sums, moments := device.Slice[float64](memory.addr, planes), device.Slice[float64](memory.part(1, 2), planes)
	j.eachPlane(c, func(plane, set int) {
		start := plane * j.length
		sums[plane], moments[plane] = j.moments(j.length, simd.Offset(j.grad, start), simd.Offset(j.in, start), *simd.Offset(j.mean, set))
	})
	lines := make([]struct{ gain, slope, shift T }, j.sets)
	for set := range lines {
		if j.isHuge(set) {
			j.hugeSet(set)
			continue
		}
		sum, moment, factor, w := j.setTotal(sums, set), j.setTotal(moments, set), j.inverseDeviation(set), *simd.Offset(j.weight, set%j.groups)
		j.keepMoments(set, 0, sum, moment, factor)
		lines[set].gain = factor * w
		lines[set].slope, lines[set].shift = j.line(sum*float64(w), moment*float64(w), factor)
	}
	if j.out == nil {
		return
	}
	j.eachPlane(c, func(plane, set int) {
		if start, l := plane*j.length, &lines[set]; !j.isHuge(set) {
			j.Recentre(j.length, simd.Offset(j.out, start), simd.Offset(j.grad, start), simd.Offset(j.in, start), l.gain, *simd.Offset(j.mean, set), l.slope, l.shift)
		}
	})
}
