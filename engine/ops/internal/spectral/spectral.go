// Package spectral takes discrete Fourier transforms in double precision, in O(n log n) for every
// length. None is normalised. It knows no tensors.
package spectral

import (
	"math"
	"math/bits"
	"math/cmplx"
	"sync"

	"gonum.org/v1/gonum/dsp/fourier"

	"gotensor/engine/cpu/memory"
	"gotensor/engine/cpu/pool"
)

const (
	// gonum is quadratic in a prime factor, and has room for only so many factors.
	greatestFactor = 61
	mostFactors    = 13
	// MaxLength bounds a plan, which takes so many bytes for each element from Go's heap.
	MaxLength               = 1 << 26
	directBytes, chirpBytes = 96, 288
	keptPlans               = 8
)

// transformer is what gonum's transforms and ours have in common.
type transformer[T any] interface {
	Coefficients(spectrum []complex128, signal []T) []complex128
	Sequence(signal []T, spectrum []complex128) []T
}

// Plan holds the tables and the scratch space for one length. One goroutine uses it at a time.
type Plan struct {
	n      int
	direct bool
	// The parts below are made on first use.
	forComplex transformer[complex128]
	forReal    transformer[float64]
	chirp      *chirp
	whole      []complex128
}

var plans = sync.Pool{New: func() any { return map[int]*Plan{} }}

// WithPlan lends work a plan for a length from 1 to MaxLength.
func WithPlan(n int, work func(*Plan)) {
	known := plans.Get().(map[int]*Plan)
	if known[n] == nil {
		if len(known) == keptPlans {
			clear(known)
		}
		plan := &Plan{n: n, direct: isSmooth(n)}
		if plan.direct {
			memory.Require(n, directBytes)
		} else {
			memory.Require(n, chirpBytes)
		}
		known[n] = plan
	}
	work(known[n])
	plans.Put(known)
}

// isSmooth reports whether gonum transforms a length quickly. It takes factors of 4 first.
func isSmooth(n int) bool {
	count := 0
	for ; n%4 == 0; n /= 4 {
		count++
	}
	for factor := 2; factor <= greatestFactor; factor++ {
		for ; n%factor == 0; n /= factor {
			count++
		}
	}
	return n == 1 && count <= mostFactors
}

// Transform stores the transform of in, or its inverse, in out, which may be in.
func (p *Plan) Transform(out, in []complex128, inverse bool) {
	if !p.direct {
		if p.chirp == nil {
			p.chirp = newChirp(p.n)
		}
		p.chirp.transform(out, in, inverse)
		return
	}
	if p.forComplex == nil && p.isPowerOfTwo() {
		p.forComplex = newStockham(p.n)
	} else if p.forComplex == nil {
		p.forComplex = fourier.NewCmplxFFT(p.n)
	}
	if inverse {
		p.forComplex.Sequence(out, in)
	} else {
		p.forComplex.Coefficients(out, in)
	}
}

func (p *Plan) prepareReal() {
	switch {
	case p.forReal != nil || p.whole != nil:
	case p.isPowerOfTwo():
		p.forReal = newRealStockham(p.n)
	case p.direct:
		p.forReal = fourier.NewFFT(p.n)
	default:
		p.whole = make([]complex128, p.n)
	}
}

func (p *Plan) isPowerOfTwo() bool { return p.n > 1 && p.n&(p.n-1) == 0 }

// FromReal stores the first n/2 + 1 coefficients of a real signal in half.
func (p *Plan) FromReal(half []complex128, signal []float64) {
	if p.prepareReal(); p.direct {
		p.forReal.Coefficients(half, signal)
		return
	}
	for i, v := range signal {
		p.whole[i] = complex(v, 0)
	}
	p.Transform(p.whole, p.whole, false)
	copy(half, p.whole)
	p.makeEndsReal(half)
}

// ToReal is the inverse of FromReal. It ignores the imaginary parts that a real signal can't have.
func (p *Plan) ToReal(signal []float64, half []complex128) {
	if p.prepareReal(); p.direct {
		p.forReal.Sequence(signal, half)
		return
	}
	copy(p.whole, half)
	p.makeEndsReal(p.whole)
	for i := len(half); i < p.n; i++ {
		p.whole[i] = cmplx.Conj(half[p.n-i])
	}
	p.Transform(p.whole, p.whole, true)
	for i, z := range p.whole {
		signal[i] = real(z)
	}
}

func (p *Plan) makeEndsReal(spectrum []complex128) {
	spectrum[0] = complex(real(spectrum[0]), 0)
	if p.n%2 == 0 {
		spectrum[p.n/2] = complex(real(spectrum[p.n/2]), 0)
	}
}

// chirp is Bluestein's algorithm, which writes a transform as a convolution whose length is a power of two.
type chirp struct {
	fft *stockham
	// phases holds exp(-iπk²/n), and kernel the transform of their conjugates, normalised.
	phases, kernel, scratch []complex128
}

func newChirp(n int) *chirp {
	size := 1 << bits.Len(uint(2*n-2))
	c := &chirp{newStockham(size), make([]complex128, n), make([]complex128, size), make([]complex128, size)}
	for k := range n {
		pool.Heed()
		// Reducing the square as an integer keeps the angle accurate.
		sin, cos := math.Sincos(math.Pi * float64(k*k%(2*n)) / float64(n))
		c.phases[k], c.kernel[k] = complex(cos, -sin), complex(cos/float64(size), sin/float64(size))
		c.kernel[(size-k)%size] = c.kernel[k]
	}
	c.fft.Coefficients(c.kernel, c.kernel)
	return c
}

// transform takes the inverse as the conjugate of the transform of the conjugate.
func (c *chirp) transform(out, in []complex128, inverse bool) {
	sign := 1.0
	if inverse {
		sign = -1
	}
	for k, z := range in {
		c.scratch[k] = complex(real(z), sign*imag(z)) * c.phases[k]
	}
	clear(c.scratch[len(in):])
	c.fft.Coefficients(c.scratch, c.scratch)
	for k, z := range c.kernel {
		c.scratch[k] *= z
	}
	c.fft.Sequence(c.scratch, c.scratch)
	for k, phase := range c.phases {
		z := c.scratch[k] * phase
		out[k] = complex(real(z), sign*imag(z))
	}
}
