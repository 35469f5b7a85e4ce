package cuda

import (
	"math"
	"slices"
	"testing"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

type axes = []device.ResampledAxis

var resamplings = []device.Resampling{
	{Rule: device.Windows, Axes: axes{{From: 9, To: 5, Width: 3, Stride: 2, Before: 1}, {From: 8, To: 5, Width: 3, Stride: 2, Before: 1}}},
	{Rule: device.Windows, CountsPadding: true, Axes: axes{{From: 3, To: 1, Width: 2, Stride: 3}, {From: 8, To: 5, Width: 3, Stride: 2, Before: 1}}},
	{Rule: device.Windows, Divisor: -3, Axes: axes{{From: 7, To: 7, Width: 5, Stride: 1, Before: 2}, {From: 7, To: 2, Width: 1, Stride: 4}}},
	{Rule: device.AdaptiveWindows, Axes: axes{{From: 2, To: 5}, {From: 7, To: 3}, {From: 1, To: 1}}},
	{Rule: device.Reflected, Axes: axes{{From: 4, To: 10, Before: 3}, {From: 6, To: 7, Before: -3}}},
	{Rule: device.Reflected, Axes: axes{{From: 6, To: 6, Before: 5}, {From: 1, To: 1}}},
	{Rule: device.Replicated, Axes: axes{{From: 1, To: 4, Before: 2}, {From: 5, To: 3, Before: -6}, {From: 5, To: 6, Before: 3}}},
	{Rule: device.Wrapped, Axes: axes{{From: 5, To: 7, Before: 5}, {From: 5, To: 7, Before: -3}}},
	{Rule: device.Filtered, Filter: device.NearestExact, Axes: axes{{From: 4, To: 16, Width: 1, Scale: 0.25}, {From: 9, To: 3, Width: 1, Scale: 3}}},
	{Rule: device.Filtered, Filter: device.Linear, Axes: axes{{From: 5, To: 20, Width: 2, Scale: 0.25}, {From: 3, To: 3, Width: 1, Scale: 1}}},
	{Rule: device.Filtered, Filter: device.Linear, Antialias: true, Axes: axes{{From: 13, To: 5, Width: 6, Scale: 2.5}, {From: 2, To: 4, Width: 2, Scale: 0.5}}},
}

// shareOf is the weight of old element j in new element i, before a Divisor.
func shareOf(r *device.Resampling, a device.ResampledAxis, i, j int) float64 {
	only := func(source int) float64 { return float64(1 - min(max(source-j, j-source), 1)) }
	among := func(first, end int) float64 { return only(min(max(j, first), end-1)) }
	at, last, centre := i-a.Before, a.From-1, a.Scale*(float64(i)+0.5)
	switch {
	case r.Rule == device.Windows:
		first := i*a.Stride - a.Before
		count := min(first+a.Width, a.From) - max(first, 0)
		if r.CountsPadding {
			count = min(a.Width, a.From+a.Before-first)
		} else if r.Divisor != 0 {
			count = 1
		}
		return among(first, first+a.Width) / float64(count)
	case r.Rule == device.AdaptiveWindows:
		first, end := i*a.From/a.To, strides.CeilDiv((i+1)*a.From, a.To)
		return among(first, end) / float64(end-first)
	case r.Rule == device.Reflected:
		return only(min(max(at, -at), 2*last-at))
	case r.Rule == device.Replicated:
		return only(min(max(at, 0), last))
	case r.Rule == device.Wrapped:
		first := max(-a.Before, 0)
		kept := min(a.From, a.To-a.Before) - first
		return only(first + (at-first+a.From*kept)%kept)
	case r.Filter == device.NearestExact:
		return only(int(centre))
	case !r.Antialias:
		return max(1-math.Abs(clamp(centre-0.5, 0, float64(last))-float64(j)), 0)
	}
	tent, total := func(j int) float64 { return max(1-math.Abs(float64(j)+0.5-centre)/max(a.Scale, 1), 0) }, 0.0
	for other := range a.From {
		total += tent(other)
	}
	return tent(j) / total
}

// eachTap visits the old elements that a new one reads, with their offsets in the plane and their weights.
func eachTap(r *device.Resampling, old hostOperand, at []int, visit func(tap []int, offset int, weight float64)) {
	lead, offset := imageRank-len(r.Axes), -1
	hostOperand{Shape: old.Shape[lead:]}.each(func(tap []int) {
		weight := 1.0
		if r.Divisor != 0 {
			weight /= float64(r.Divisor)
		}
		for k, axis := range r.Axes {
			weight *= shareOf(r, axis, at[lead+k], tap[k])
		}
		if offset++; weight != 0 {
			visit(slices.Concat(at[:lead], tap), offset, weight)
		}
	})
}

// spread sets the old image to sums of terms, which each new element has for its taps.
func spread(r *device.Resampling, old, resized hostOperand, term func(at []int, offset int, weight float64) float64) {
	sums := map[[imageRank]int]float64{}
	resized.each(func(at []int) {
		eachTap(r, old, at, func(tap []int, offset int, weight float64) { sums[[imageRank]int(tap)] += term(at, offset, weight) })
	})
	old.fill(func(at []int) float64 { return sums[[imageRank]int(at)] })
}

func resampledShapes(r *device.Resampling) (old, resized []int) {
	lead := []int{1, 3, 5}[len(r.Axes)-2:]
	old, resized = slices.Clone(lead), slices.Clone(lead)
	for _, axis := range r.Axes {
		old, resized = append(old, axis.From), append(resized, axis.To)
	}
	return old, resized
}

func TestResamplingFollowsItsRulesBothWays(t *testing.T) {
	eachFloat(t, func(t *testing.T, d dtype.DType) {
		for _, r := range resamplings {
			old, resized := resampledShapes(&r)
			agree(t, 8, defined(func(b *Backend, c *device.Context, o []device.Operand) { b.Resample(c, o[0], o[1], &r, false) },
				func(o []hostOperand) {
					o[0].fill(func(at []int) (sum float64) {
						eachTap(&r, o[1], at, func(tap []int, _ int, weight float64) { sum += weight * o[1].get(tap...) })
						return sum
					})
				}), scrambled(d, small, resized...), scrambled(d, small, old...))
			agree(t, 8, defined(func(b *Backend, c *device.Context, o []device.Operand) { b.Resample(c, o[0], o[1], &r, true) },
				func(o []hostOperand) {
					spread(&r, o[0], o[1], func(at []int, _ int, weight float64) float64 { return weight * o[1].get(at...) })
				}), scrambled(d, small, old...), scrambled(d, small, resized...))
		}
	})
}

func TestUnpoolingAddsTheValuesThatNameAnElement(t *testing.T) {
	eachFloat(t, func(t *testing.T, d dtype.DType) {
		for _, r := range resamplings[:4] {
			old, resized := resampledShapes(&r)
			agree(t, exact, defined(func(b *Backend, c *device.Context, o []device.Operand) { b.Unpool(c, o[0], o[1], o[2], &r) },
				func(o []hostOperand) {
					spread(&r, o[0], o[1], func(at []int, offset int, _ float64) float64 {
						if o[2].get(at...) != float64(offset) {
							return 0
						}
						return o[1].get(at...)
					})
				}), scrambled(d, small, old...), scrambled(d, withSpecials(d, small, 9), resized...), scrambled(dtype.Int64, integers(0, 13), resized...))
		}
	})
}

func checkGreatestTaps(t *testing.T, d dtype.DType, r *device.Resampling) {
	old, resized := resampledShapes(r)
	agree(t, exact, defined(func(b *Backend, c *device.Context, o []device.Operand) { b.GreatestTaps(c, o[0], o[1], o[2], r) },
		func(o []hostOperand) {
			o[0].each(func(at []int) {
				first := true
				eachTap(r, o[2], at, func(tap []int, offset int, _ float64) {
					if value := o[2].get(tap...); first || value > o[0].get(at...) || math.IsNaN(value) {
						o[0].set(value, at...)
						o[1].set(float64(offset), at...)
					}
					first = false
				})
			})
		}), scrambled(d, small, resized...), scrambled(dtype.Int64, small, resized...), scrambled(d, withSpecials(d, small, 3), old...))
}

func TestTheGreatestTapIsTheFirstOrTheLastNaN(t *testing.T) {
	eachFloat(t, func(t *testing.T, d dtype.DType) {
		for _, r := range resamplings[:4] {
			checkGreatestTaps(t, d, &r)
		}
	})
}
