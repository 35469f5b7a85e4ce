package ops

import (
	"gotensor/engine"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/strides"
)

// flipRows is the CPU's single pass for a large flip of a tensor without gaps, whose innermost flipped dimension
// steps over few bytes: an element, or a pixel. Order lists the dimensions from the outermost. It returns nil
// for any other flip.
func flipRows(s *Scope, self *Tensor, flipped dimSet, order []int) *Tensor {
	const leastElements, largestPixel = 1 << 12, 16
	if !self.Device().OnHost() || self.Numel() < leastElements {
		return nil
	}
	source := Permute(s, self, order)
	// Neighbouring dimensions merge, so that reversed ones and others take turns.
	shape, isReversed := []int{1}, false
	for _, dim := range order {
		if self.Size(dim) > 1 && flipped.has(dim) != isReversed {
			shape, isReversed = append(shape, 1), !isReversed
		}
		shape[len(shape)-1] *= self.Size(dim)
	}
	pixel := self.DType().Size()
	if !isReversed {
		shape, pixel = shape[:len(shape)-1], pixel*shape[len(shape)-1]
	}
	if len(shape) == 0 || pixel > largestPixel || !source.Internal().IsRowMajor() {
		return nil
	}
	result := s.EmptyLike(self, engine.Options{}, engine.PreserveFormat)
	s.Internal().WithValues("flip", 1, func(s *Scope, t []*Tensor) {
		bytesOf := func(t *Tensor) []byte { return device.Slice[byte](t.Internal().Address(), strides.Count(shape)*pixel) }
		pool.For(s.Internal().Context(), flipJob{bytesOf(t[0]), bytesOf(t[1]), shape, pixel}, strides.Count(shape), 1)
	}, Permute(s, result, order), source)
	return result
}

// flipJob reverses the odd dimensions of a shape, which include the last. An item is a pixel of the result.
type flipJob struct {
	out, in []byte
	shape   []int
	size    int
}

func (j flipJob) Run(from, to int) {
	height, width := j.shape[len(j.shape)-2], j.shape[len(j.shape)-1]
	for from < to {
		row := from / width
		start, count := j.sourceRow(row)*width, min(height-row%height, (to-from)/width)*width
		if from == row*width && count > 0 {
			simd.ReverseGroups(j.out[from*j.size:][:count*j.size], j.in[start*j.size:][:count*j.size], j.size, width)
		} else {
			count = min((row+1)*width, to) - from
			end := start + width - (from - row*width)
			simd.Reverse(j.out[from*j.size:][:count*j.size], j.in[(end-count)*j.size:end*j.size], j.size)
		}
		from += count
	}
}

func (j flipJob) sourceRow(row int) (source int) {
	for dim, step := len(j.shape)-2, 1; dim >= 0; dim, step = dim-1, step*j.shape[dim] {
		place := row % j.shape[dim]
		if row /= j.shape[dim]; dim%2 == 1 {
			place = j.shape[dim] - 1 - place
		}
		source += place * step
	}
	return source
}
