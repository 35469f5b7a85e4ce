package spectral

import (
	"math"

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
		if quarter := n / 4; n%4 == 0 && k >= quarter {
			// Turning an earlier root is exact, which keeps the zeros on the axes.
			roots[k] = complex(imag(roots[k-quarter]), -real(roots[k-quarter]))
		} else {
			sin, cos := math.Sincos(2 * math.Pi * float64(k) / float64(n))
			roots[k] = complex(cos, -sin)
		}
	}
	return roots
}

func (t *stockham) transform(out, in []complex128) {
	copy(out, in)
	from, to, run := out, t.scratch, 1
	for ; 4*run <= len(out); run *= 4 {
		t.quarterPass(to, from, run)
		from, to = to, from
	}
	if run == len(out) {
		copy(out, from)
		return
	}
	for i, a := range from[:run] {
		out[i], out[i+run] = a+from[i+run], a-from[i+run]
	}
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
