package decompose

import (
	"math"

	"gotensor/engine/cpu/simd"
)

// Divide and conquer (Cuppen; Gu and Eisenstat): solve both halves of a tridiagonal or bidiagonal matrix, and
// merge the solutions. Values come out in no order, and the vectors go to column-major matrices of zeros.

// smallestDivided is the size below which rotations are faster.
const smallestDivided = 26

// divideTridiagonal replaces the diagonal with the eigenvalues. Below has an element to spare, and is destroyed.
func divideTridiagonal[R simd.Float](w *Worker, diagonal, below []float64, q Matrix[R]) (converged bool) {
	n := len(diagonal)
	if n < smallestDivided {
		return rotateTridiagonal(diagonal, below, q)
	}
	h := n / 2
	link := below[h-1]
	diagonal[h-1] -= math.Abs(link)
	diagonal[h] -= math.Abs(link)
	if !divideTridiagonal(w, diagonal[:h], below[:h], q.block(0, 0, h, h)) || !divideTridiagonal(w, diagonal[h:], below[h:], q.from(h, h)) {
		return false
	}
	defer w.release(w.mark())
	m := merge[R]{w: w, values: diagonal, z: newVector[float64](w, n), split: h, strength: 2 * math.Abs(link), right: q}
	for j := range n {
		m.z[j] = (float64(q.at(h-1, j)) + math.Copysign(1, link)*float64(q.at(h, j))) * math.Sqrt(0.5)
	}
	m.run()
	return true
}

// divideBidiagonal replaces the diagonal of an upper bidiagonal matrix with its singular values. If v has a row
// more than u, the matrix has a column more, and v's last column is in its null space. Above is destroyed.
func divideBidiagonal[R simd.Float](w *Worker, diagonal, above []float64, u, v Matrix[R]) (converged bool) {
	n := len(diagonal)
	if n < smallestDivided {
		return rotateBidiagonal(diagonal, above, u, v)
	}
	// Row h lies between the halves.
	h := n / 2
	if !divideBidiagonal(w, diagonal[:h], above[:h], u.block(0, 0, h, h), v.block(0, 0, h+1, h+1)) ||
		!divideBidiagonal(w, diagonal[h+1:], above[h+1:], u.from(h+1, h+1), v.from(h+1, h+1)) {
		return false
	}
	defer w.release(w.mark())
	z := newVector[float64](w, v.Cols)
	for j := range z {
		z[j] = diagonal[h]*float64(v.at(h, j)) + above[h]*float64(v.at(h+1, j))
	}
	if v.Cols > n {
		var c, s float64
		c, s, z[h] = givens(z[h], z[n])
		rotate(v.col(h), v.col(n), R(c), R(s))
	}
	diagonal[h] = 0
	u.set(h, h, 1)
	m := merge[R]{w: w, values: diagonal, z: z[:n], split: h + 1, strength: 1, left: u, right: v.block(0, 0, v.Rows, n)}
	m.run()
	return true
}
