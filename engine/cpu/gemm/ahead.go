package gemm

import (
	"unsafe"

	"gotensor/engine/cpu/simd"
	"gotensor/engine/strides"
)

// lookahead fetches the next small product of a batch into the cache, a part with each strip of
// this one. Such a product walks its operands by columns, which the processor doesn't foresee,
// and is over too soon to make up for the wait.
type lookahead struct {
	regions [3]struct {
		next uintptr
		part int
	}
	parts int
}

// The bytes that a product may have for a lookahead, and that the batch must have to need one.
const largestAhead, leastColdBatch = 192 << 10, 1 << 20

// planAhead prepares for the product after the given one, in a number of parts.
func planAhead[T simd.Number](l *lookahead, p *Product[T], batch, parts int) {
	size, total := int(unsafe.Sizeof(T(0))), 0
	add := func(i int, m *Matrix[T], rows, columns int) {
		bytes := ((rows-1)*m.RowStep + (columns-1)*m.ColumnStep + 1) * size
		if m.BatchStep == 0 || bytes > 2*rows*columns*size {
			bytes = 0
		}
		l.regions[i].next = uintptr(unsafe.Pointer(m.from(batch+1, 0, 0).Data))
		l.regions[i].part, total = strides.CeilDiv(bytes, parts), total+bytes
	}
	add(0, &p.A, p.M, p.K)
	add(1, &p.B, p.K, p.N)
	add(2, &p.Out, p.M, p.N)
	if l.parts = parts; total > largestAhead || total*p.Batch < leastColdBatch {
		l.parts = 0
	}
}

func (l *lookahead) fetchPart() {
	l.parts--
	for i := range l.regions {
		if r := &l.regions[i]; r.part > 0 {
			simd.Prefetch(r.next, r.part)
			r.next += uintptr(r.part)
		}
	}
}
