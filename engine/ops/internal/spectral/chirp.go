package spectral

import (
	"math"
	"math/bits"

	"gotensor/engine/cpu/pool"
)

// chirp is Bluestein's algorithm, which writes a transform as a convolution whose length is a power of two.
type chirp struct {
	fft forward
	// phases holds exp(-iπk²/n), and kernel the transform of their conjugates, normalised.
	phases, kernel, scratch []complex128
}

func newChirp(n int) *chirp {
	size := 1 << bits.Len(uint(2*n-2))
	c := &chirp{newForward(size), make([]complex128, n), make([]complex128, size), make([]complex128, size)}
	for k := range n {
		pool.Heed()
		// Reducing the square as an integer keeps the angle accurate.
		sin, cos := math.Sincos(math.Pi * float64(k*k%(2*n)) / float64(n))
		c.phases[k], c.kernel[k] = complex(cos, -sin), complex(cos/float64(size), sin/float64(size))
		c.kernel[(size-k)%size] = c.kernel[k]
	}
	c.fft(c.kernel, c.kernel)
	return c
}

func (c *chirp) transform(out, in []complex128) {
	for k, z := range in {
		c.scratch[k] = z * c.phases[k]
	}
	clear(c.scratch[len(in):])
	c.fft(c.scratch, c.scratch)
	for k, z := range c.kernel {
		c.scratch[k] *= z
	}
	c.fft.invert(c.scratch, c.scratch)
	for k, phase := range c.phases {
		out[k] = c.scratch[k] * phase
	}
}
