package ops

import (
	"slices"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/device"
)

// padOnHost writes each row of the result once. Places says, from the last dimension back, what each position copies.
func padOnHost(s *Scope, image *Tensor, pad []int, places []*Tensor, channelsLast bool) *Tensor {
	shape := slices.Clone(image.Shape())
	p := padding{sizes: [3]int{1, 1, 1}, pixel: image.DType().Size(), before: max(pad[0], 0), after: max(pad[1], 0)}
	for i, index := range places {
		p.sizes[i], shape[len(shape)-1-i] = image.Size(-1-i), index.Numel()
	}
	result := emptyImage(s, shape, image.Options(), channelsLast)
	if channelsLast {
		p.pixel *= image.Size(1)
		image = Movedim(s, image, []int{1}, []int{-1})
	}
	s.Internal().WithValues("pad", 1, func(s *Scope, t []*Tensor) {
		switch {
		case p.pixel%8 == 0:
			padRows[uint64](s, p, 8, t)
		case p.pixel%4 == 0:
			padRows[uint32](s, p, 4, t)
		case p.pixel%2 == 0:
			padRows[uint16](s, p, 2, t)
		default:
			padRows[uint8](s, p, 1, t)
		}
	}, append([]*Tensor{result, s.Contiguous(image)}, places...)...)
	return result
}

type padding struct {
	// sizes are the image's width, height and depth. A pixel has so many bytes.
	sizes [3]int
	pixel int
	// before and after count the pixels that a row gains.
	before, after int
}

// padRows moves words of some size. Its tensors are the result, the image and the places.
func padRows[T any](s *Scope, p padding, word int, t []*Tensor) {
	wordsOf := func(t *Tensor) []T { return device.Slice[T](t.Internal().Address(), t.Numel()*t.DType().Size()/word) }
	out, in, pixel, places := wordsOf(t[0]), wordsOf(t[1]), p.pixel/word, [3][]int{1: {0}, 2: {0}}
	for i, index := range t[2:] {
		places[i] = elementsOf[int](index)
	}
	columns, rows, layers := places[0], places[1], places[2]
	width, first := len(columns)*pixel, min(p.before, len(columns))
	end := max(len(columns)-p.after, first)
	pool.For(s.Internal().Context(), rangeJob(func(from, to int) {
		for row := from; row < to; {
			plane, y := row/len(rows), row%len(rows)
			source := in[(plane/len(layers)*p.sizes[2]+layers[plane%len(layers)])*p.sizes[1]*p.sizes[0]*pixel:]
			for ; y < len(rows) && row < to; y, row = y+1, row+1 {
				padRow(out[row*width:], source[rows[y]*p.sizes[0]*pixel:], columns, first, end, pixel)
			}
		}
	}), len(out)/width, width+16*pool.ScalarCost)
}

// padRow copies the columns from first up to end in one piece.
func padRow[T any](out, in []T, columns []int, first, end, pixel int) {
	if first < end {
		copy(out[first*pixel:end*pixel], in[columns[first]*pixel:])
	}
	if pixel == 1 {
		for x, column := range columns[:first] {
			out[x] = in[column]
		}
		for x, column := range columns[end:] {
			out[end+x] = in[column]
		}
		return
	}
	for x, column := range columns[:first] {
		copy(out[x*pixel:][:pixel], in[column*pixel:])
	}
	for x, column := range columns[end:] {
		copy(out[(end+x)*pixel:][:pixel], in[column*pixel:])
	}
}
