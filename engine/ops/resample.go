package ops

import (
	"slices"

	"gotensor/engine"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/graph"
)

// Pooling, resizing and padding on a [device.Resampler]. The operators here take arguments that their callers have checked.

// resamples reports whether t's back end has the kernel, and should use it: one thread adds up all the terms of an element.
func resamples(t *Tensor, r *device.Resampling) bool {
	const mostTerms = 4096
	if !hasResampler(t) {
		return false
	}
	taps, users := 1.0, 1.0
	for _, axis := range r.Axes {
		if axis.To == 0 {
			return false
		}
		taps *= float64(axis.Width)
		if r.Rule == device.Replicated {
			users *= float64(1 + max(axis.Before, axis.To-axis.From-axis.Before, 0))
		} else {
			users *= max(float64(min(axis.Width, axis.From))*float64(axis.To)/float64(axis.From), 1)
		}
	}
	return max(taps, users) <= mostTerms
}

func hasResampler(t *Tensor) bool {
	return offers[device.Resampler](t) && t.DType().IsFloat() && !t.DType().IsFloat8()
}

// asImages returns t, which has n spatial dimensions, as a Resampler's operand. Only with over two others may that be a copy.
func asImages(s *Scope, t *Tensor, n int) engine.InternalOperand {
	if t.Rank() > n+2 {
		t = Flatten(s, t, 0, t.Rank()-n-2)
	}
	extra := 5 - t.Rank()
	return operandOf(t).As(slices.Concat(slices.Repeat([]int{1}, extra), t.Shape()), slices.Concat(make([]int, extra), t.Strides()))
}

// emptyResampled returns a result for an image, with other spatial sizes.
func emptyResampled(s *Scope, image *Tensor, sizes []int, options engine.Options, last bool) *Tensor {
	lead := image.Rank() - len(sizes)
	return emptyImage(s, slices.Concat(image.Shape()[:lead], sizes), options, last && lead == 2)
}

func resample(s *Scope, self *Tensor, r *device.Resampling, transposed, last bool) *Tensor {
	sizes := make([]int, len(r.Axes))
	for i, axis := range r.Axes {
		if sizes[i] = axis.To; transposed {
			sizes[i] = axis.From
		}
	}
	result := emptyResampled(s, self, sizes, self.Options(), last)
	if result.Numel() > 0 {
		s.Internal().Launch("resample", 1, func(l *graph.Launch) {
			l.Backend.(device.Resampler).Resample(l.Context, l.Operands[0], l.Operands[1], r, transposed)
		}, asImages(s, result, len(sizes)), asImages(s, self, len(sizes)))
	}
	return result
}

func spatialShape(t *Tensor, n int) []int { return t.Shape()[t.Rank()-n:] }

// windowTaps describes the places of a window. A dilated one counts as the whole range that it spans.
func windowTaps(extents []int, w *device.Window) *device.Resampling {
	r := &device.Resampling{Rule: device.Windows}
	for i, extent := range extents {
		k := 3 - len(extents) + i
		r.Axes = append(r.Axes, device.ResampledAxis{
			From: extent, To: w.Places[k], Width: (w.Size[k]-1)*w.Dilation[k] + 1, Stride: w.Stride[k], Before: w.Padding[k],
		})
	}
	return r
}

func windowMeansImpl(s *Scope, self *Tensor, extents, size, stride, padding []int, ceil, countPadding bool, divisor int, transposed, last bool) *Tensor {
	w, _ := slide(extents, size, stride, padding, []int{1}, ceil)
	r := windowTaps(extents, w)
	r.CountsPadding, r.Divisor = countPadding, divisor
	return resample(s, self, r, transposed, last)
}

func adaptiveTaps(extents, counts []int) *device.Resampling {
	r := &device.Resampling{Rule: device.AdaptiveWindows}
	for i, extent := range extents {
		r.Axes = append(r.Axes, device.ResampledAxis{From: extent, To: counts[i], Width: min(extent/max(counts[i], 1)+2, extent)})
	}
	return r
}

func adaptiveMeansImpl(s *Scope, self *Tensor, extents, counts []int, transposed, last bool) *Tensor {
	return resample(s, self, adaptiveTaps(extents, counts), transposed, last)
}

func adaptiveGreatestImpl(s *Scope, self *Tensor, counts []int) (values, indices *Tensor) {
	return greatestTaps(s, self, counts, adaptiveTaps(spatialShape(self, len(counts)), counts))
}

func greatestTaps(s *Scope, self *Tensor, counts []int, r *device.Resampling) (values, indices *Tensor) {
	n, last := len(counts), channelsLast(self, len(counts))
	values = emptyResampled(s, self, counts, self.Options(), last)
	indices = emptyResampled(s, self, counts, indexOptions(self), last)
	s.Internal().Launch("greatest_taps", 2, func(l *graph.Launch) {
		l.Backend.(device.Resampler).GreatestTaps(l.Context, l.Operands[0], l.Operands[1], l.Operands[2], r)
	}, asImages(s, values, n), asImages(s, indices, n), asImages(s, self, n))
	return values, indices
}

func adaptiveGreatestGradient(s *Scope, grad, indices *Tensor, shape, counts []int) *Tensor {
	return unpoolTaps(s, grad, indices, shape, adaptiveTaps(shape[len(shape)-len(counts):], counts))
}

func maxPoolGradient(s *Scope, grad, indices *Tensor, shape []int, n int, size, stride, padding, dilation []int, ceil bool) *Tensor {
	if !hasResampler(grad) {
		return unpool(s, grad, indices, shape, n)
	}
	if len(stride) == 0 {
		stride = size
	}
	extents := shape[len(shape)-n:]
	w, _ := slide(extents, size, stride, padding, dilation, ceil)
	for i, extent := range extents {
		// Such a window can miss the image, and its index is then not among its taps.
		if w.Dilation[3-n+i] > extent {
			return unpool(s, grad, indices, shape, n)
		}
	}
	return unpoolTaps(s, grad, indices, shape, windowTaps(extents, w))
}

// unpoolTaps is unpool where each index names one of its value's taps.
func unpoolTaps(s *Scope, values, indices *Tensor, shape []int, r *device.Resampling) *Tensor {
	n := len(r.Axes)
	if mayRecord(s, values, indices) || !resamples(values, r) {
		return unpool(s, values, indices, shape, n)
	}
	image := emptyImage(s, shape, values.Options(), channelsLast(indices, n))
	s.Internal().Launch("unpool", 1, func(l *graph.Launch) {
		l.Backend.(device.Resampler).Unpool(l.Context, l.Operands[0], l.Operands[1], l.Operands[2], r)
	}, asImages(s, image, n), asImages(s, values, n), asImages(s, indices, n))
	return image
}

var paddingRules = map[string]device.TapRule{"reflect": device.Reflected, "replicate": device.Replicated, "circular": device.Wrapped}

// paddingTaps describes padding, whose pairs go from the last dimension back.
func paddingTaps(extents, pad []int, mode string) *device.Resampling {
	r := &device.Resampling{Rule: paddingRules[mode]}
	for i, extent := range extents {
		pair := pad[2*(len(extents)-1-i):]
		r.Axes = append(r.Axes, device.ResampledAxis{From: extent, To: extent + pair[0] + pair[1], Width: 1, Before: pair[0]})
	}
	return r
}

func padEdgesImpl(s *Scope, self *Tensor, extents, pad []int, mode string, transposed, last bool) *Tensor {
	return resample(s, self, paddingTaps(extents, pad, mode), transposed, last)
}

var filters = map[string]device.Filter{
	"nearest": device.Nearest, "nearest-exact": device.NearestExact, "linear": device.Linear, "cubic": device.Cubic, "lanczos": device.Lanczos,
}

func filterTaps(d dtype.DType, extents, size []int, scales []float64, mode string, aligned, antialias bool) *device.Resampling {
	taps := &device.Resampling{Rule: device.Filtered, Filter: filters[mode], Aligned: aligned}
	for i, extent := range extents {
		r := resizingOf(d, extent, i, size, scales, mode, aligned, antialias)
		axis := device.ResampledAxis{From: r.from, To: r.to, Width: r.width(), Scale: r.scale}
		if r.changesNothing() {
			axis.Width = 1
		}
		taps.Axes, taps.Antialias, taps.Single = append(taps.Axes, axis), r.antialias, r.single
	}
	return taps
}

func filterImagesImpl(s *Scope, self *Tensor, extents, size []int, scales []float64, mode string, aligned, antialias, transposed, last bool) *Tensor {
	return resample(s, self, filterTaps(self.DType(), extents, size, scales, mode, aligned, antialias), transposed, last)
}
