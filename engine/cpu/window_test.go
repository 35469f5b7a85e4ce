package cpu

import (
	"math"
	"testing"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// window draws a window and the size of an image that it fits, give or take extra places.
func (t trial) window(extra int) (w device.Window, size [3]int) {
	for dim := range size {
		w.Size[dim], w.Stride[dim], w.Dilation[dim], w.Places[dim], size[dim] = 1, 1, 1, 1, 1
		if dim == 0 && t.IntN(4) > 0 {
			continue
		}
		w.Size[dim], w.Stride[dim] = 1+t.IntN(3), pick(t, 1, 1, 2, 3)
		w.Dilation[dim], w.Padding[dim] = pick(t, 1, 1, 2), t.IntN(3)
		reach := (w.Size[dim]-1)*w.Dilation[dim] + 1
		size[dim] = max(1, reach-2*w.Padding[dim]) + t.IntN(2+5*dim)
		w.Places[dim] = (size[dim]+2*w.Padding[dim]-reach)/w.Stride[dim] + 1 + t.IntN(extra+1)
	}
	return w, size
}

// seen returns the offset in a plane that a tap of a place sees, or false for padding.
func seen(w *device.Window, size [3]int, place, tap []int) (offset int, inside bool) {
	for dim := range size {
		i := place[dim]*w.Stride[dim] - w.Padding[dim] + tap[dim]*w.Dilation[dim]
		if i < 0 || i >= size[dim] {
			return 0, false
		}
		offset = offset*size[dim] + i
	}
	return offset, true
}

func TestUnfoldAndFoldAreEachOthersTranspose(t *testing.T) {
	check(t, func(t trial) {
		w, size := t.window(0)
		d, n, channels := t.anyDType(), 1+t.IntN(3), 1+t.IntN(3)
		taps, places := volume(w.Size), volume(w.Places)
		image := t.contiguous(d, n, channels, size[0], size[1], size[2]).filled(t.small)
		columns := t.output(d, []int{n, channels * taps, places},
			pick(t, []int{channels * taps * places, places, 1}, []int{places, n*places + 1, 1}))
		elements, sums := image.floats(), make([]float64, strides.Count(image.Shape))

		Backend.Unfold(t.c, columns.Operand, image.Operand, &w)
		for p := range positions(append(append([]int{n, channels}, w.Size[:]...), w.Places[:]...)) {
			at := []int{p[0], p[1]*taps + offsetOf(p[2:5], strides.Contiguous(w.Size[:])), offsetOf(p[5:], strides.Contiguous(w.Places[:]))}
			offset, inside := seen(&w, size, p[5:], p[2:5])
			offset += (p[0]*channels + p[1]) * volume(size)
			t.holds(columns, at, dtype.Float(where(inside, elements[offset], 0)))
			if columns.set(at, dtype.Float(t.small())); inside {
				sums[offset] += columns.get(at...).Float()
			}
		}
		Backend.Fold(t.c, image.Operand, columns.Operand, &w)
		for p := range positions(image.Shape) {
			t.holds(image, p, dtype.Float(sums[offsetOf(p, image.Strides)]))
		}
	})
}

func TestMaxPoolFindsTheFirstGreatestOrTheLastNaN(t *testing.T) {
	check(t, func(t trial) {
		w, size := t.window(1)
		d, planes := t.anyDType(), pick(t, 1, 3, 8, 70)
		if square := [3]int{1, 2, 2}; t.IntN(4) == 0 {
			d, size = dtype.Float32, [3]int{1, 2 + t.IntN(6), 2 + t.IntN(40)}
			w.Size, w.Stride, w.Padding, w.Dilation, w.Places = square, square, [3]int{}, [3]int{1, 1, 1}, [3]int{1, size[1] / 2, size[2] / 2}
		}
		image := t.contiguous(d, planes, size[0], size[1], size[2]).filled(t.awkward(d))
		shape := append([]int{planes}, w.Places[:]...)
		values, indices, elements := t.contiguous(d, shape...), t.contiguous(dtype.Int64, shape...), image.floats()
		Backend.MaxPool(t.c, values.Operand, indices.Operand, image.Operand, &w)
		for p := range positions(shape) {
			best, top := -1, math.Inf(-1)
			if !d.IsFloat() {
				least, _ := d.Range()
				top = float64(least)
			}
			for tap := range positions(w.Size[:]) {
				offset, inside := seen(&w, size, p[1:], tap)
				if v := elements[p[0]*volume(size)+offset]; inside && (best < 0 || v > top || isnan(v)) {
					best, top = offset, v
				}
			}
			t.holds(values, p, dtype.Float(top))
			t.holds(indices, p, dtype.Int(max(best, 0)))
		}
	})
}
