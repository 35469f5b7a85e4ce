package gemm

import (
	"unsafe"

	"gotensor/engine/cpu/simd"
)

// packPanels copies B's columns from first on into contiguous panels, the last padded with zeros.
func (w *workspace[T]) packPanels(p *Product[T], first int) {
	columns := simd.TileColumns[T]()
	if rest := p.N % columns; rest > 0 {
		clear(unsafe.Slice(simd.Offset(w.panels, (p.N-rest)*p.K), columns*p.K))
	}
	// Where B's rows are contiguous, it is read a few whole rows at a time, as a prefetcher expects.
	stride := p.K
	if p.B.ColumnStep == 1 && p.N-first > columns {
		stride = 2 * thinDepth
	}
	for k := 0; k < p.K; k += stride {
		for left := first; left < p.N; left += columns {
			to := simd.Offset(w.panels, left*p.K+k*columns)
			w.pack(to, columns, p.B.from(0, k, left), min(stride, p.K-k), min(columns, p.N-left))
		}
	}
}

// pack copies a matrix to contiguous rows that start toStep apart.
func (w *workspace[T]) pack(to *T, toStep int, from Matrix[T], rows, columns int) {
	switch {
	case from.ColumnStep == 1:
		w.CopyRows(to, toStep, from.Data, from.RowStep, columns, rows)
	case from.RowStep == 1:
		w.Transpose(to, toStep, from.Data, from.ColumnStep, columns, rows)
	default:
		for row := range rows {
			for column := range columns {
				*simd.Offset(to, row*toStep+column) = *from.at(row, column)
			}
		}
	}
}

// storeEdge passes on a tile that the micro-kernel couldn't write in place.
func (w *workspace[T]) storeEdge(out Matrix[T], rows, columns int, accumulate bool) {
	step := simd.TileColumns[T]()
	switch {
	case out.ColumnStep == 1 && accumulate:
		w.AddRows(out.Data, out.RowStep, w.edge, step, columns, rows)
	case out.ColumnStep == 1:
		w.CopyRows(out.Data, out.RowStep, w.edge, step, columns, rows)
	default:
		for row := range rows {
			for column, v := range unsafe.Slice(simd.Offset(w.edge, row*step), columns) {
				if accumulate {
					v += *out.at(row, column)
				}
				*out.at(row, column) = v
			}
		}
	}
}
