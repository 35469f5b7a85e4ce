package cpu

import (
	"unsafe"

	"gotensor/engine/cpu/simd"
	"gotensor/engine/dtype"
)

// shortProducts multiplies the first n elements of each row of a grid, one after another.
func (f *folder[T]) shortProducts(totals []T, g grid, n int) {
	if g.dtype == dtype.Float32 && g.step == 1 && f.via == dtype.Float64 {
		multiplyRows(totals, at[float32](g.addr), g.rowStep, n)
		return
	}
	for top, most := 0, tileArea/n; top < len(totals); top += most {
		height := min(most, len(totals)-top)
		rows := f.leaf(g.from(0, top), extent{n, height})
		multiplyRows(totals[top:][:height], at[T](rows.addr), rows.rowStep, n)
	}
}

// multiplyRows takes four rows at a time, since each product waits for the one before it.
func multiplyRows[T, In number](totals []T, first *In, rowStep, n int) {
	row := func(i int) []In { return unsafe.Slice(simd.Offset(first, i*rowStep), n) }
	i := 0
	for ; i+4 <= len(totals); i += 4 {
		w, x, y, z := row(i), row(i+1), row(i+2), row(i+3)
		a, b, c, d := T(1), T(1), T(1), T(1)
		for k := range w {
			a, b, c, d = a*T(w[k]), b*T(x[k]), c*T(y[k]), d*T(z[k])
		}
		totals[i], totals[i+1], totals[i+2], totals[i+3] = a, b, c, d
	}
	for ; i < len(totals); i++ {
		totals[i] = 1
		for _, v := range row(i) {
			totals[i] *= T(v)
		}
	}
}
