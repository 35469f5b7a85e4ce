package ops

import (
	"slices"

	"gotensor/engine"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/graph"
	"gotensor/engine/strides"
)

func averagePool(s *Scope, n int, self *Tensor, size, stride, padding []int, ceil, countPadding bool, override *int) *Tensor {
	last := n < 3 && channelsLast(self, n)
	if hasResampler(self) && (override == nil || *override != 0) {
		w, places := slidePool(n, self, size, stride, padding, []int{1}, ceil)
		// A single window is a reduction, which shares the work among more threads.
		if extents := spatialShape(self, n); strides.Count(places) > 1 && resamples(self, windowTaps(extents, w)) {
			return windowMeansOp(s, self, extents, w.Size[3-n:], w.Stride[3-n:], w.Padding[3-n:], ceil, countPadding, valueOr(override, 0), false, last)
		}
	}
	// windowSum's gradient is for row-major images, so with a gradient only sumPixels keeps the channels last.
	if last && n == 2 && self.Device().OnHost() && (!mayRecord(s, self) || sumsPixels(self, size)) {
		return packedImage(s, averageWindows(s, n, self, size, stride, padding, ceil, countPadding, override), true)
	}
	return inImageLayout(s, self, last, func(image *Tensor) *Tensor {
		return averageWindows(s, n, packedImage(s, image, false), size, stride, padding, ceil, countPadding, override)
	})
}

func averageWindows(s *Scope, n int, self *Tensor, size, stride, padding []int, ceil, countPadding bool, override *int) *Tensor {
	w, _ := slidePool(n, self, size, stride, padding, []int{1}, ceil)
	if d := self.DType(); d != dtype.Int64 {
		requireFloat(d)
	}
	x := s.Cast(self, self.DType().Compute())
	lead := x.Rank() - n
	if x.DType().IsFloat() && override == nil && w.Padding == [3]int{} && slices.Equal(w.Size[3-n:], x.Shape()[lead:]) {
		return s.Cast(MeanDim(s, x, upTo(x.Rank())[lead:], true, dtype.None), self.DType())
	}
	var sums *Tensor
	if n == 2 && sumsPixels(self, size) && (mayRecord(s, self) || w.Padding != [3]int{}) {
		sums = sumPixels(s, sumPixels(s, x, w, 2), w, 3)
	} else {
		sums = windowSumOp(s, x, w.Size[3-n:], w.Stride[3-n:], w.Padding[3-n:], ceil)
	}
	divisor := number(s, strides.Count(w.Size[:]))
	switch {
	case override != nil:
		requireNonZero(s, "divisor_override", float64(*override))
		divisor = number(s, *override)
	case ceil || !countPadding && w.Padding != [3]int{}:
		divisor = windowCounts(s, n, x, w, countPadding)
	}
	if self.DType() == dtype.Int64 {
		return DivMode(s, sums, divisor, "trunc")
	}
	if mayRecord(s, sums) || wrapped(sums) {
		return s.Cast(Div(s, sums, divisor), self.DType())
	}
	return s.Cast(DivInPlace(s, sums, divisor), self.DType())
}

// sumsPixels reports whether sumPixels takes an image, with windows of that size.
func sumsPixels(image *Tensor, size []int) bool {
	const fewChannels = 16
	return channelsLast(image, 2) && image.DType().IsFloat() && image.Size(1) >= fewChannels && image.Numel() > 0 &&
		len(size) > 0 && mixesTaps(image, slices.Max(size))
}

// sumPixels adds up the windows along one dimension of a channels-last batch, where it lies.
func sumPixels(s *Scope, image *Tensor, w *device.Window, dim int) *Tensor {
	axis, extent := dim-1, image.Size(dim)
	places := s.Empty([]int{w.Size[axis], w.Places[axis]}, engine.Options{DType: dtype.Int64, Device: engine.CPU()})
	at := elementsOf[int64](places)
	for i := range at {
		if at[i] = int64(i%w.Places[axis]*w.Stride[axis] + i/w.Places[axis] - w.Padding[axis]); at[i] >= int64(extent) {
			at[i] = -1
		}
	}
	return mixTapsOp(s, image, dim, moveTo(s, places, image.Device()), Ones(s, places.Shape(), image.Options()), extent, false, true)
}

// windowCounts returns how many elements of the image, or of the padded one, each place covers.
func windowCounts(s *Scope, n int, image *Tensor, w *device.Window, countPadding bool) *Tensor {
	counts := number(s, 1)
	for axis := 3 - n; axis < 3; axis++ {
		first, low, high := -w.Padding[axis], 0, image.Size(axis-3)
		if countPadding {
			low, high = first, high-first
		}
		starts := plus(s, Mul(s, positions(s, w.Places[axis], image), number(s, w.Stride[axis])), number(s, first))
		ends := ClampMax(s, plus(s, starts, number(s, w.Size[axis])), number(s, high))
		counts = Mul(s, counts, trailedBy(s, minus(s, ends, ClampMin(s, starts, number(s, low))), 2-axis))
	}
	return counts
}

// shortWindow is the most elements that are quicker to add slice by slice than to reduce.
const shortWindow = 4

// windowSumImpl sums along one dimension after another, so the cost follows the window's sides, not its area.
func windowSumImpl(s *Scope, self *Tensor, size, stride, padding []int, ceil bool) *Tensor {
	n, sums := len(size), self
	_, places := slide(self.Shape()[self.Rank()-n:], size, stride, padding, []int{1}, ceil)
	for i, count := range places {
		dim, reach := self.Rank()-n+i, (count-1)*stride[i]+1
		if after := max(reach-1+size[i]-padding[i]-sums.Size(dim), 0); after > 0 || padding[i] > 0 {
			sums = ConstantPadNd(s, sums, append(make([]int, 2*(n-1-i)), padding[i], after), dtype.Int(0))
		}
		first := sliceImpl(s, sums, dim, 0, reach, stride[i])
		if size[i] == 1 || size[i] > shortWindow {
			windows := restrided(s, sums, inserted(first.Shape(), dim, size[i]), inserted(first.Strides(), dim, sums.Strides()[dim]))
			sums = s.Empty(first.Shape(), self.Options())
			s.Internal().Reduce(device.Sum, Unsqueeze(s, sums, dim), windows)
			continue
		}
		total := plus(s, first, sliceImpl(s, sums, dim, 1, 1+reach, stride[i]))
		for offset := 2; offset < size[i]; offset++ {
			AddInPlace(s, total, sliceImpl(s, sums, dim, offset, offset+reach, stride[i]), one)
		}
		sums = total
	}
	return sums
}

func windowSpreadImpl(s *Scope, upstream *Tensor, shape, size, stride, padding []int, ceil bool) *Tensor {
	lead := len(shape) - len(size)
	w, places := slide(shape[lead:], size, stride, padding, []int{1}, ceil)
	image, planes, count := s.Empty(shape, upstream.Options()), strides.Count(shape[:lead]), strides.Count(places)
	// Windows that tile the image just repeat each element.
	var tiles, spaced []int
	for i, side := range size {
		if side == stride[i] && padding[i] == 0 && side*places[i] == shape[lead+i] {
			tiles, spaced = append(tiles, places[i], side), append(spaced, places[i], 1)
		}
	}
	if len(tiles) == 2*len(size) && planes > 0 {
		s.Internal().Copy(View(s, image, inserted(tiles, 0, planes)), Reshape(s, upstream, inserted(spaced, 0, planes)), false)
	} else if planes > 0 {
		columns := reshaped(s.Contiguous(upstream), []int{planes, strides.Count(size), count})
		columns.Strides = []int{count, 0, 1}
		launchFold(s, w, reshaped(image, volume(shape[lead:], planes, 1)), columns)
	}
	return image
}

// slidePool is slide for pooling over n dimensions, where the stride is by default the size.
func slidePool(n int, self *Tensor, size, stride, padding, dilation []int, ceil bool) (*device.Window, []int) {
	requireImage(self, n)
	if len(stride) == 0 {
		stride = size
	}
	w, places := slide(self.Shape()[self.Rank()-n:], size, stride, padding, dilation, ceil)
	for axis, pad := range w.Padding {
		if pad > w.Size[axis]/2 {
			panic(errs.New(errs.Runtime, "padding %s is more than half the kernel size %s", strides.Format(padding), strides.Format(size)))
		}
	}
	return w, places
}

func maxPool(s *Scope, n int, self *Tensor, size, stride, padding, dilation []int, ceil bool) (values, indices *Tensor) {
	w, _ := slidePool(n, self, size, stride, padding, dilation, ceil)
	return maxPoolBy(s, n, self, w)
}

func maxPoolBy(s *Scope, n int, self *Tensor, w *device.Window) (values, indices *Tensor) {
	places := w.Places[3-n:]
	leading, spatial := self.Shape()[:self.Rank()-n], self.Shape()[self.Rank()-n:]
	shape, planes := slices.Concat(leading, places), strides.Count(leading)
	if n > 1 && channelsLast(self, n) && poolsPixels(self, n, w) {
		return maxPoolPixels(s, packedImage(s, self, true), shape, w)
	}
	if channelsLast(self, n) && hasResampler(self) && w.Dilation == [3]int{1, 1, 1} {
		return greatestTaps(s, self, places, windowTaps(spatial, w))
	}
	values, indices = s.Empty(shape, self.Options()), s.Empty(shape, indexOptions(self))
	if pooled := volume(places, planes); planes > 0 {
		image := reshaped(s.Contiguous(self), volume(spatial, planes))
		s.Internal().Launch("max_pool", 2, func(l *graph.Launch) {
			l.Backend.MaxPool(l.Context, l.Operands[0], l.Operands[1], l.Operands[2], w)
		}, reshaped(values, pooled), reshaped(indices, pooled), image)
	}
	if n == 3 && self.Rank() == 4 && !self.IsContiguous() && Unsqueeze(s, self, 0).HasFormat(engine.ChannelsLast3d) {
		order := []int{1, 2, 3, 0}
		return inOrder(s, values, values.DType(), order), inOrder(s, indices, dtype.Int64, order)
	}
	last := channelsLast(self, n)
	return packedImage(s, values, last), packedImage(s, indices, last)
}

func poolsPixels(t *Tensor, n int, w *device.Window) bool {
	const fewChannels = 8
	// A half type is widened by whole lines, so its windows shouldn't skip most of each.
	if t.DType() != t.DType().Compute() && (n > 2 || w.Stride[2] > 2*w.Size[2]) {
		return false
	}
	_, able := operandOf(t).Storage.Backend.(device.PixelPooler)
	return able && t.DType().IsFloat() && t.Size(1) >= fewChannels && t.Numel() > 0
}

// maxPoolPixels pools a channels-last batch where it lies.
func maxPoolPixels(s *Scope, self *Tensor, shape []int, w *device.Window) (values, indices *Tensor) {
	values, indices = emptyImage(s, shape, self.Options(), true), emptyImage(s, shape, indexOptions(self), true)
	pixels := func(t *Tensor) engine.InternalOperand {
		return reshaped(t, append(volume(t.Shape()[2:], t.Size(0)), t.Size(1)))
	}
	s.Internal().Launch("max_pool", 2, func(l *graph.Launch) {
		l.Backend.(device.PixelPooler).MaxPoolPixels(l.Context, l.Operands[0], l.Operands[1], l.Operands[2], w)
	}, pixels(values), pixels(indices), pixels(self))
	return values, indices
}

// greatestOfSlices is max_pool1d for short windows inside the sequence, without the indices.
func greatestOfSlices(s *Scope, self *Tensor, w *device.Window) *Tensor {
	tap := func(i int) *Tensor {
		first := i * w.Dilation[2]
		return sliceImpl(s, self, self.Rank()-1, first, first+(w.Places[2]-1)*w.Stride[2]+1, w.Stride[2])
	}
	// Of two equal elements, the second operand wins.
	greatest := Maximum(s, tap(1), tap(0))
	for i := 2; i < w.Size[2]; i++ {
		greatest = Maximum(s, tap(i), greatest)
	}
	return greatest
}

// maxPool1dImpl follows PyTorch's CPU, whose result is row-major unless it has a gradient.
func maxPool1dImpl(s *Scope, self *Tensor, size, stride, padding, dilation []int, ceil bool) *Tensor {
	if !mayRecord(s, self) {
		w, _ := slidePool(1, self, size, stride, padding, dilation, ceil)
		if self.Device().OnHost() && self.DType().IsFloat() && !ceil && w.Padding[2] == 0 && w.Size[2] > 1 && w.Size[2] <= shortWindow {
			return packedImage(s, greatestOfSlices(s, s.Contiguous(self), w), false)
		}
		return s.Contiguous(valuesOf(maxPool(s, 1, s.Contiguous(self), size, stride, padding, dilation, ceil)))
	}
	return valuesOf(MaxPool1dWithIndices(s, self, size, stride, padding, dilation, ceil))
}

// unpool adds each value to the element of its plane that its index names.
func unpool(s *Scope, values, indices *Tensor, shape []int, n int) *Tensor {
	lead := len(shape) - n
	if channelsLast(indices, n) && lead == 2 && indices.Numel() > 0 {
		pixels := func(t *Tensor) *Tensor { return Reshape(s, channelsToBack(s, t), []int{shape[0], -1, shape[1]}) }
		image := scatterIntoZeros(s, pixels(values), []int{shape[0], strides.Count(shape[2:]), shape[1]}, 1, pixels(indices))
		return packedImage(s, channelsToFront(s, View(s, image, append(without(shape, 1), shape[1]))), true)
	}
	planes := strides.Count(shape[:lead])
	pooled := []int{planes, strides.Count(values.Shape()[lead:])}
	flat := []int{planes, strides.Count(shape[lead:])}
	image := View(s, scatterIntoZeros(s, Reshape(s, values, pooled), flat, 1, Reshape(s, indices, pooled)), shape)
	return packedImage(s, image, channelsLast(indices, n))
}

func maxUnpoolImpl(s *Scope, self, indices *Tensor, size []int) *Tensor {
	requireImage(self, len(size))
	if indices.DType() != dtype.Int64 || !slices.Equal(self.Shape(), indices.Shape()) {
		panic(errs.New(errs.Runtime, "expected int64 indices of shape %s, got %s %s", shapeOf(self), indices.DType(), shapeOf(indices)))
	}
	lead := self.Rank() - len(size)
	shape := slices.Concat(self.Shape()[:lead], size)
	strides.Validate(shape)
	flat := append(slices.Clone(shape[:lead]), strides.Count(size))
	result := Unflatten(s, routeBack(s, Flatten(s, self, lead, -1), flat, lead, Flatten(s, indices, lead, -1)), lead, size)
	return packedImage(s, result, len(size) == 2 && channelsLast(self, 2))
}
