package cpu

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

// convolution draws sizes on both sides of a panel, a chunk and a box, and the three operands.
func (t trial) convolution(value func() float64) (v *device.Convolution, operands [3]tensor) {
	v = &device.Convolution{Pass: device.Pass(t.IntN(3)), DType: pick(t, dtype.Float32, dtype.Float64, dtype.Float16, dtype.BFloat16)}
	v.Window, v.Image = t.window(0)
	if extra := pick(t, 0, 0, 30, 600); volume(v.Image)*extra < 20000 {
		dim := t.IntN(3)
		v.Image[dim], v.Places[dim] = v.Image[dim]+extra*v.Stride[dim], v.Places[dim]+extra
	}
	room := max(3_000_000/volume(v.Places)/volume(v.Size), 1)
	sizes, choices := []*int{&v.Batch, &v.Groups, &v.Channels, &v.Filters}, [][]int{{1, 2, 7}, {1, 1, 2}, {1, 3, 20, 140}, {1, 9, 16, 70}}
	if t.IntN(4) == 0 {
		choices = [][]int{{1, 3}, {1, 8, 37}, {1}, {1}}
	} else if t.IntN(3) == 0 { // Long lines of few channels.
		v.Image[2] += 40
		for dim, size := range v.Size {
			v.Stride[dim], v.Places[dim] = 1, max(v.Image[dim]+2*v.Padding[dim]-(size-1)*v.Dilation[dim], 1)
		}
		choices, room = [][]int{{1, 3}, {1, 3}, {1, 1, 3}, {1, 1, 2}}, max(3_000_000/volume(v.Places)/volume(v.Size), 1)
	}
	for _, i := range t.Perm(len(sizes)) {
		*sizes[i] = min(room, pick(t, choices[i]...))
		room /= *sizes[i]
	}
	for pass, size := range [...]int{
		device.ToOutput: v.Batch * v.Filters * volume(v.Places),
		device.ToImage:  v.Batch * v.Channels * volume(v.Image),
		device.ToWeight: v.Filters * v.Channels * volume(v.Size),
	} {
		if operands[pass] = t.contiguous(v.DType, v.Groups*size); pass != int(v.Pass) {
			operands[pass].filled(value)
		}
	}
	return v, operands
}

func (t trial) convolve(v *device.Convolution, x [3]tensor, bias uintptr) []float64 {
	Backend.(device.Convolver).Convolve(t.c, v, x[device.ToImage].Addr, x[device.ToWeight].Addr, x[device.ToOutput].Addr, bias)
	return x[v.Pass].floats()
}

// convolvePlainly adds each term to the operand that v.Pass names.
func convolvePlainly(v *device.Convolution, x [3][]float64) {
	area, places, taps, place := volume(v.Image), volume(v.Places), volume(v.Size), 0
	a, b := (v.Pass+1)%3, (v.Pass+2)%3
	for at := range positions(v.Places[:]) {
		tap := 0
		for within := range positions(v.Size[:]) {
			offset, inside := seen(&v.Window, v.Image, at, within)
			for plane := 0; inside && plane < v.Batch*v.Groups*v.Filters; plane++ {
				for channel := range v.Channels {
					i := [...]int{
						device.ToOutput: plane*places + place,
						device.ToImage:  (plane/v.Filters*v.Channels+channel)*area + offset,
						device.ToWeight: (plane%(v.Groups*v.Filters)*v.Channels+channel)*taps + tap,
					}
					x[v.Pass][i[v.Pass]] += x[a][i[a]] * x[b][i[b]]
				}
			}
			tap++
		}
		place++
	}
}

func TestConvolveTakesAnyWindowInEachPass(t *testing.T) {
	check(t, func(t trial) {
		v, operands := t.convolution(t.small)
		values := [3][]float64{operands[0].floats(), operands[1].floats(), operands[2].floats()}
		want, biasAddr := values[v.Pass], uintptr(0)
		if clear(want); v.Pass != device.ToWeight && t.coin() {
			bias := t.contiguous(v.DType, v.Groups*[]int{device.ToOutput: v.Filters, device.ToImage: v.Channels}[v.Pass]).filled(t.small)
			planes := slices.Repeat(bias.floats(), v.Batch)
			for i := range want {
				want[i] = planes[i/(len(want)/len(planes))]
			}
			biasAddr = bias.Addr
		}
		convolvePlainly(v, values)
		for i, sum := range want {
			want[i] = dtype.Float(sum).As(v.DType).Float()
		}
		require.True(t, slices.Equal(want, t.convolve(v, operands, biasAddr)), "%+v", v)
	})
}

func TestConvolveIgnoresTheThreadCount(t *testing.T) {
	check(t, func(t trial) {
		v, operands := t.convolution(t.fraction)
		want := t.convolve(v, operands, 0)
		SetThreads(Threads() + 1)
		require.True(t, slices.Equal(want, t.convolve(v, operands, 0)), "%+v", v)
	})
}

func TestConvolveGivesTheSameWithTheChannelsLast(t *testing.T) {
	check(t, func(t trial) {
		v, operands := t.convolution(t.small)
		t.convolve(v, operands, 0)
		last, swapped := *v, operands
		last.ChannelsLast = true
		for pass, area := range map[device.Pass]int{device.ToImage: volume(v.Image), device.ToOutput: volume(v.Places)} {
			planar := operands[pass].Operand
			channels := planar.Shape[0] / v.Batch / area
			swapped[pass] = t.contiguous(v.DType, planar.Shape[0])
			pixels := swapped[pass].Operand
			planar.Shape, planar.Strides = []int{v.Batch, channels, area}, []int{channels * area, area, 1}
			pixels.Shape, pixels.Strides = planar.Shape, []int{channels * area, 1, channels}
			copyOperand(t.c, pixels, planar)
		}
		want := swapped[v.Pass].floats()
		swapped[v.Pass].filled(t.small)
		require.Equal(t, want, t.convolve(&last, swapped, 0))
	})
}
