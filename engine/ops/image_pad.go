package ops

import (
	"slices"
	"unsafe"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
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
			padRows[float32](s, p, 4, t)
		case p.pixel%2 == 0:
			padRows[uint16](s, p, 2, t)
		default:
			padRows[uint8](s, p, 1, t)
		}
	}, append([]*Tensor{result, s.Contiguous(image)}, places...)...)
	return result
}

type padding struct {
	// sizes are the image's width, height and depth. pixel is a pixel's size in bytes.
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
	pool.For(s.Internal().Context(), pool.Func(func(from, to int) {
		for row := from; row < to; {
			plane, y := row/len(rows), row%len(rows)
			source := in[(plane/len(layers)*p.sizes[2]+layers[plane%len(layers)])*p.sizes[1]*p.sizes[0]*pixel:]
			// Rows that follow each other in the image go together, as many as stay in the cache.
			for y < len(rows) && row < to {
				count := 1
				for count*width < cachedWords && y+count < len(rows) && row+count < to && rows[y+count] == rows[y]+count {
					count++
				}
				b := rowBand[T]{out[row*width:], source[rows[y]*p.sizes[0]*pixel:], width, p.sizes[0] * pixel, count}
				if first < end {
					b.copyColumns(first*pixel, columns[first]*pixel, (end-first)*pixel)
				}
				for x, column := range columns[:first] {
					b.copyColumns(x*pixel, column*pixel, pixel)
				}
				for x, column := range columns[end:] {
					b.copyColumns((end+x)*pixel, column*pixel, pixel)
				}
				y, row = y+count, row+count
			}
		}
	}), len(out)/width, width+16*pool.ScalarCost)
}

const cachedWords = 2048

// rowBand is some rows of the result, and those of the image that they copy.
type rowBand[T any] struct {
	out, in                   []T
	outWidth, inWidth, height int
}

func (b *rowBand[T]) copyColumns(to, from, count int) {
	const longRow = 256
	out, in, outWidth, inWidth := &b.out[to], &b.in[from], b.outWidth, b.inWidth
	singles, areSingles := any(out).(*float32)
	switch size := int(unsafe.Sizeof(*out)); {
	case count == 1:
		for row := range b.height {
			*simd.Offset(out, row*outWidth) = *simd.Offset(in, row*inWidth)
		}
	case areSingles && count < longRow:
		simd.LinearOf[float32]().CopyRows(singles, outWidth, any(in).(*float32), inWidth, count, b.height)
	case count < longRow && count*size >= simd.VectorBytes && simd.RowCopiers[size] != nil:
		source, step := uintptr(unsafe.Pointer(in)), uintptr(inWidth*size)
		simd.RowCopiers[size](count*size, b.height, uintptr(unsafe.Pointer(out)), uintptr(outWidth*size), source, step, source, step, 0)
	default:
		for row := range b.height {
			simd.Copy(asBytes(b.out[to+row*outWidth:][:count]), asBytes(b.in[from+row*inWidth:][:count]))
		}
	}
}

func asBytes[T any](words []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), len(words)*int(unsafe.Sizeof(words[0])))
}
