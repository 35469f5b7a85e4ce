package ops

import (
	"gotensor/engine"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
)

// flipRows is the CPU's single pass for a large flip that reverses the innermost dimension of a tensor without
// gaps. Order lists the dimensions from the outermost. It returns nil for any other flip.
func flipRows(s *Scope, self *Tensor, flipped dimSet, order []int) *Tensor {
	const leastElements, shortestRow = 1 << 12, 8
	if !self.Device().OnHost() || self.Numel() < leastElements || self.DType().Size() > 8 {
		return nil
	}
	last, source := order[len(order)-1], Permute(s, self, order)
	if !flipped.has(last) || self.Size(last) < shortestRow || !source.Internal().IsRowMajor() {
		return nil
	}
	reversed := make([]bool, len(order))
	for place, dim := range order {
		reversed[place] = flipped.has(dim)
	}
	result := s.EmptyLike(self, engine.Options{}, engine.PreserveFormat)
	s.Internal().WithValues("flip", 1, func(s *Scope, t []*Tensor) {
		size := t[0].DType().Size()
		bytesOf := func(t *Tensor) []byte { return device.Slice[byte](t.Internal().Address(), t.Numel()*size) }
		job := flipJob{bytesOf(t[0]), bytesOf(t[1]), t[0].Shape(), reversed, size}
		pool.For(s.Internal().Context(), job, t[0].Numel(), 1)
	}, Permute(s, result, order), source)
	return result
}

// flipJob's item is an element of the result.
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
