package gemm

import (
	"unsafe"

	"gotensor/engine/cpu/simd"
)

// panels is where the micro-kernel finds B, packed or not.
type panels[T simd.Number] struct {
	data               *T
	rowStep, panelStep int
}

// packPanels copies B's columns from first on into contiguous panels.
func (w *workspace[T]) packPanels(p *Product[T], first int) {
	columns := simd.PanelColumns[T]()
	// Short columns that follow one another are read in a zigzag, which the processor doesn't foresee.
	const shortPanel = 4096
	bytes := columns * p.B.ColumnStep * int(unsafe.Sizeof(T(0)))
	zigzag := p.B.ColumnStep > 1 && bytes <= shortPanel && p.N > 2*columns
	for left := first; left < p.N; left += columns {
		if zigzag {
			simd.Prefetch(uintptr(unsafe.Pointer(p.B.at(0, left)))+shortPanel, bytes)
		}
		w.pack(simd.Offset(w.panels, left*p.K), columns, p.B.from(0, 0, left), p.K, min(columns, p.N-left))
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
