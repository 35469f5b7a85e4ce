package cuda

import (
	"math"
	"testing"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

var windowCases = []struct {
	extents [3]int
	window  device.Window
}{
	{[3]int{1, 7, 8}, device.Window{Size: [3]int{1, 3, 3}, Stride: [3]int{1, 1, 1}, Padding: [3]int{0, 1, 1}, Dilation: [3]int{1, 1, 1}}},
	{[3]int{5, 9, 11}, device.Window{Size: [3]int{2, 3, 2}, Stride: [3]int{2, 1, 3}, Padding: [3]int{1, 0, 2}, Dilation: [3]int{1, 2, 3}}},
	// Some places lie wholly in the padding.
	{[3]int{1, 1, 4}, device.Window{Size: [3]int{1, 1, 2}, Stride: [3]int{1, 1, 2}, Padding: [3]int{0, 0, 3}, Dilation: [3]int{1, 1, 1}}},
	{[3]int{1, 40, 41}, device.Window{Size: [3]int{1, 2, 2}, Stride: [3]int{1, 1, 1}, Dilation: [3]int{1, 1, 1}}},
}

func checkWindow(t *testing.T, d dtype.DType, e [3]int, w device.Window) {
	for dim := range 3 {
		w.Places[dim] = (e[dim]+2*w.Padding[dim]-w.Dilation[dim]*(w.Size[dim]-1)-1)/w.Stride[dim] + 1
	}
	const batch, channels = 2, 3
	rows, places := channels*w.Size[0]*w.Size[1]*w.Size[2], w.Places[0]*w.Places[1]*w.Places[2]
	image := dense(d, small, batch, channels, e[0], e[1], e[2])
	for _, steps := range [][]int{{rows * places, places, 1}, {places, batch*places + 1, 1}} {
		columns := strided(d, small, []int{batch, rows, places}, steps)
		agree(t, exact, func(b device.Backend, c *device.Context, o []device.Operand) { b.Unfold(c, o[0], o[1], &w) }, columns, image)
		agree(t, exact, func(b device.Backend, c *device.Context, o []device.Operand) { b.Fold(c, o[0], o[1], &w) }, image, columns)
	}

	// Pooling may round its number of places up.
	w.Places[2]++
	pooled := []int{channels, w.Places[0], w.Places[1], w.Places[2]}
	for _, fill := range []values{withSpecials(d, small, 4), among(math.Inf(-1))} {
		agree(t, exact, func(b device.Backend, c *device.Context, o []device.Operand) { b.MaxPool(c, o[0], o[1], o[2], &w) },
			dense(d, small, pooled...), dense(dtype.Int64, small, pooled...), dense(d, fill, channels, e[0], e[1], e[2]))
	}
}

func TestWindowsAgreeWithTheCPU(t *testing.T) {
	bothWidths(t, func(t *testing.T) {
		for _, c := range windowCases {
			checkWindow(t, dtype.Float32, c.extents, c.window)
		}
	})
	eachDType(t, func(t *testing.T, d dtype.DType) {
		for _, c := range windowCases[1:3] {
			checkWindow(t, d, c.extents, c.window)
		}
	})
}
