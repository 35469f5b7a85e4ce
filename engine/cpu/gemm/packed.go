package gemm

import (
	"unsafe"

	"gotensor/engine/cpu/memory"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/strides"
)

// Packed is a second factor that is cut into panels once, for many products with few rows.
type Packed[T simd.Number] struct {
	addr        uintptr
	bytes, k, n int
}

// Pack copies b, which is k × n. Call Free after the last product.
func Pack[T simd.Number](b Matrix[T], k, n int) Packed[T] {
	bytes := k * share(n, 1, simd.PanelColumns[T]()) * int(unsafe.Sizeof(T(0)))
	p := Packed[T]{memory.Allocate(bytes), bytes, k, n}
	w := workspace[T]{Linear: simd.LinearOf[T](), panels: (*T)(device.Pointer(p.addr))}
	w.packPanels(&Product[T]{B: b, K: k, N: n}, 0)
	return p
}

// Free releases the panels.
func (p Packed[T]) Free() { memory.Free(p.addr, p.bytes) }

// Multiply is Product.Compute for one matrix a, of m rows, and the packed factor.
func (p Packed[T]) Multiply(c *device.Context, out, addend, a Matrix[T], m int) {
	columns := tileColumns[T]()
	pool.For(c, packedProduct[T]{p, out, addend, a, m}, strides.CeilDiv(p.n, columns), cost[T](m, columns, p.k))
}

// MultiplyAlone is Multiply on the calling thread.
func (p Packed[T]) MultiplyAlone(out, addend, a Matrix[T], m int) {
	packedProduct[T]{p, out, addend, a, m}.Run(0, strides.CeilDiv(p.n, tileColumns[T]()))
}

// packedProduct is Multiply's job. An item is the panels of a tile.
type packedProduct[T simd.Number] struct {
	Packed[T]
	out, addend, a Matrix[T]
	m              int
}

func (j packedProduct[T]) Run(from, to int) {
	strip, columns, tile := simd.LinearOf[T]().Strip, simd.PanelColumns[T](), tileColumns[T]()
	// These tiles' panels stay in a near cache while all the rows pass over them.
	together := max(firstLevelCache/(64*simd.TilePanels()*j.k), 1)
	for item := from; item < to; item += together {
		left := item * tile
		width, b := min(min(item+together, to)*tile, j.n)-left, simd.Offset((*T)(device.Pointer(j.addr)), left*j.k)
		for row := 0; row < j.m; {
			rows := stripHeight(j.m - row)
			strip(rows, width, j.k, j.a.at(row, 0), j.a.RowStep, j.a.ColumnStep, b, columns, columns*j.k, nil,
				j.out.at(row, left), j.out.RowStep, j.addend.from(0, row, left).Data, j.addend.RowStep)
			row += rows
		}
	}
}
