package ops

import (
	"encoding/binary"
	"math"
	"slices"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// byteResizing is the CPU's kernel for resizing a dimension of bytes, the commonest step in loading
// images. It takes in, of shape (outer, from, inner), to out, of shape (outer, to, inner).
type byteResizing struct {
	in, out                []uint8
	outer, from, to, inner int
	// places and weights hold so many taps for each new element. Bits of a weight follow its point.
	places, weights []int32
	taps, bits      int
}

// resizeBytes returns x with a dimension resized, laid out as x is. Places and weights are (taps, new size).
func resizeBytes(s *Scope, x *Tensor, dim int, places, weights *Tensor, bits int) *Tensor {
	order, shape := strides.Order(x.Shape(), x.Strides()), withSize(x.Shape(), dim, places.Size(1))
	result := s.EmptyStrided(shape, strides.InOrder(shape, order), x.Options())
	along := slices.Index(order, dim)
	table := func(t *Tensor) *Tensor { return s.Internal().OnHost(MT(s, t), dtype.Int32) }
	s.Internal().WithValues("resize_bytes", 1, func(s *Scope, t []*Tensor) {
		sizes := t[1].Shape()
		r := &byteResizing{
			out: elementsOf[uint8](t[0]), in: elementsOf[uint8](t[1]), places: elementsOf[int32](t[2]), weights: elementsOf[int32](t[3]),
			outer: strides.Count(sizes[:along]), from: sizes[along], to: t[2].Size(0), inner: strides.Count(sizes[along+1:]),
			taps: t[2].Size(1), bits: bits,
		}
		switch c := s.Internal().Context(); {
		case len(r.out) == 0:
		case r.inner >= bytesPerWord:
			pool.For(c, rangeJob(r.mixRows), r.outer*r.to, r.inner*r.taps*pool.ScalarCost)
		default:
			pool.For(c, rangeJob(r.mixLines), strides.CeilDiv(r.outer*r.inner, linesAtOnce), r.to*r.taps*linesAtOnce*pool.ScalarCost)
		}
	}, Permute(s, result, order), s.Internal().OnHost(Permute(s, x, order), dtype.Uint8), table(places), table(weights))
	return result
}

const bytesPerWord, linesAtOnce = 8, 4

func (r *byteResizing) tapsOf(i int) (places, weights []int32) {
	return r.places[i*r.taps:][:r.taps], r.weights[i*r.taps:][:r.taps]
}

// toByte converts a sum that started at a half.
func toByte(sum int32, bits int) uint8 { return uint8(min(max(sum>>(bits&31), 0), math.MaxUint8)) }

// mixRows makes a range of the rows of inner bytes, a word at a time. Spread out, two bytes
// share one multiplication.
func (r *byteResizing) mixRows(from, to int) {
	const pair = 0xFF<<32 | 0xFF
	// The lower sum starts at 2^31, so that it never borrows from the upper one.
	half, inner, bits := uint64(1)<<(r.bits-1), r.inner, r.bits
	start := half<<32 + half + 1<<31
	for row := from; row < to; row++ {
		places, weights := r.tapsOf(row % r.to)
		in, out := r.in[row/r.to*r.from*inner:], r.out[row*inner:][:inner]
		for next := 0; next < inner; next += bytesPerWord {
			at := min(next, inner-bytesPerWord)
			a, b, c, d := start, start, start, start
			for tap, place := range places {
				word, weight := binary.LittleEndian.Uint64(in[int(place)*inner+at:]), uint64(weights[tap])
				a, b, c, d = a+word&pair*weight, b+word>>8&pair*weight, c+word>>16&pair*weight, d+word>>24&pair*weight
			}
			word := (*[bytesPerWord]uint8)(out[at:])
			for i, sums := range [...]uint64{a, b, c, d} {
				word[i], word[i+4] = toByte(int32(sums^1<<31), bits), toByte(int32(sums>>32), bits)
			}
		}
	}
}

// mixLines is for rows shorter than a word. It makes groups of the lines along the resized dimension.
func (r *byteResizing) mixLines(from, to int) {
	half, inner, bits := int32(1)<<(r.bits-1), r.inner, r.bits
	for group := from; group < to; group++ {
		var in, out [linesAtOnce][]uint8
		for i := range in {
			line := min(group*linesAtOnce+i, r.outer*inner-1)
			in[i], out[i] = r.in[line/inner*r.from*inner+line%inner:], r.out[line/inner*r.to*inner+line%inner:]
		}
		for i := range r.to {
			places, weights := r.tapsOf(i)
			a, b, c, d := half, half, half, half
			for tap, place := range places {
				at, weight := int(place)*inner, weights[tap]
				a, b, c, d = a+weight*int32(in[0][at]), b+weight*int32(in[1][at]), c+weight*int32(in[2][at]), d+weight*int32(in[3][at])
			}
			at := i * inner
			out[0][at], out[1][at], out[2][at], out[3][at] = toByte(a, bits), toByte(b, bits), toByte(c, bits), toByte(d, bits)
		}
	}
}
