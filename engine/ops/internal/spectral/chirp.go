package spectral

import (
	"gotensor/engine/cpu/memory"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
)

// chirp holds the tables of Bluestein's algorithm: weigh the signal, convolve it with the weights' conjugates,
// and weigh it again. That filter is symmetric, so its transform is the same in both directions.
type chirp[T simd.Float] struct {
	weights []simd.Complex[T]
	// filter is the transform of the conjugates, over its length.
	filter []simd.Complex[T]
}

// paddedLength returns a quick length that holds the convolution.
func paddedLength(n int) int {
	best := 8 * n
	for _, length := range []int{1, 3, 5, 7, 9} {
		for length < 2*n-1 {
			length *= 2
		}
		best = min(best, length)
	}
	return best
}

func newChirp[T simd.Float](c *device.Context, n int, inverse bool) *chirp[T] {
	m := paddedLength(n)
	memory.Require(n+m, sizeOf[T]())
	weights, filter := make([]simd.Complex[T], n), make([]simd.Complex[T], m)
	pool.For(c, pool.Func(func(from, to int) {
		for k := from; k < to; k++ {
			z := root(k*k, 2*n, inverse)
			weights[k], filter[k] = simd.Complex[T]{T(real(z)), T(imag(z))}, simd.Complex[T]{T(real(z)), T(-imag(z))}
			filter[(m-k)%m] = filter[k]
		}
	}), n, rootCost)
	transformRows(c, filter, filter, m, false, T(1/float64(m)))
	return &chirp[T]{weights, filter}
}

// convolve is tilePlan.transform by way of the chirp.
func (p *tilePlan[T]) convolve(out, in []simd.Complex[T], width int, scale T) {
	p.Weigh(p.n, width, &out[0], &in[0], &p.chirp.weights[0])
	clear(out[p.n*width : p.padded.n*width])
	p.padded.transform(in, out, width, 1)
	p.Weigh(p.padded.n, width, &out[0], &in[0], &p.chirp.filter[0])
	p.paddedBack.transform(in, out, width, scale)
	p.Weigh(p.n, width, &out[0], &in[0], &p.chirp.weights[0])
}

// convolve is longPlan.transform by way of the chirp.
func (p *longPlan[T]) convolve(c *device.Context, out, in []simd.Complex[T], scale T) {
	signal, spectrum := borrow[T](p.padded.n), borrow[T](p.padded.n)
	defer giveBack(signal)
	defer giveBack(spectrum)
	multiply := func(out, a, b []simd.Complex[T]) {
		pool.For(c, pool.Func(func(from, to int) { simd.FourierOf[T]().Multiply(to-from, &out[from], &a[from], &b[from]) }), len(b), 4)
	}
	multiply(signal, in, p.chirp.weights)
	clear(signal[p.n:])
	p.padded.transform(c, spectrum, signal, 1)
	multiply(spectrum, spectrum, p.chirp.filter)
	p.paddedBack.transform(c, signal, spectrum, scale)
	multiply(out, signal, p.chirp.weights)
}
