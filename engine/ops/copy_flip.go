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
	const leastElements, shortestRow, largestPixel = 1 << 12, 8, 16
	if !self.Device().OnHost() || self.Numel() < leastElements {
		return nil
	}
	source := Permute(s, self, order)
	reversed, count, rank := make([]bool, len(order)), 0, 0
	for place, dim := range order {
		if reversed[place] = flipped.has(dim) && self.Size(dim) > 1; reversed[place] {
			count, rank = count+1, place+1
		}
	}
	shape, pixel := source.Shape()[:rank], strides.Count(source.Shape()[rank:])*self.DType().Size()
	if count == 0 || pixel > largestPixel || shape[rank-1] < shortestRow && count > 1 || !source.Internal().IsRowMajor() {
		return nil
	}
	result := s.EmptyLike(self, engine.Options{}, engine.PreserveFormat)
	s.Internal().WithValues("flip", 1, func(s *Scope, t []*Tensor) {
		bytesOf := func(t *Tensor) []byte { return device.Slice[byte](t.Internal().Address(), strides.Count(shape)*pixel) }
		out, in, width := bytesOf(t[0]), bytesOf(t[1]), shape[rank-1]
		if row := width * pixel; width < shortestRow {
			pool.For(s.Internal().Context(), rangeJob(func(from, to int) {
				simd.ReverseGroups(out[from*row:to*row], in[from*row:to*row], pixel, width)
			}), len(out)/row, width)
			return
		}
		pool.For(s.Internal().Context(), flipJob{out, in, shape, reversed, pixel}, len(out)/pixel, 1)
	}, Permute(s, result, order), source)
	return result
}

// flipJob's item is an element, or a pixel, of the result.
type flipJob struct {
	out, in  []byte
	shape    []int
	reversed []bool
	size     int
}

func (j flipJob) Run(from, to int) {
	width := j.shape[len(j.shape)-1]
	for row := from / width; from < to; row++ {
		count := min((row+1)*width, to) - from
		end := (j.sourceRow(row)+1)*width - (from - row*width)
		simd.Reverse(j.out[from*j.size:][:count*j.size], j.in[(end-count)*j.size:end*j.size], j.size)
		from += count
	}
}

func (j flipJob) sourceRow(row int) (source int) {
	for dim, step := len(j.shape)-2, 1; dim >= 0; dim, step = dim-1, step*j.shape[dim] {
		place := row % j.shape[dim]
		if row /= j.shape[dim]; j.reversed[dim] {
			place = j.shape[dim] - 1 - place
		}
		source += place * step
	}
	return source
}
