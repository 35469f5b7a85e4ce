package spectral

import (
	"math/cmplx"
	"unsafe"

	"gonum.org/v1/gonum/dsp/fourier"
)

// realTransform has the methods of gonum's.
type realTransform interface {
	Coefficients(half []complex128, signal []float64) []complex128
	Sequence(signal []float64, half []complex128) []float64
}

func newReal(n int) realTransform {
	switch {
	case n == 1 || suitsGonum(n):
		return fourier.NewFFT(n)
	case n%2 == 0:
		return newPaired(n)
	}
	return &widened{newForward(n), make([]complex128, n)}
}

// paired transforms a real signal of even length as a complex one of half the length, whose real and
// imaginary parts are the even and the odd samples.
type paired struct {
	inner  forward
	twists rootTable
}

func newPaired(n int) *paired { return &paired{newForward(n / 2), newRootTable(n)} }

// asPairs shows a signal's memory as complex numbers.
func asPairs(signal []float64) []complex128 {
	return unsafe.Slice((*complex128)(unsafe.Pointer(&signal[0])), len(signal)/2)
}

func (t *paired) Coefficients(half []complex128, signal []float64) []complex128 {
	n := len(signal) / 2
	t.inner(half[:n], asPairs(signal))
	coefficient := func(k int, z, mirror complex128) complex128 {
		even, odd := z+cmplx.Conj(mirror), (z-cmplx.Conj(mirror))*t.twists.at(k)
		return complex((real(even)+imag(odd))/2, (imag(even)-real(odd))/2)
	}
	half[0], half[n] = complex(real(half[0])+imag(half[0]), 0), complex(real(half[0])-imag(half[0]), 0)
	for k := 1; 2*k <= n; k++ {
		half[k], half[n-k] = coefficient(k, half[k], half[n-k]), coefficient(n-k, half[n-k], half[k])
	}
	return half
}

func (t *paired) Sequence(signal []float64, half []complex128) []float64 {
	z, n := asPairs(signal), len(signal)/2
	z[0] = complex(real(half[0])+real(half[n]), real(half[0])-real(half[n]))
	for k := 1; k < n; k++ {
		even, odd := half[k]+cmplx.Conj(half[n-k]), (half[k]-cmplx.Conj(half[n-k]))*cmplx.Conj(t.twists.at(k))
		z[k] = complex(real(even)-imag(odd), imag(even)+real(odd))
	}
	t.inner.invert(z, z)
	return signal
}

// widened transforms a real signal of odd length as a complex one.
type widened struct {
	inner forward
	whole []complex128
}

func (t *widened) Coefficients(half []complex128, signal []float64) []complex128 {
	for i, v := range signal {
		t.whole[i] = complex(v, 0)
	}
	t.inner(t.whole, t.whole)
	copy(half, t.whole)
	half[0] = complex(real(half[0]), 0)
	return half
}

func (t *widened) Sequence(signal []float64, half []complex128) []float64 {
	t.whole[0] = complex(real(half[0]), 0)
	for k := 1; k < len(half); k++ {
		t.whole[k], t.whole[len(t.whole)-k] = half[k], cmplx.Conj(half[k])
	}
	t.inner.invert(t.whole, t.whole)
	for i, z := range t.whole {
		signal[i] = real(z)
	}
	return signal
}
