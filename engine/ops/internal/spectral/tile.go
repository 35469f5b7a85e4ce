package spectral

import (
	"math"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
)

// greatestFactor is the greatest prime for which a pass, which is quadratic in it, is faster than a convolution.
const greatestFactor = 61

// tilePlan transforms the columns of a tile of n rows, by decimation in frequency or else as a convolution.
type tilePlan[T simd.Float] struct {
	*simd.Fourier[T]
	n     int
	signs simd.Complex[T]
	// passes work in place, and the last one puts the rows in order, by places.
	passes    []pass[T]
	lastRadix int
	places    []int32
	// With a chirp, padded and paddedBack transform the convolution's length.
	chirp              *chirp[T]
	padded, paddedBack *tilePlan[T]
}

// pass splits blocks of radix*count rows into blocks of count.
type pass[T simd.Float] struct {
	radix, count int
	// roots is for a radix that simd.Fourier.Odd takes. The twiddles then lie in the order of the rows.
	twiddles, roots []simd.Complex[T]
}

// radicesOf returns the passes for a length, or nil if it has too large a factor.
func radicesOf(n int) (radices []int) {
	take := func(radix int) {
		radices, n = append(radices, radix), n/radix
	}
	for factor := greatestFactor; factor > 2; factor -= 2 {
		for n%factor == 0 && isPrime(factor) {
			take(factor)
		}
	}
	if n&(n-1) != 0 {
		return nil
	}
	// As many eights as leave no lone two.
	for n%7 != 1 {
		take(min(n, 4))
	}
	for n > 1 {
		take(8)
	}
	if len(radices) == 0 || radices[len(radices)-1] > simd.GreatestRadix {
		take(1)
	}
	return radices
}

func isPrime(odd int) bool {
	for factor := 3; factor*factor <= odd; factor += 2 {
		if odd%factor == 0 {
			return false
		}
	}
	return true
}

func tilePlanFor[T simd.Float](c *device.Context, n int, inverse bool) *tilePlan[T] {
	return planned(n, inverse, func() *tilePlan[T] {
		p, radices := &tilePlan[T]{Fourier: simd.FourierOf[T](), n: n}, radicesOf(n)
		if radices == nil {
			p.padded, p.paddedBack = tilePlanFor[T](c, paddedLength(n), false), tilePlanFor[T](c, paddedLength(n), true)
			p.chirp = newChirp[T](c, n, inverse)
			return p
		}
		if p.signs[1] = T(math.Copysign(0, -1)); inverse {
			p.signs[0], p.signs[1] = p.signs[1], 0
		}
		p.lastRadix, p.places = radices[len(radices)-1], []int32{0}
		for _, radix := range radices[:len(radices)-1] {
			blocks := len(p.places)
			p.passes = append(p.passes, newPass[T](radix, n/blocks/radix, inverse))
			places := make([]int32, blocks*radix)
			for i := range places {
				places[i] = p.places[i/radix] + int32(i%radix*blocks)
			}
			p.places = places
		}
		return p
	})
}

func newPass[T simd.Float](radix, count int, inverse bool) pass[T] {
	twiddle := func(k, i int) complex128 { return root((k+1)*i, radix*count, inverse) }
	if half := radix / 2; radix > simd.GreatestRadix {
		return pass[T]{radix, count, table[T]((radix-1)*count, func(i int) complex128 { return twiddle(i/count, i%count) }),
			table[T](half*half, func(i int) complex128 { return simd.Root((i/half+1)*(i%half+1), radix) })}
	}
	return pass[T]{radix, count, table[T]((radix-1)*count, func(i int) complex128 { return twiddle(i%(radix-1), i/(radix-1)) }), nil}
}

// height is how many rows both tiles of a transform must have room for.
func (p *tilePlan[T]) height() int {
	if p.chirp != nil {
		return p.padded.n
	}
	return p.n
}

// transform destroys in, and leaves its scaled transform in out.
func (p *tilePlan[T]) transform(out, in []simd.Complex[T], width int, scale T) {
	if p.chirp != nil {
		p.convolve(out, in, width, scale)
	} else {
		p.finish(p.passes, out, in[:p.n*width], p.places, width, scale)
	}
}

// finish takes one block through the remaining passes. It goes depth first until a block fits the cache.
func (p *tilePlan[T]) finish(passes []pass[T], out, block []simd.Complex[T], places []int32, width int, scale T) {
	const cachedBytes = 16 << 10
	pool.Heed()
	for i, pass := range passes {
		size := pass.count * width
		if pass.roots == nil {
			p.Pass[pass.radix](len(block)/size/pass.radix, pass.count, width, &block[0], &pass.twiddles[0], &p.signs)
		} else {
			p.oddPass(pass, block, width)
		}
		if len(block)*sizeOf[T]() > cachedBytes {
			for k, each := 0, len(places)/pass.radix; k < pass.radix; k++ {
				p.finish(passes[i+1:], out, block[k*size:][:size], places[k*each:][:each], width, scale)
			}
			return
		}
	}
	p.LastPass[p.lastRadix](len(places), width, &out[0], p.n/p.lastRadix, &places[0], &block[0], &p.signs, scale)
}

func (p *tilePlan[T]) oddPass(pass pass[T], blocks []simd.Complex[T], width int) {
	spare := borrow[T](pass.radix * simd.ComplexLanes[T]())
	defer giveBack(spare)
	for size := pass.count * width; len(blocks) > 0; blocks = blocks[pass.radix*size:] {
		if p.Odd(pass.radix/2, size, &blocks[0], &pass.roots[0], &p.signs, &spare[0]); pass.count > 1 {
			p.Weigh(len(pass.twiddles), width, &blocks[size], &blocks[size], &pass.twiddles[0])
		}
	}
}
