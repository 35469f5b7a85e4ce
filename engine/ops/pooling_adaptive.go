package ops

import (
	"slices"

	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// adaptiveSizes checks an image and the size that it is pooled to. If that divides the image's
// evenly, it also returns the size of the windows.
func adaptiveSizes(n int, self *Tensor, output []int) (sizes, window []int) {
	requireImage(self, n)
	requireFloat(self.DType())
	if len(output) != n {
		panic(errs.New(errs.Runtime, "output_size must hold %d numbers, got %s", n, strides.Format(output)))
	}
	sizes = perDim("output_size", output, n, 0)
	for i, extent := range self.Shape()[self.Rank()-n:] {
		if extent == 0 {
			panic(errs.New(errs.Runtime, "can't pool shape %s, which has an empty spatial dimension", shapeOf(self)))
		}
		if sizes[i] > 0 && extent%sizes[i] == 0 {
			window = append(window, extent/sizes[i])
		}
	}
	if len(window) < n {
		return sizes, nil
	}
	return sizes, window
}

// adaptiveWindows returns the positions in each of count windows along an extent, as (widest, count),
// with a narrower window's last one repeated, and each window's width.
func adaptiveWindows(s *Scope, like *Tensor, extent, count int) (places, widths *Tensor) {
	scaled, divisor := Mul(s, positions(s, count, like), number(s, extent)), number(s, max(count, 1))
	first, last := FloorDivide(s, scaled, divisor), FloorDivide(s, plus(s, scaled, number(s, extent-1)), divisor)
	steps := trailedBy(s, positions(s, min(extent/max(count, 1)+2, extent), like), 1)
	return Minimum(s, plus(s, first, steps), last), plus(s, minus(s, last, first), number(s, 1))
}

func adaptiveAveragePool(s *Scope, n int, self *Tensor, output []int) *Tensor {
	sizes, window := adaptiveSizes(n, self, output)
	switch {
	case strides.Count(sizes) == 1:
		return packedImage(s, MeanDim(s, self, upTo(self.Rank())[self.Rank()-n:], true, dtype.None), channelsLast(self, n))
	case window != nil:
		return averagePool(s, n, self, window, nil, []int{0}, false, true, nil)
	}
	last := n < 3 && channelsLast(self, n)
	if extents := spatialShape(self, n); resamples(self, adaptiveTaps(extents, sizes)) {
		return adaptiveMeansOp(s, self, extents, sizes, false, last)
	}
	if last && self.Rank() == 4 && n == 2 && self.Device().OnHost() {
		return onPixels(s, self, func(pixels *Tensor) *Tensor { return averageUnevenly(s, pixels, 1, sizes) })
	}
	return inImageLayout(s, self, last, func(image *Tensor) *Tensor { return averageUnevenly(s, image, self.Rank()-n, sizes) })
}

// averageUnevenly pools the dimensions from lead on to sizes that don't divide the image's.
func averageUnevenly(s *Scope, self *Tensor, lead int, sizes []int) *Tensor {
	x, n := s.Cast(self, self.DType().Compute()), len(sizes)
	for i, count := range sizes {
		if x.Device().OnHost() {
			x = averageWindowsOp(s, x, lead+i, x.Size(lead+i), count, false)
			continue
		}
		places, widths := adaptiveWindows(s, x, x.Size(lead+i), count)
		repeated := trailedBy(s, Ge(s, trailedBy(s, positions(s, places.Size(0), x), 1), widths), n-1-i)
		x = combineTaps(s, x, lead+i, places, func(taps *Tensor) *Tensor {
			taken := Where(s, repeated, number(s, 0), taps)
			return Div(s, SumDim(s, taken, []int{lead + i}, false, dtype.None), trailedBy(s, widths, n-1-i))
		})
	}
	return s.Cast(s.Contiguous(x), self.DType())
}

func adaptiveMaxPool(s *Scope, n int, self *Tensor, output []int) (values, indices *Tensor) {
	sizes, window := adaptiveSizes(n, self, output)
	if n == 3 {
		self = packedImage(s, self, false)
	}
	if window != nil {
		pool := []func(*Scope, *Tensor, []int, []int, []int, []int, bool) (*Tensor, *Tensor){
			MaxPool1dWithIndices, MaxPool2dWithIndices, MaxPool3dWithIndices,
		}[n-1]
		return pool(s, self, window, nil, []int{0}, []int{1}, false)
	}
	if self.Device().OnHost() && !wrapped(self) && self.Numel() > 0 && strides.Count(sizes) > 0 {
		return greatestUnevenly(s, self, sizes)
	}
	if resamples(self, adaptiveTaps(spatialShape(self, n), sizes)) {
		return adaptiveGreatestOp(s, self, sizes)
	}
	windows := make([]*Tensor, n)
	for i, count := range sizes {
		places, _ := adaptiveWindows(s, self, self.Size(i-n), count)
		windows[i] = MT(s, places)
	}
	last := channelsLast(self, n)
	values = inImageLayout(s, self, last, func(image *Tensor) *Tensor {
		values, indices = greatestInWindows(s, image, windows)
		return values
	})
	return values, packedImage(s, indices, last)
}

// greatestInWindows pools over windows given, for each spatial dimension, by their positions
// along it, as (count, width) or with the image's leading dimensions before those.
func greatestInWindows(s *Scope, self *Tensor, windows []*Tensor) (values, indices *Tensor) {
	n, offsets := len(windows), number(s, 0)
	lead := self.Rank() - n
	for i, places := range windows {
		shape := slices.Repeat([]int{1}, 2*n)
		shape[i], shape[n+i] = places.Size(-2), places.Size(-1)
		places = Reshape(s, places, slices.Concat(places.Shape()[:places.Rank()-2], shape))
		offsets = plus(s, Mul(s, offsets, number(s, self.Size(lead+i))), places)
	}
	sizes := offsets.Shape()[offsets.Rank()-2*n : offsets.Rank()-n]
	offsets = Flatten(s, Flatten(s, offsets, -n, -1), -n-1, -2)
	planes := Flatten(s, self, lead, -1)
	offsets = s.Expand(offsets, slices.Concat(self.Shape()[:lead], lastTwo(s, offsets.Shape())))
	rows := s.Expand(Unsqueeze(s, s.Detach(planes), lead), withSize(offsets.Shape(), lead+1, planes.Size(lead)))
	best := Argmax(s, Gather(s, rows, -1, offsets, false), new(-1), true)
	indices = Flatten(s, Gather(s, offsets, -1, best, false), lead, -1)
	return Unflatten(s, Gather(s, planes, lead, indices, false), lead, sizes), Unflatten(s, indices, lead, sizes)
}

func fractionalMaxPool(s *Scope, n int, self *Tensor, size, output []int, samples *Tensor) (values, indices *Tensor) {
	requireImage(self, n)
	requireFloat(self.DType())
	requireAlike(self, samples)
	size, output = perDim("the kernel size", size, n, 1), perDim("output_size", output, n, 1)
	leading := self.Shape()[:self.Rank()-n]
	if samples.Rank() != 3 || samples.Size(2) != n || samples.Size(1) != self.Size(-n-1) || samples.Size(0)*samples.Size(1) < strides.Count(leading) {
		panic(errs.New(errs.Runtime, "expected %d samples for each channel of shape %s, got shape %s", n, shapeOf(self), shapeOf(samples)))
	}
	samples = Narrow(s, s.Detach(samples), 0, 0, strides.Count(leading[:len(leading)-1]))
	samples = Reshape(s, samples, inserted(leading, len(leading), n))
	if n == 2 {
		samples = Flip(s, samples, []int{-1}) // The width's comes first.
	}
	windows := make([]*Tensor, n)
	for i, count := range output {
		room := self.Size(i-n) - size[i]
		if count-1 > room {
			panic(errs.New(errs.Runtime, "%s windows of size %s don't fit in shape %s", strides.Format(output), strides.Format(size), shapeOf(self)))
		}
		sample := Narrow(s, samples, -1, i, 1)
		pace := Div(s, Full(s, nil, dtype.Int(room), engine.Options{DType: self.DType(), Device: engine.CPU()}), number(s, max(count-1, 1)))
		paces := func(t *Tensor) *Tensor { return s.Cast(Mul(s, t, pace), dtype.Int64) }
		starts := minus(s, paces(plus(s, positions(s, count, self), sample)), paces(sample))
		FillInPlace(s, Select(s, starts, -1, -1), number(s, room))
		windows[i] = plus(s, trailedBy(s, Clamp(s, starts, number(s, 0), number(s, room)), 1), positions(s, size[i], self))
	}
	return greatestInWindows(s, self, windows)
}
