package spectral

import (
	"math/cmplx"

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
	inner          forward
	twists, packed []complex128
}

func newPaired(n int) *paired {
	return &paired{newForward(n / 2), rootsOfUnity(n, n/2), make([]complex128, n/2)}
}

func (t *paired) Coefficients(half []complex128, signal []float64) []complex128 {
	z, n := t.packed, len(t.packed)
	for i := range z {
		z[i] = complex(signal[2*i], signal[2*i+1])
	}
	t.inner(z, z)
	half[0], half[n] = complex(real(z[0])+imag(z[0]), 0), complex(real(z[0])-imag(z[0]), 0)
	for k := 1; k < n; k++ {
		even, odd := z[k]+cmplx.Conj(z[n-k]), (z[k]-cmplx.Conj(z[n-k]))*t.twists[k]
		half[k] = complex((real(even)+imag(odd))/2, (imag(even)-real(odd))/2)
	}
	return half
}

func (t *paired) Sequence(signal []float64, half []complex128) []float64 {
	z, n := t.packed, len(t.packed)
	z[0] = complex(real(half[0])+real(half[n]), real(half[0])-real(half[n]))
	for k := 1; k < n; k++ {
		even, odd := half[k]+cmplx.Conj(half[n-k]), (half[k]-cmplx.Conj(half[n-k]))*cmplx.Conj(t.twists[k])
		z[k] = complex(real(even)-imag(odd), imag(even)+real(odd))
	}
	t.inner.invert(z, z)
	for i, v := range z {
		signal[2*i], signal[2*i+1] = real(v), imag(v)
	}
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
