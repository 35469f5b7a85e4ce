package decompose

import (
	"unsafe"

	"gotensor/engine/cpu/memory"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/device"
	"gotensor/engine/strides"
)

// Worker holds a thread's scratch memory, as a stack. Close it after the last decomposition.
type Worker struct {
	context device.Context
	// Small arrays are carved from the first block, and each other one has a block to itself.
	blocks []device.Block
	carved int
}

const firstBlock, line = 32 << 10, 64

// NewWorker returns a worker that holds nothing but its first block.
func NewWorker() *Worker {
	return &Worker{blocks: append(make([]device.Block, 0, 8), device.Block{Addr: memory.Allocate(firstBlock), Bytes: firstBlock})}
}

// Close frees the memory, whatever a panic has left on the stack.
func (w *Worker) Close() { w.release(mark{}) }

// mark is a height of the stack. A function that takes memory begins with `defer w.release(w.mark())`.
type mark struct{ blocks, carved int }

func (w *Worker) mark() mark { return mark{len(w.blocks), w.carved} }

func (w *Worker) release(m mark) {
	for _, b := range w.blocks[m.blocks:] {
		memory.Free(b.Addr, b.Bytes)
	}
	w.blocks, w.carved = w.blocks[:m.blocks], m.carved
}

func (w *Worker) take(bytes int) uintptr {
	if rounded := (bytes + line - 1) &^ (line - 1); w.carved+rounded <= firstBlock {
		w.carved += rounded
		return w.blocks[0].Addr + uintptr(w.carved-rounded)
	}
	w.blocks = append(w.blocks, device.Block{Addr: memory.Allocate(bytes), Bytes: bytes})
	return w.blocks[len(w.blocks)-1].Addr
}

// newVector, newRows and newColumns return memory that holds anything.
func newVector[E any](w *Worker, count int) []E {
	return unsafe.Slice((*E)(device.Pointer(w.take(count*int(unsafe.Sizeof(*new(E)))))), count)
}

func newRows[T Field](w *Worker, rows, cols int) Matrix[T] {
	step := paddedStep[T](cols)
	return Matrix[T]{Data: (*T)(device.Pointer(w.take(rows * step * int(unsafe.Sizeof(T(0)))))), Rows: rows, Cols: cols, RowStep: step, ColStep: 1}
}

// paddedStep starts long rows on cache lines, and an odd number of those apart, so that a column uses all the cache's sets.
func paddedStep[T Field](cols int) int {
	if size := int(unsafe.Sizeof(T(0))); cols*size > 2*line {
		return ((cols*size+line-1)/line | 1) * line / size
	}
	return cols
}

func newColumns[T Field](w *Worker, rows, cols int) Matrix[T] {
	return newRows[T](w, cols, rows).transposed()
}

// rowsOf returns a row-major copy of m, and columnsOf a column-major one.
func rowsOf[T Field](w *Worker, m Matrix[T]) Matrix[T] {
	copied := newRows[T](w, m.Rows, m.Cols)
	copied.copyFrom(m)
	return copied
}

func columnsOf[T Field](w *Worker, m Matrix[T]) Matrix[T] {
	return rowsOf(w, m.transposed()).transposed()
}

// itemJob is a pool.Job that does one item at a time.
type itemJob func(i int)

func (job itemJob) Run(from, to int) {
	for i := from; i < to; i++ {
		pool.Heed()
		job(i)
	}
}

// suitsStrips reports whether threads had better share a right-hand side's columns than each of the small products
// that solve for them.
func (m *Matrix[T]) suitsStrips() bool { return m.Cols >= 96 && m.Rows >= 32 && m.Rows <= 1024 }

// eachStrip gives work the same columns of x and b, from left on. A strip's width depends on the shape alone.
func eachStrip[T Field](w *Worker, x, b Matrix[T], work func(w *Worker, x, b Matrix[T], left int)) {
	const widest, unit = 192, 16
	width := strides.CeilDiv(b.Cols, 2*strides.CeilDiv(b.Cols, 2*widest)*unit) * unit
	pool.For(&w.context, itemJob(func(i int) {
		own, left, cols := NewWorker(), i*width, min(width, b.Cols-i*width)
		defer own.Close()
		work(own, x.block(0, left, x.Rows, cols), b.block(0, left, b.Rows, cols), left)
	}), strides.CeilDiv(b.Cols, width), b.Rows*b.Rows*width/8)
}
