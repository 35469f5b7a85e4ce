// Package spectral takes discrete Fourier transforms in double precision, in O(n log n) for every
// length. None is normalised. It knows no tensors.
package spectral

import (
	"slices"
	"sync"

	"gonum.org/v1/gonum/dsp/fourier"

	"gotensor/engine/cpu/memory"
)

const (
	// gonum is quadratic in a prime factor, and has room for only so many factors.
	greatestFactor = 61
	mostFactors    = 13
	// gonum can't be interrupted, so it gets longer signals in pieces.
	longestWhole = 1 << 19
	// MaxLength bounds a plan, which takes so many bytes for each element from Go's heap.
	MaxLength               = 1 << 26
	smoothBytes, chirpBytes = 96, 288
	keptPlans               = 8
)

// Plan holds the tables and the scratch space for one length. One goroutine uses it at a time.
type Plan struct {
	n int
	// These are made on first use.
	forComplex forward
	forReal    realTransform
}

var plans = sync.Pool{New: func() any { return map[int]*Plan{} }}

// WithPlan lends work a plan for a length from 1 to MaxLength.
func WithPlan(n int, work func(*Plan)) {
	known := plans.Get().(map[int]*Plan)
	if known[n] == nil {
		if len(known) == keptPlans {
			clear(known)
		}
		known[n] = &Plan{n: n}
	}
	work(known[n])
	plans.Put(known)
}

// Transform stores the transform of in, or its inverse, in out, which may be in.
func (p *Plan) Transform(out, in []complex128, inverse bool) {
	if p.forComplex == nil {
		p.requireRoom()
		p.forComplex = newForward(p.n)
	}
	if inverse {
		p.forComplex.invert(out, in)
	} else {
		p.forComplex(out, in)
	}
}

// FromReal stores the first n/2 + 1 coefficients of a real signal in half.
func (p *Plan) FromReal(half []complex128, signal []float64) { p.real().Coefficients(half, signal) }

// ToReal is the inverse of FromReal. It ignores the imaginary parts that a real signal can't have.
func (p *Plan) ToReal(signal []float64, half []complex128) { p.real().Sequence(signal, half) }

func (p *Plan) real() realTransform {
	if p.forReal == nil {
		p.requireRoom()
		p.forReal = newReal(p.n)
	}
	return p.forReal
}

func (p *Plan) requireRoom() {
	if isSmooth(p.n) {
		memory.Require(p.n, smoothBytes)
	} else {
		memory.Require(p.n, chirpBytes)
	}
}

// forward stores the transform of in in out, which may be in.
type forward func(out, in []complex128)

func newForward(n int) forward {
	switch {
	case isPowerOfTwo(n) && n > longestWhole:
		return newInPlace(n).transform
	case isPowerOfTwo(n):
		return newStockham(n).transform
	case suitsGonum(n):
		fft := fourier.NewCmplxFFT(n)
		return func(out, in []complex128) { fft.Coefficients(out, in) }
	case isSmooth(n):
		return newGrid(n).transform
	}
	return newChirp(n).transform
}

// invert takes the inverse, which is the same transform read backwards.
func (f forward) invert(out, in []complex128) {
	f(out, in)
	slices.Reverse(out[1:])
}

func isPowerOfTwo(n int) bool { return n&(n-1) == 0 }

func suitsGonum(n int) bool { return n <= longestWhole && isSmooth(n) && !isPowerOfTwo(n) }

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
