package cpu

import (
	"unsafe"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

func (backend) SoftmaxGradient(c *device.Context, out, grad, result device.Operand, log bool) {
	if out.DType == dtype.Float64 {
		softmaxGradientOf[float64](c, out, grad, result, log)
	} else {
		softmaxGradientOf[float32](c, out, grad, result, log)
	}
}

func softmaxGradientOf[T floating](c *device.Context, out, grad, result device.Operand, log bool) {
	outer, length := out.Shape[0], out.Shape[1]
	j := softmaxGradient[T]{routines: routinesOf[T](), log: log, whole: extent{length, outer}, piece: extent{length, max(tileArea/length, 1)}}
	if j.byColumns = len(out.Shape) == 3; j.byColumns {
		const stripArea = 8 * tileArea
		j.whole, j.piece = extent{out.Shape[2], outer * length}, extent{min(out.Shape[2], max(stripArea/length&^63, 64), tileArea), length}
	}
	for i, operand := range []device.Operand{out, grad, result} {
		j.grids[i] = packed(operand.Addr, operand.DType, j.whole.width)
	}
	j.piece.height = min(j.piece.height, j.whole.height)
	pool.For(c, j, strides.CeilDiv(j.whole.width, j.piece.width)*strides.CeilDiv(j.whole.height, j.piece.height), 3*j.piece.area()+64*j.piece.height)
}

// softmaxGradient is SoftmaxGradient's job. An item is a piece of the operands: some whole rows, or some whole columns.
type softmaxGradient[T floating] struct {
	routines[T]
	grids          [3]grid
	whole, piece   extent
	log, byColumns bool
}

func (j softmaxGradient[T]) Run(from, to int) {
	d, across := dtype.Of[T](), strides.CeilDiv(j.whole.width, j.piece.width)
	var room [3]uintptr
	if j.byColumns || j.grids[0].dtype != d {
		memory := newScratch((2*j.piece.area() + (1+levels(j.piece.height))*j.piece.width) * d.Size())
		defer memory.free()
		room = [3]uintptr{memory.addr, advance(memory.addr, d, j.piece.area()), advance(memory.addr, d, 2*j.piece.area())}
	}
	for item := from; item < to; item++ {
		left, top := item%across*j.piece.width, item/across*j.piece.height
		e, target := extent{min(j.piece.width, j.whole.width-left), min(j.piece.height, j.whole.height-top)}, j.grids[0].from(left, top)
		out := target.writable(d, e, room[0])
		grad, result := j.grids[1].from(left, top).readable(d, e, room[0]), j.grids[2].from(left, top).readable(d, e, room[1])
		if j.byColumns {
			j.columns(out, grad, result, e, at[T](room[2]))
		} else {
			j.rows(out, grad, result, e)
		}
		target.commit(out, e)
	}
}

func (j *softmaxGradient[T]) rows(outs, grads, results grid, e extent) {
	if short := simd.ShortRowsOf[T](); e.width <= longestShortRow {
		routine := short.ThroughSoftmax
		if j.log {
			routine = short.ThroughLogSoftmax
		}
		routine(e.height, e.width, at[T](outs.addr), at[T](grads.addr), at[T](results.addr))
		return
	}
	for row := range e.height {
		out, grad, result := rowStart[T](outs, row), rowStart[T](grads, row), rowStart[T](results, row)
		if j.log {
			total := sumPieces(e.width, func(start, n int) T { return j.Sum(n, simd.Offset(grad, start)) })
			j.AddExp(e.width, out, grad, result, nil, T(-total))
		} else {
			j.throughSoftmax(e.width, out, grad, result)
		}
	}
}

func (j *softmaxGradient[T]) columns(outs, grads, results grid, e extent, spare *T) {
	totals := simd.Offset(spare, e.width)
	if j.columnTotals(totals, grads, results, e); !j.log {
		combineRows[T](device.KernelSub, outs, grads, packed(uintptr(unsafe.Pointer(totals)), outs.dtype, 0), e)
		combineRows[T](device.KernelMul, outs, results, outs, e)
		return
	}
	for row := range e.height {
		j.Exp(e.width, spare, rowStart[T](results, row), nil, nil, 0)
		j.AddCMul(e.width, rowStart[T](outs, row), rowStart[T](grads, row), spare, totals, -1)
	}
}

// columnTotals sets the first row of totals to the pairwise sums of the gradient, times the result unless that is a logarithm.
func (j *softmaxGradient[T]) columnTotals(totals *T, grads, results grid, e extent) {
	switch {
	case e.height > leafRows:
		half, others := firstHalf(e.height, leafRows), simd.Offset(totals, e.width)
		j.columnTotals(totals, grads, results, extent{e.width, half})
		j.columnTotals(others, grads.from(0, half), results.from(0, half), extent{e.width, e.height - half})
		j.AddRows(totals, 0, others, 0, e.width, 1)
	case j.log:
		j.SumRows(totals, at[T](grads.addr), grads.rowStep, e.width, e.height)
	default:
		j.Mul(e.width, totals, at[T](grads.addr), at[T](results.addr), nil, 0)
		for row := 1; row < e.height; row++ {
			j.AddCMul(e.width, totals, totals, rowStart[T](grads, row), rowStart[T](results, row), 1)
		}
	}
}

// throughSoftmax turns the gradient of a row of probabilities into that of their scores.
func (r *routines[T]) throughSoftmax(length int, out, grad, result *T) {
	total := sumPieces(length, func(start, n int) T { return r.Dot(n, simd.Offset(grad, start), simd.Offset(result, start)) })
	r.MulShifted(length, out, result, grad, nil, T(-total))
}
