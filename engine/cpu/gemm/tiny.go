package gemm

import "gotensor/engine/cpu/simd"

// isTiny reports whether cutting a product into blocks would take longer than computing it.
func (p *Product[T]) isTiny() bool {
	const longest, mostPacked = 2 * simd.TileRows, 64
	return max(p.M, p.K) <= longest && p.N <= 2*longest && (p.B.ColumnStep == 1 || p.N*p.K <= mostPacked)
}

// strips is the job of a batch of tiny products, each of which is one or two calls of the kernel. An item is a product.
type strips[T simd.Number] struct{ Product[T] }

func (p strips[T]) Run(from, to int) {
	strip, a, rowStep := simd.LinearOf[T]().Strip, &p.A, p.B.RowStep
	var packed []T
	if p.B.ColumnStep != 1 && p.N > 1 {
		packed, rowStep = make([]T, p.K*p.N), p.N
	}
	for i := from; i < to; i++ {
		x, y, out := simd.Offset(a.Data, i*a.BatchStep), simd.Offset(p.B.Data, i*p.B.BatchStep), simd.Offset(p.Out.Data, i*p.Out.BatchStep)
		if p.M*p.N == 1 && p.Addend.Data == nil {
			*out = stridedDot(p.K, x, a.ColumnStep, y, rowStep)
			continue
		}
		if packed != nil {
			p.pack(packed, y)
			y = &packed[0]
		}
		for row := 0; row < p.M; row += simd.TileRows {
			strip(min(simd.TileRows, p.M-row), p.N, p.K, simd.Offset(x, row*a.RowStep), a.RowStep, a.ColumnStep, y, rowStep, simd.PanelColumns[T](), nil,
				simd.Offset(out, row*p.Out.RowStep), p.Out.RowStep, p.Addend.from(i, row, 0).Data, p.Addend.RowStep)
		}
	}
}

func (p *strips[T]) pack(packed []T, b *T) {
	for k := range p.K {
		for j := range p.N {
			packed[k*p.N+j] = *simd.Offset(b, k*p.B.RowStep+j*p.B.ColumnStep)
		}
	}
}
