package decompose

import "math/cmplx"

// The parts of the QR iteration that are for complex matrices.

// splitsAt reports whether the subdiagonal element of row i is negligible, and then zeroes it.
func splitsAt(a *Matrix[complex128], i int) bool {
	if magnitude(a.at(i, i-1)) > max(epsilon*(magnitude(a.at(i, i))+magnitude(a.at(i-1, i-1))), 0x1p-500) {
		return false
	}
	a.set(i, i-1, 0)
	return true
}

// wilkinsonShift returns the eigenvalue of a's leading 2 x 2 block that is nearer its last element.
func wilkinsonShift(a Matrix[complex128]) complex128 {
	half, product := (a.at(0, 0)-a.at(1, 1))/2, a.at(0, 1)*a.at(1, 0)
	root := cmplx.Sqrt(half*half + product)
	if cmplx.Abs(half+root) < cmplx.Abs(half-root) {
		root = -root
	}
	if half+root == 0 {
		return a.at(1, 1)
	}
	return a.at(1, 1) - product/(half+root)
}

func phaseOf(z complex128) complex128 {
	c, s, r := givens(real(z), imag(z))
	if r < 0 {
		return -1
	}
	return complex(c, s)
}

// complexShift returns a step's shift.
func complexShift(h *Matrix[complex128], last, steps int) complex128 {
	if steps%10 == 0 {
		// An arbitrary shift breaks a cycle.
		return h.at(last, last) + complex(0.75*magnitude(h.at(last, last-1)), 0)
	}
	return wilkinsonShift(h.from(last-1, last-1))
}

// givensTurn returns the rotation that moves a shift's bulge on from row k, and clears the column that it leaves.
func givensTurn(h *Matrix[complex128], first, k int, shift complex128) turn {
	x, y := h.at(k, k)-shift, h.at(k+1, k)
	if k > first {
		x, y = h.at(k, k-1), h.at(k+1, k-1)
	}
	// The rotation [c s; -conj(s) c] takes (x, y) to (r, 0).
	c, sine, size := givens(length(real(x), imag(x)), length(real(y), imag(y)))
	phase := phaseOf(x)
	s := phase * conj(phaseOf(y)) * complex(sine, 0)
	if k > first {
		h.set(k, k-1, phase*complex(size, 0))
		h.set(k+1, k-1, 0)
	}
	return turn{k, k + 1, c, real(s), imag(s)}
}
