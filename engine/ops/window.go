package ops

import (
	"slices"

	"gotensor/engine"
	"gotensor/engine/device"
	"gotensor/engine/errs"
	"gotensor/engine/graph"
	"gotensor/engine/strides"
)

// maxWindow bounds a window's settings, so that their products can't overflow.
const maxWindow = 1 << 30

// perDim returns a setting for each of n spatial dimensions, given one for each or one for all.
func perDim(name string, values []int, n, least int) []int {
	if len(values) == 1 {
		values = slices.Repeat(values, n)
	}
	if len(values) != n || slices.Min(values) < least || slices.Max(values) > maxWindow {
		panic(errs.New(errs.Runtime, "%s must be one number or %d, from %d to %d, got %s",
			name, n, least, maxWindow, strides.Format(values)))
	}
	return values
}

// slide checks a window's settings, and returns it with its places over an image's spatial shape.
// With ceil, a last place that reaches past the padding counts, if it starts before that.
func slide(image, size, stride, padding, dilation []int, ceil bool) (*device.Window, []int) {
	n, ones := len(image), [3]int{1, 1, 1}
	w := &device.Window{Size: ones, Stride: ones, Dilation: ones, Places: ones}
	copy(w.Size[3-n:], perDim("the kernel size", size, n, 1))
	copy(w.Stride[3-n:], perDim("stride", stride, n, 1))
	copy(w.Padding[3-n:], perDim("padding", padding, n, 0))
	copy(w.Dilation[3-n:], perDim("dilation", dilation, n, 1))
	for i, extent := range image {
		axis := 3 - n + i
		step := w.Stride[axis]
		room := extent + 2*w.Padding[axis] - w.Dilation[axis]*(w.Size[axis]-1) - 1
		if ceil {
			room += step - 1
		}
		if room < 0 || extent == 0 {
			panic(errs.New(errs.Runtime, "a kernel of size %s doesn't fit an input of size %s with padding %s",
				strides.Format(w.Size[3-n:]), strides.Format(image), strides.Format(w.Padding[3-n:])))
		}
		w.Places[axis] = room/step + 1
		if ceil && (w.Places[axis]-1)*step >= extent+w.Padding[axis] {
			w.Places[axis]--
		}
	}
	return w, w.Places[3-n:]
}

// volume pads a spatial shape to three dimensions, after the leading sizes.
func volume(spatial []int, leading ...int) []int {
	return slices.Concat(leading, []int{1, 1}[:3-len(spatial)], spatial)
}

// requireImage checks for channels and n spatial dimensions, with or without a batch.
func requireImage(t *Tensor, n int) {
	if t.Rank() != n+1 && t.Rank() != n+2 {
		panic(errs.New(errs.Runtime, "expected an input of %d dimensions, or %d with a batch, got shape %s", n+1, n+2, shapeOf(t)))
	}
}

func im2colImpl(s *Scope, self *Tensor, size, dilation, padding, stride []int) *Tensor {
	requireImage(self, 2)
	batch, spatial := self.Shape()[:self.Rank()-3], lastTwo(s, self.Shape())
	w, places := slide(spatial, size, stride, padding, dilation, false)
	columns := s.Empty(slices.Concat(batch, []int{self.Size(-3)}, w.Size[1:], places), self.Options())
	matrix, count := []int{self.Size(-3) * w.Size[1] * w.Size[2], strides.Count(places)}, strides.Count(batch)
	if columns.Numel() > 0 {
		image := reshaped(s.Contiguous(self), volume(spatial, count, self.Size(-3)))
		launchUnfold(s, w, reshaped(columns, inserted(matrix, 0, count)), image)
	}
	return View(s, columns, slices.Concat(batch, matrix))
}

func col2imImpl(s *Scope, self *Tensor, spatial, size, dilation, padding, stride []int) *Tensor {
	requireImage(self, 1)
	spatial = perDim("output_size", spatial, 2, 1)
	w, places := slide(spatial, size, stride, padding, dilation, false)
	batch, area := self.Shape()[:self.Rank()-2], w.Size[1]*w.Size[2]
	if self.Size(-2)%area != 0 || self.Size(-1) != strides.Count(places) {
		panic(errs.New(errs.Runtime, "expected %s columns whose length is a multiple of %d, got shape %s",
			strides.Format(places), area, shapeOf(self)))
	}
	count, channels := strides.Count(batch), self.Size(-2)/area
	image := s.Empty(slices.Concat(batch, []int{channels}, spatial), self.Options())
	if image.Numel() > 0 {
		columns := reshaped(s.Contiguous(self), []int{count, self.Size(-2), self.Size(-1)})
		launchFold(s, w, reshaped(image, volume(spatial, count, channels)), columns)
	}
	return image
}

func launchUnfold(s *Scope, w *device.Window, columns, image engine.InternalOperand) {
	s.Internal().Launch("unfold", 1, func(l *graph.Launch) { l.Backend.Unfold(l.Context, l.Operands[0], l.Operands[1], w) }, columns, image)
}

func launchFold(s *Scope, w *device.Window, image, columns engine.InternalOperand) {
	s.Internal().Launch("fold", 1, func(l *graph.Launch) { l.Backend.Fold(l.Context, l.Operands[0], l.Operands[1], w) }, image, columns)
}
