package spectral

import (
	"math"
	"math/cmplx"
	"slices"

	"gotensor/engine/cpu/pool"
)

// stockham transforms a length that is a power of two. Those are the commonest, and Bluestein's
// algorithm stands on them, so they have a routine that is several times faster than gonum's.
type stockham struct {
	// roots holds exp(-2πik/n).
	roots, scratch []complex128
}

func newStockham(n int) *stockham { return &stockham{rootsOfUnity(n, n), make([]complex128, n)} }

func rootsOfUnity(n, count int) []complex128 {
	roots := make([]complex128, count)
	for k := range roots {
		pool.Heed()
		if quarter := n / 4; quarter > 0 && k >= quarter {
			// Turning an earlier root is exact, which keeps the zeros on the axes.
			roots[k] = complex(imag(roots[k-quarter]), -real(roots[k-quarter]))
		} else {
			sin, cos := math.Sincos(2 * math.Pi * float64(k) / float64(n))
			roots[k] = complex(cos, -sin)
		}
	}
	return roots
}

// Coefficients stores the transform of in in out, which may be in.
func (t *stockham) Coefficients(out, in []complex128) []complex128 {
	copy(out, in)
	from, to, run := out, t.scratch, 1
	for ; 4*run <= len(out); run *= 4 {
		t.quarterPass(to, from, run)
		from, to = to, from
	}
	if run == len(out) {
		copy(out, from)
		return out
	}
	for i, a := range from[:run] {
		out[i], out[i+run] = a+from[i+run], a-from[i+run]
	}
	return out
}

// Sequence is the inverse of Coefficients, which is the same transform read backwards.
func (t *stockham) Sequence(out, in []complex128) []complex128 {
	slices.Reverse(t.Coefficients(out, in)[1:])
	return out
}

// quarterPass turns run interleaved transforms into four times as many, each a quarter as long.
func (t *stockham) quarterPass(to, from []complex128, run int) {
	quarter := len(from) / 4
	for start := 0; start < quarter; start += run {
		pool.Heed()
		w1, w2, w3 := t.roots[start], t.roots[2*start], t.roots[3*start]
		for i, j := start, 4*start; i < start+run; i, j = i+1, j+1 {
			a, b, c, d := from[i], from[i+quarter], from[i+2*quarter], from[i+3*quarter]
			evenSum, evenGap, oddSum, oddGap := a+c, a-c, b+d, b-d
			turned := complex(imag(oddGap), -real(oddGap))
			to[j], to[j+run] = evenSum+oddSum, w1*(evenGap+turned)
			to[j+2*run], to[j+3*run] = w2*(evenSum-oddSum), w3*(evenGap-turned)
		}
	}
}

// realStockham transforms a real signal as a complex one of half the length, whose real and
// imaginary parts are the even and the odd samples.
type realStockham struct {
	*stockham
	twists, packed []complex128
}

func newRealStockham(n int) *realStockham {
	return &realStockham{newStockham(n / 2), rootsOfUnity(n, n/2), make([]complex128, n/2)}
}

func (t *realStockham) Coefficients(half []complex128, signal []float64) []complex128 {
	z, n := t.packed, len(t.packed)
	for i := range z {
		z[i] = complex(signal[2*i], signal[2*i+1])
	}
	t.stockham.Coefficients(z, z)
	half[0], half[n] = complex(real(z[0])+imag(z[0]), 0), complex(real(z[0])-imag(z[0]), 0)
	for k := 1; k < n; k++ {
		even, odd := z[k]+cmplx.Conj(z[n-k]), (z[k]-cmplx.Conj(z[n-k]))*t.twists[k]
		half[k] = complex((real(even)+imag(odd))/2, (imag(even)-real(odd))/2)
	}
	return half
}

func (t *realStockham) Sequence(signal []float64, half []complex128) []float64 {
	z, n := t.packed, len(t.packed)
	z[0] = complex(real(half[0])+real(half[n]), real(half[0])-real(half[n]))
	for k := 1; k < n; k++ {
		even, odd := half[k]+cmplx.Conj(half[n-k]), (half[k]-cmplx.Conj(half[n-k]))*cmplx.Conj(t.twists[k])
		z[k] = complex(real(even)-imag(odd), imag(even)+real(odd))
	}
	for i, v := range t.stockham.Sequence(z, z) {
		signal[2*i], signal[2*i+1] = real(v), imag(v)
	}
	return signal
}
