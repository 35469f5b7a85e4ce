package cpu

import (
	"math"
	"unsafe"

	"gotensor/engine/cpu/gemm"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

func (backend) Attends(dtype.DType, int, int, int, int) bool { return true }

func (backend) Attend(c *device.Context, out device.Operand, a device.Attention) {
	if out.DType == dtype.Float64 {
		attend[float64](c, out, a)
	} else {
		attend[float32](c, out, a)
	}
}

func (backend) AttendGradient(c *device.Context, ofQuery, ofKey, ofValue, grad device.Operand, a device.Attention) {
	heads, cost := a.Query.Shape[0]*a.Query.Shape[1], 3*attentionCost(a, a.Query.Shape[2])
	if grad.DType == dtype.Float64 {
		pool.For(c, attentionGradient[float64]{attention[float64]{routinesOf[float64](), a, grad}, ofQuery, ofKey, ofValue}, heads, cost)
	} else {
		pool.For(c, attentionGradient[float32]{attention[float32]{routinesOf[float32](), a, grad}, ofQuery, ofKey, ofValue}, heads, cost)
	}
}

// queryBlock is how many queries have their weights in memory at a time.
const queryBlock = 16 * simd.TileRows

func attentionCost(a device.Attention, queries int) int {
	return queries * (a.Key.Shape[2] + 16) * (a.Key.Shape[3] + a.Value.Shape[3] + 32) / 8
}

// attention is Attend's job. An item is a block of one head's queries.
type attention[T floating] struct {
	routines[T]
	device.Attention
	out device.Operand
}

func attend[T floating](c *device.Context, out device.Operand, a device.Attention) {
	shape := a.Query.Shape
	pool.For(c, attention[T]{routinesOf[T](), a, out}, shape[0]*shape[1]*strides.CeilDiv(shape[2], queryBlock), attentionCost(a, min(shape[2], queryBlock)))
}

// queries names a block, and how many keys its last query sees.
type queries struct{ head, first, count, keys int }

func (j *attention[T]) block(head, first int) queries {
	q := queries{head, first, min(queryBlock, j.Query.Shape[2]-first), j.Key.Shape[2]}
	if j.Causal {
		q.keys = min(q.keys, first+q.count)
	}
	return q
}

// headRow returns the address of a row in one of the heads, which are numbered through the batch.
func headRow(x device.Operand, head, row int) uintptr {
	return advance(x.Addr, x.DType, head/x.Shape[1]*x.Strides[0]+head%x.Shape[1]*x.Strides[1]+row*x.Strides[2])
}

func headRows[T floating](x device.Operand, head, first int) gemm.Matrix[T] {
	return gemm.Matrix[T]{Data: at[T](headRow(x, head, first)), RowStep: x.Strides[2], ColumnStep: 1}
}

func product[T floating](c *device.Context, out, addend, a, b gemm.Matrix[T], m, n, k int) {
	(&gemm.Product[T]{Out: out, Addend: addend, A: a, B: b, Batch: 1, M: m, N: n, K: k}).Compute(c)
}

// attentionSpace is a thread's memory: a block each of weights, of their gradients and of dropout's mask.
type attentionSpace[T floating] struct {
	scratch
	context              *device.Context
	weights, grads, kept gemm.Matrix[T]
	spare                *T
}

func (j *attention[T]) newSpace() attentionSpace[T] {
	// The padding keeps the rows out of each other's cache sets.
	rows, step := min(queryBlock, j.Query.Shape[2]), strides.CeilDiv(j.Key.Shape[2], 16)*16
	if step%256 == 0 {
		step += 16
	}
	memory := newScratch((3*step + 1) * rows * dtype.Of[T]().Size())
	weights := gemm.Matrix[T]{Data: at[T](memory.addr), RowStep: step, ColumnStep: 1}
	grads, kept := weights, weights
	grads.Data, kept.Data = rowAt(weights, rows), rowAt(weights, 2*rows)
	return attentionSpace[T]{memory, new(device.Context), weights, grads, kept, rowAt(weights, 3*rows)}
}

// update runs a routine in place on a block's rows of x: in one call, if they have no gaps.
func update[T floating](routine simd.Pointwise[T], q queries, x, other gemm.Matrix[T], number float64) {
	rows, n := q.count, q.keys
	if x.RowStep == n {
		rows, n = 1, rows*n
	}
	for row := range rows {
		routine(n, rowAt(x, row), rowAt(x, row), rowAt(other, row), nil, T(number))
	}
}

// weigh finds a block's weights, before dropout. Those of a query that sees no key are zeros.
func (j *attention[T]) weigh(w *attentionSpace[T], q queries) {
	query, key := headRows[T](j.Query, q.head, q.first), headRows[T](j.Key, q.head, 0)
	product(w.context, w.weights, gemm.Matrix[T]{}, query, key.Transposed(), q.count, q.keys, j.Key.Shape[3])
	var bias gemm.Matrix[T]
	if j.Bias.DType != dtype.None {
		bias = headRows[T](j.Bias, q.head, q.first)
	}
	if !j.Causal && q.keys <= tileArea {
		j.WeighRows(q.count, q.keys, w.weights.Data, w.weights.RowStep, bias.Data, bias.RowStep, w.spare, T(j.Factor))
		return
	}
	for row := range q.count {
		x, seen := rowAt(w.weights, row), q.keys
		if j.Causal {
			seen = min(q.keys, q.first+row+1)
		}
		if seen <= tileArea {
			j.WeighRows(1, seen, x, 0, rowAt(bias, row), 0, w.spare, T(j.Factor))
		} else {
			j.weighLongRow(seen, x, rowAt(bias, row))
		}
		clear(unsafe.Slice(x, q.keys)[seen:])
	}
}

// weighLongRow is WeighRows for one row whose sum needs more than T's precision.
func (j *attention[T]) weighLongRow(n int, x, bias *T) {
	if bias == nil {
		j.Scale(n, x, x, nil, nil, T(j.Factor))
	} else {
		j.Add(n, x, bias, x, nil, T(j.Factor))
	}
	if peak := j.Max(n, x); math.IsInf(float64(peak), -1) {
		clear(unsafe.Slice(x, n))
	} else {
		j.Scale(n, x, x, nil, nil, T(1/j.powers(n, x, x, peak)))
	}
}

// mask converts a block of dropout's mask into w.kept.
func (j *attention[T]) mask(w *attentionSpace[T], q queries) {
	to := packed(uintptr(unsafe.Pointer(w.kept.Data)), dtype.Of[T](), w.kept.RowStep)
	move(to, packed(headRow(j.Kept, q.head, q.first), dtype.Bool, j.Kept.Strides[2]), extent{q.keys, q.count})
}

func (j attention[T]) Run(from, to int) {
	w, blocks := j.newSpace(), strides.CeilDiv(j.Query.Shape[2], queryBlock)
	defer w.free()
	for item := from; item < to; item++ {
		q := j.block(item/blocks, item%blocks*queryBlock)
		j.weigh(&w, q)
		if j.Kept.DType != dtype.None {
			j.mask(&w, q)
			update(j.MulScaled, q, w.weights, w.kept, j.KeptFactor)
		}
		product(w.context, headRows[T](j.out, q.head, q.first), gemm.Matrix[T]{}, w.weights, headRows[T](j.Value, q.head, 0), q.count, j.Value.Shape[3], q.keys)
	}
}

// attentionGradient is AttendGradient's job, whose out is the result's gradient. An item is a head.
type attentionGradient[T floating] struct {
	attention[T]
	ofQuery, ofKey, ofValue device.Operand
}

func (j attentionGradient[T]) Run(from, to int) {
	w := j.newSpace()
	defer w.free()
	var zero T
	for head := from; head < to; head++ {
		for _, x := range [...]device.Operand{j.ofKey, j.ofValue} {
			j.FillRows(at[T](headRow(x, head, 0)), x.Strides[2], &zero, 0, x.Shape[3], x.Shape[2])
		}
		for first := 0; first < j.Query.Shape[2]; first += queryBlock {
			j.addBlock(&w, j.block(head, first))
		}
	}
}

func (j *attentionGradient[T]) addBlock(w *attentionSpace[T], q queries) {
	var none gemm.Matrix[T]
	c, features, valueFeatures := w.context, j.Key.Shape[3], j.Value.Shape[3]
	grad, ofKey, ofValue := headRows[T](j.out, q.head, q.first), headRows[T](j.ofKey, q.head, 0), headRows[T](j.ofValue, q.head, 0)
	j.weigh(w, q)
	product(c, w.grads, none, grad, headRows[T](j.Value, q.head, 0).Transposed(), q.count, q.keys, valueFeatures)
	drops := j.Kept.DType != dtype.None
	if drops {
		j.mask(w, q)
		update(j.MulScaled, q, w.grads, w.kept, j.KeptFactor)
	}
	for row := range q.count {
		j.throughSoftmax(q.keys, rowAt(w.grads, row), rowAt(w.grads, row), rowAt(w.weights, row))
	}
	if update(j.Scale, q, w.grads, none, j.Factor); drops {
		update(j.MulScaled, q, w.weights, w.kept, j.KeptFactor)
	}
	product(c, ofValue, ofValue, w.weights.Transposed(), grad, q.keys, valueFeatures, q.count)
	product(c, ofKey, ofKey, w.grads.Transposed(), headRows[T](j.Query, q.head, q.first), q.keys, features, q.count)
	product(c, headRows[T](j.ofQuery, q.head, q.first), none, w.grads, headRows[T](j.Key, q.head, 0), q.count, features, q.keys)
}
