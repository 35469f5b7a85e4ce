package decompose

import (
	"cmp"
	"math"
	"slices"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
)

// merge finds the eigenvalues of diag(values) + strength * z @ zᵀ. With left vectors, it finds the singular
// values of diag(values) with z in place of the row before split, whose value is 0.
type merge[R simd.Float] struct {
	w         *Worker
	values, z []float64
	strength  float64
	// These hold the halves' vectors, which lie before and from the row and the column split, and get the whole's.
	left, right Matrix[R]
	split       int
	// halves says, for each vector, in which of the two halves of the rows it isn't zero.
	halves []uint8
}

const upperHalf, bothHalves, lowerHalf = 1, 3, 2

func (m *merge[R]) isSingular() bool { return m.left.Data != nil }

func (m *merge[R]) run() {
	size := max(largestReal(m.values), m.strength*largestReal(m.z))
	if size == 0 {
		return
	}
	_, exponent := math.Frexp(size)
	if shift(m.values, -exponent); m.isSingular() {
		shift(m.z, -exponent)
	} else {
		m.strength = math.Ldexp(m.strength, -exponent)
	}
	kept, settled := m.deflate(4 * epsilonOf[R]() * math.Ldexp(size, -exponent))
	e := newSecular(m.w, len(kept), m.strength, m.isSingular())
	for i, j := range kept {
		e.poles[i], e.z[i] = m.values[j], m.z[j]
	}
	e.solve(m.w, epsilonOf[R]())

	// In this order, a product leaves out the vectors that are zero in its half of the rows.
	order, places, ends := newVector[int](m.w, len(m.values))[:0], newVector[int](m.w, len(kept)), [3]int{}
	for group, halves := range [...]uint8{upperHalf, bothHalves, lowerHalf} {
		for i, j := range kept {
			if m.halves[j] == halves {
				places[i], order = len(order), append(order, j)
			}
		}
		ends[group] = len(order)
	}
	order = append(order, settled...)
	permute(m.w, m.values, order)
	for i := range kept {
		m.values[i] = e.root(i)
	}
	shift(m.values, exponent)
	if m.mix(m.right, &e, false, order, places, ends); m.isSingular() {
		m.mix(m.left, &e, true, order, places, ends)
	}
}

// deflate finds the vectors that are settled: those with a negligible part in z, if need be after a rotation
// with a neighbour of nearly the same value. The others are kept, in ascending order of their values.
func (m *merge[R]) deflate(tolerance float64) (kept, settled []int) {
	n, d, z := len(m.values), m.values, m.z
	m.halves, kept, settled = newVector[uint8](m.w, n), newVector[int](m.w, n)[:0], newVector[int](m.w, n)[:0]
	for j := range m.halves {
		if m.halves[j] = upperHalf; j >= m.split {
			m.halves[j] = lowerHalf
		}
	}
	fixed := -1
	if m.isSingular() {
		// The row of z is always kept, and apart from the others.
		fixed = m.split - 1
		kept, m.halves[fixed], z[fixed] = append(kept, fixed), bothHalves, math.Copysign(max(math.Abs(z[fixed]), tolerance/4), z[fixed])
	}
	previous := -1
	for _, j := range ascending(m.w, d) {
		switch {
		case j == fixed:
		case m.strength*math.Abs(z[j]) <= tolerance:
			settled = append(settled, j)
		case previous >= 0 && m.rotateAway(previous, j, tolerance):
			kept[len(kept)-1], settled, previous = j, append(settled, previous), j
		default:
			kept, previous = append(kept, j), j
		}
	}
	if m.isSingular() && len(kept) > 1 {
		d[kept[1]] = max(d[kept[1]], tolerance/4)
	}
	return kept, settled
}

// rotateAway moves i's part of z to j, unless that would change the matrix by more than the tolerance.
func (m *merge[R]) rotateAway(i, j int, tolerance float64) bool {
	d, gap := m.values, m.values[j]-m.values[i]
	if m.isSingular() && gap > tolerance || math.Abs(gap*m.z[i]*m.z[j]) > tolerance*(m.z[i]*m.z[i]+m.z[j]*m.z[j]) {
		return false
	}
	c, s, r := givens(m.z[j], m.z[i])
	if rotate(m.right.col(j), m.right.col(i), R(c), R(s)); m.isSingular() {
		rotate(m.left.col(j), m.left.col(i), R(c), R(s))
	} else {
		d[i], d[j] = d[i]+s*s*gap, d[j]-s*s*gap
	}
	m.z[j], m.halves[j] = r, m.halves[i]|m.halves[j]
	return true
}

// mix replaces the vectors with the kept ones' combinations, followed by the settled ones.
func (m *merge[R]) mix(vectors Matrix[R], e *secular, isLeft bool, order, places []int, ends [3]int) {
	defer m.w.release(m.w.mark())
	k, rows := len(places), vectors.Rows
	before, weights := newColumns[R](m.w, rows, len(order)), newColumns[R](m.w, k, k)
	takeColumns(before, vectors, order)
	e.eachRoot(m.w, pool.ScalarCost, func(i int, spare []float64) {
		column, factor := weights.col(i), e.vector(spare, i, isLeft)
		for j, place := range places {
			column[place] = R(factor * spare[j])
		}
	})
	multiply(m.w, vectors.block(0, 0, m.split, k), replacing, before.block(0, 0, m.split, ends[1]), weights.block(0, 0, ends[1], k))
	multiply(m.w, vectors.block(m.split, 0, rows-m.split, k), replacing, before.block(m.split, ends[0], rows-m.split, k-ends[0]), weights.from(ends[0], 0))
	vectors.from(0, k).copyFrom(before.from(0, k))
}

// ascending returns the places of the values in ascending order, and of equal ones in their own.
func ascending(w *Worker, values []float64) []int {
	order := newVector[int](w, len(values))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int { return cmp.Or(cmp.Compare(values[i], values[j]), i-j) })
	return order
}

func permute(w *Worker, values []float64, order []int) {
	before := append(newVector[float64](w, len(values))[:0], values...)
	for i, j := range order {
		values[i] = before[j]
	}
}

// takeColumns copies columns in an order, between column-major matrices of one precision.
func takeColumns[R simd.Float, T Field](to Matrix[T], from Matrix[R], order []int) {
	for i, j := range order {
		out := parts[R](to.col(i))
		if !isComplex[T]() {
			copy(out, from.col(j))
			continue
		}
		for k, v := range from.col(j) {
			out[2*k], out[2*k+1] = v, 0
		}
	}
}
