package decompose

import (
	"unsafe"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/strides"
)

// turn moves a bulge down by one row, and mixes the rows, and the columns, from first to last. In a real matrix it
// is the reflector with a tau of scale and a v of (1, a, b). In a complex one it is the rotation with a cosine of
// scale and a sine of a + i*b.
type turn struct {
	first, last int
	scale, a, b float64
}

// turnRows applies a turn to count adjacent elements of each row, from x on. For columns, which take the conjugate
// turn, sign is -1.
func turnRows[T double](t *turn, x *T, step, count int, sign float64) {
	first, second := cast[float64](x), cast[float64](simd.Offset(x, step))
	if isComplex[T]() {
		simd.Complex64.Rotate(2*count, first, second, t.scale, t.a, sign*t.b)
	} else {
		simd.FactorsOf[float64]().ReflectThree(count, first, second, simd.Offset(first, (t.last-t.first)*step), t.a, t.b, t.scale)
	}
}

// turnAll applies turns to a row-major matrix that holds the rows from top on. One bulge's reflectors go together,
// which stores each row once.
func turnAll[T double](turns []turn, m *Matrix[T], top int, sign float64) {
	for len(turns) > 0 {
		t, count := &turns[0], 0
		for !isComplex[T]() && count < len(turns) && turns[count].first == t.first+count && turns[count].last == t.first+count+2 {
			count++
		}
		if x := m.cell(t.first-top, 0); count > 1 {
			simd.ReflectRun(m.Cols, cast[float64](x), m.RowStep, count, &t.scale, int(unsafe.Sizeof(*t)/8))
		} else {
			turnRows(t, x, m.RowStep, m.Cols, sign)
		}
		turns = turns[max(count, 1):]
	}
}

// chase moves a shift's bulge on from row k. It turns only the rows from top, and the columns before end.
func (it *iteration[T]) chase(k int, shift complex128, top, end int) (t turn) {
	h := &it.h
	x := cast[float64](h.cell(top, k))
	if isComplex[T]() {
		t = givensTurn(cast[Matrix[complex128]](h), it.first, k, shift)
	} else {
		t = francisTurn(cast[Matrix[float64]](h), it.first, it.last, k, shift)
	}
	turnRows(&t, h.cell(k, k), h.RowStep, end-k, 1)
	if rows := min(t.last+1, it.last) + 1 - top; isComplex[T]() {
		simd.RotateStrided(rows, 2*h.RowStep, x, simd.Offset(x, 2), t.scale, t.a, -t.b)
	} else {
		simd.ReflectStrided(rows, h.RowStep, x, simd.Offset(x, 1), simd.Offset(x, t.last-k), t.a, t.b, t.scale)
	}
	return t
}

// step chases one shift's bulge down the block.
func (it *iteration[T]) step(shift complex128) {
	top, end := it.reach()
	start := it.w.mark()
	turns, columns := newVector[turn](it.w, it.last-it.first), it.basis.transposed()
	for i := range turns {
		turns[i] = it.chase(it.first+i, shift, top, end)
	}
	if columns.Cols > 0 {
		turnAll(turns, &columns, 0, -1)
	}
	it.w.release(start)
}

// sweep is step for many shifts. Their bulges go down in a chain, a few rows at a time. Only the window around the
// chain is turned at once, and the rest catches up afterwards.
func (it *iteration[T]) sweep(shifts []complex128) {
	const longestChain, advance = 16, 32
	defer it.w.release(it.w.mark())
	gap, room := 3, newVector[turn](it.w, longestChain*advance)
	if isComplex[T]() {
		gap = 2
	}
	for chains := strides.CeilDiv(len(shifts), longestChain); chains > 0; chains-- {
		chain := shifts[:len(shifts)/chains]
		shifts = shifts[len(chain):]
		length := gap * (len(chain) - 1)
		for front := it.first; front-length < it.last; front += advance {
			top, end, turns := max(front-length, it.first), min(front+advance+gap-1, it.last+1), room[:0]
			for i, shift := range chain {
				for k := max(front-gap*i, it.first); k < min(front-gap*i+advance, it.last); k++ {
					turns = append(turns, it.chase(k, shift, top, end))
				}
			}
			it.catchUp(turns, top, end)
		}
	}
}

// catchUp applies the turns of the window from start to stop to the columns after it, the rows above it, and the
// basis. The threads share them, in strips that stay in the cache.
func (it *iteration[T]) catchUp(turns []turn, start, stop int) {
	const stripBytes = 1024
	defer it.w.release(it.w.mark())
	top, end := it.reach()
	size, width := stop-start, stripBytes/4/words[T](1)
	after, above := it.h.block(start, stop, size, end-stop), it.h.block(top, start, start-top, size).transposed()
	parts := [...]Matrix[T]{after, newRows[T](it.w, size, above.Cols), it.basis.block(0, start, it.basis.Rows, size).transposed()}
	strips := 0
	for _, part := range parts {
		strips += strides.CeilDiv(part.Cols, width)
	}
	pool.For(&it.w.context, itemJob(func(i int) {
		part, sign := 0, 1.0
		for ; i*width >= parts[part].Cols; part, sign = part+1, -1 {
			i -= strides.CeilDiv(parts[part].Cols, width)
		}
		strip := parts[part].block(0, i*width, size, min(width, parts[part].Cols-i*width))
		if part == 1 {
			home := above.block(0, i*width, size, strip.Cols)
			strip.copyFrom(home)
			defer home.copyFrom(strip)
		}
		turnAll(turns, &strip, start, sign)
	}), strips, len(turns)*stripBytes/4)
}
