package ops

import (
	"slices"

	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

func padImpl(s *Scope, self *Tensor, pad []int, mode string, value *float64) *Tensor {
	fill, n := valueOr(value, 0), len(pad)/2
	switch {
	case mode == "constant":
		return ConstantPadNd(s, self, pad, dtype.Float(fill))
	case mode != "reflect" && mode != "replicate" && mode != "circular":
		panic(errs.New(errs.NotImplemented, `mode must be "constant", "reflect", "replicate" or "circular", got %q`, mode))
	case fill != 0:
		panic(errs.New(errs.Runtime, "mode %q takes no value", mode))
	case len(pad)%2 != 0 || n > self.Rank():
		panic(errs.New(errs.Runtime, "pad must hold a pair for some of the dimensions of shape %s, got %s", shapeOf(self), strides.Format(pad)))
	case n < 1 || n > 3 || self.Rank() != n+1 && self.Rank() != n+2:
		panic(errs.New(errs.NotImplemented, "mode %q pads 1 to 3 dimensions that follow 1 or 2 others, got %s for shape %s",
			mode, strides.Format(pad), shapeOf(self)))
	}
	last := mode != "circular" && suggestsChannelsLast(self)
	if extents := spatialShape(self, n); hasResampler(self) && (!last || self.Rank() == n+2) {
		for i := range n {
			requirePadding(self.Size(-1-i), pad[2*i], pad[2*i+1], mode)
		}
		if resamples(self, paddingTaps(extents, pad, mode)) {
			return padEdgesOp(s, self, extents, pad, mode, false, last)
		}
	}
	// A table of positions would cost more than a few long signals do. Only their ends need one.
	const fewSignals, longSignal = 16, 1 << 14
	if length := self.Size(-1); n == 1 && min(pad[0], pad[1]) >= 0 && self.Numel() <= fewSignals*length &&
		length >= longSignal && max(pad[0], pad[1]) < length/8 {
		reach := max(pad[0], pad[1]) + 1
		ends := padImpl(s, Cat(s, []*Tensor{Narrow(s, self, -1, 0, reach), Narrow(s, self, -1, length-reach, reach)}, -1), pad, mode, nil)
		return Cat(s, []*Tensor{Narrow(s, ends, -1, 0, pad[0]), self, Narrow(s, ends, -1, pad[0]+2*reach, pad[1])}, -1)
	}
	places, emptied := make([]*Tensor, n), 0
	for i := range n {
		if places[i] = paddedPositions(s, self, self.Size(-1-i), pad[2*i], pad[2*i+1], mode); places[i].Numel() == 0 {
			emptied++
		}
	}
	if emptied == n && mode != "circular" {
		panic(errs.New(errs.Runtime, "the padding %s crops every padded dimension of shape %s to nothing", strides.Format(pad), shapeOf(self)))
	}
	if self.Device().OnHost() && !mayRecord(s, self) && emptied == 0 && self.Numel() > 0 && (!last || self.Rank() == n+2) {
		return padOnHost(s, self, pad, places, last)
	}
	pick := func(image *Tensor, width int) *Tensor {
		for i, index := range places {
			image = IndexSelect(s, image, width-i, index)
		}
		return image
	}
	if last && self.Rank() == n+2 {
		return onPixels(s, self, func(pixels *Tensor) *Tensor { return pick(pixels, n) })
	}
	return inImageLayout(s, self, last, func(image *Tensor) *Tensor { return pick(image, image.Rank()-1) })
}

func requirePadding(size, before, after int, mode string) {
	most := map[string]int{"reflect": size - 1, "replicate": maxWindow, "circular": size}[mode]
	if size == 0 || max(before, after) > most || min(before, after) < -maxWindow || size+before+after < 0 {
		panic(errs.New(errs.Runtime, "a dimension of size %d can't take the padding (%d, %d) in mode %q", size, before, after, mode))
	}
	if kept := size + min(before, 0) + min(after, 0); mode == "circular" && kept <= 0 && size+before+after > 0 {
		panic(errs.New(errs.Runtime, "the padding (%d, %d) leaves nothing of a dimension of size %d to wrap around", before, after, size))
	}
}

// paddedPositions returns the position along a dimension that each one of the padded dimension copies.
func paddedPositions(s *Scope, like *Tensor, size, before, after int, mode string) *Tensor {
	requirePadding(size, before, after, mode)
	at, last := Arange(s, dtype.Int(-before), dtype.Int(size+after), one, indexOptions(like)), number(s, size-1)
	switch mode {
	case "reflect":
		return minus(s, last, Abs(s, minus(s, last, Abs(s, at))))
	case "replicate":
		return Clamp(s, at, number(s, 0), last)
	}
	// Negative padding crops first, and what is left wraps around.
	start := max(-before, 0)
	kept := size - start - max(-after, 0)
	return plus(s, Remainder(s, minus(s, at, number(s, start)), number(s, max(kept, 1))), number(s, start))
}

// rearranged splits the last three dimensions into five, reorders those, and joins them into three.
func rearranged(s *Scope, self *Tensor, split, order, joined []int) *Tensor {
	batch := self.Shape()[:self.Rank()-3]
	parts := Permute(s, Reshape(s, self, inserted(split, 0, strides.Count(batch))), inserted(order, 0, 0))
	return imageOf(s, parts, slices.Concat(batch, joined), channelsLast(self, 2))
}

// imageOf returns a copy of parts in a shape that joins some of their dimensions.
func imageOf(s *Scope, parts *Tensor, shape []int, last bool) *Tensor {
	result := emptyImage(s, shape, parts.Options(), last)
	s.Internal().Copy(View(s, result, parts.Shape()), parts, false)
	return result
}

func pixelSizes(self *Tensor, factor int) (channels, height, width int) {
	if self.Rank() < 3 || factor <= 0 || factor > maxWindow {
		panic(errs.New(errs.Runtime, "expected at least 3 dimensions and a positive factor, got shape %s and %d", shapeOf(self), factor))
	}
	return self.Size(-3), self.Size(-2), self.Size(-1)
}

func pixelShuffleImpl(s *Scope, self *Tensor, r int) *Tensor {
	c, h, w := pixelSizes(self, r)
	if c%(r*r) != 0 {
		panic(errs.New(errs.Runtime, "the %d channels of shape %s are not a multiple of %d squared", c, shapeOf(self), r))
	}
	return rearranged(s, self, []int{c / (r * r), r, r, h, w}, []int{1, 4, 2, 5, 3}, []int{c / (r * r), h * r, w * r})
}

func pixelUnshuffleImpl(s *Scope, self *Tensor, r int) *Tensor {
	c, h, w := pixelSizes(self, r)
	if h%r != 0 || w%r != 0 {
		panic(errs.New(errs.Runtime, "the height and the width of shape %s must be multiples of %d", shapeOf(self), r))
	}
	return rearranged(s, self, []int{c, h / r, r, w / r, r}, []int{1, 3, 5, 2, 4}, []int{c * r * r, h / r, w / r})
}

func channelShuffleImpl(s *Scope, self *Tensor, groups int) *Tensor {
	if self.Rank() < 3 || groups <= 0 || self.Size(1)%groups != 0 {
		panic(errs.New(errs.Runtime, "expected a batch of images whose channels split into %d groups, got shape %s", groups, shapeOf(self)))
	}
	parts := Transpose(s, Unflatten(s, self, 1, []int{groups, self.Size(1) / groups}), 1, 2)
	return imageOf(s, parts, self.Shape(), suggestsChannelsLast(self))
}

func channelsPerGroup(_ *Scope, shape []int, groups int) int { return max(shape[1]/groups, 1) }
