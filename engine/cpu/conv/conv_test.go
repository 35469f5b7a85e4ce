package conv

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
)

// square returns a convolution over square images.
func square(channels, filters, groups, side, size, stride, padding, dilation int) device.Convolution {
	places := (side+2*padding-(size-1)*dilation-1)/stride + 1
	return device.Convolution{
		Window: device.Window{
			Size: [3]int{1, size, size}, Stride: [3]int{1, stride, stride}, Padding: [3]int{0, padding, padding},
			Dilation: [3]int{1, dilation, dilation}, Places: [3]int{1, places, places},
		},
		Batch: 2, Groups: groups, Channels: channels, Filters: filters, Image: [3]int{1, side, side},
	}
}

var layers = map[string]device.Convolution{
	"3x3":                       square(20, 17, 1, 9, 3, 1, 1, 1),
	"1x1":                       square(150, 33, 1, 5, 1, 1, 0, 1),
	"7x7, stride 2":             square(3, 16, 1, 21, 7, 2, 3, 1),
	"stride beyond size":        square(4, 5, 1, 11, 2, 3, 0, 1),
	"padding beyond size":       square(4, 5, 1, 4, 2, 1, 3, 1),
	"dilated":                   square(5, 7, 1, 12, 3, 2, 2, 3),
	"grouped":                   square(3, 9, 3, 8, 3, 1, 1, 1),
	"depthwise":                 square(1, 1, 37, 10, 3, 2, 1, 1),
	"four panels and three":     square(2, 110, 1, 5, 3, 1, 1, 1),
	"depthwise, dilated":        square(1, 1, 70, 9, 3, 3, 4, 2),
	"depthwise, mostly padding": square(1, 1, 5, 3, 5, 1, 6, 1),
	"depthwise, wide":           square(1, 1, 130, 6, 7, 1, 3, 1),
	"depthwise, 7x7":            square(1, 1, 50, 13, 7, 1, 3, 1),
	"several boxes":             square(2, 3, 1, 150, 3, 1, 1, 1),
}

// margin elements lie around each operand, where a stray write shows.
const margin = 40

// operands returns small integers for the output, the image and the weight, in the order of the passes.
func operands[T simd.Float](v *device.Convolution) (x [3][]T) {
	draws := rand.New(rand.NewPCG(1, 2))
	for pass, count := range [...]int{
		device.ToOutput: v.Batch * v.Filters * volume(v.Places),
		device.ToImage:  v.Batch * v.Channels * volume(v.Image),
		device.ToWeight: v.Filters * v.Channels * volume(v.Size),
	} {
		for range v.Groups*count + 2*margin {
			x[pass] = append(x[pass], T(draws.IntN(7)-3))
		}
	}
	return x
}

func run[T simd.Float](v device.Convolution, pass device.Pass, x [3][]T, bias *T) []T {
	v.Pass, x[pass] = pass, slices.Clone(x[pass])
	Compute(new(device.Context), &v, &x[device.ToImage][margin], &x[device.ToWeight][margin], &x[device.ToOutput][margin], bias)
	return x[pass]
}

// withChannelsLast rearranges the operand that a pass sets.
func withChannelsLast[T simd.Float](v *device.Convolution, pass device.Pass, x []T) []T {
	plane, moved := volume(v.Image), slices.Clone(x)
	switch pass {
	case device.ToWeight:
		return x
	case device.ToOutput:
		plane = volume(v.Places)
	}
	channels := (len(x) - 2*margin) / v.Batch / plane
	for i, element := range x[margin : len(x)-margin] {
		moved[margin+(i/plane/channels*plane+i%plane)*channels+i/plane%channels] = element
	}
	return moved
}

func runChannelsLast[T simd.Float](v device.Convolution, pass device.Pass, x [3][]T) []T {
	for operand := range device.ToWeight {
		x[operand] = withChannelsLast(&v, operand, x[operand])
	}
	v.ChannelsLast = true
	return run(v, pass, x, nil)
}

// plainly returns what a pass should leave, by adding up each term of a two-dimensional convolution.
func plainly[T simd.Float](v *device.Convolution, pass device.Pass, x [3][]T) []T {
	want := slices.Clone(x[pass])
	clear(want[margin : len(want)-margin])
	places, taps, side := volume(v.Places), volume(v.Size), v.Image[2]
	for out := range v.Batch * v.Groups * v.Filters * places {
		plane, place := out/places, out%places
		for term := range v.Channels * taps {
			tap := term % taps
			row := place/v.Places[2]*v.Stride[1] + tap/v.Size[2]*v.Dilation[1] - v.Padding[1]
			column := place%v.Places[2]*v.Stride[2] + tap%v.Size[2]*v.Dilation[2] - v.Padding[2]
			if min(row, column) < 0 || max(row, column) >= side {
				continue
			}
			at := [...]int{
				device.ToOutput: margin + out,
				device.ToImage:  margin + ((plane/v.Filters*v.Channels+term/taps)*side+row)*side + column,
				device.ToWeight: margin + plane%(v.Groups*v.Filters)*v.Channels*taps + term,
			}
			a, b := (pass+1)%3, (pass+2)%3
			want[at[pass]] += x[a][at[a]] * x[b][at[b]]
		}
	}
	return want
}

func checkPasses[T simd.Float](t *testing.T) {
	for name, v := range layers {
		x := operands[T](&v)
		for pass := range device.ToWeight + 1 {
			want := plainly(&v, pass, x)
			assert.True(t, slices.Equal(want, run(v, pass, x, nil)), "%s, pass %d", name, pass)
			assert.True(t, slices.Equal(withChannelsLast(&v, pass, want), runChannelsLast(v, pass, x)), "%s, pass %d, channels last", name, pass)
		}
	}
}

func TestEachPassIsThatOfPlainLoops(t *testing.T) {
	checkPasses[float32](t)
	checkPasses[float64](t)
}

func TestABiasIsAddedToEachChannel(t *testing.T) {
	for name, v := range layers {
		x, bias := operands[float32](&v), make([]float32, v.Groups*v.Filters)
		for i := range bias {
			bias[i] = float32(100 * i)
		}
		want := plainly(&v, device.ToOutput, x)
		for i := range len(want) - 2*margin {
			want[margin+i] += bias[i/volume(v.Places)%len(bias)]
		}
		require.True(t, slices.Equal(want, run(v, device.ToOutput, x, &bias[0])), name)
	}
}

func TestUsualLayersSuitAndTinyOrVeryWideOnesDoNot(t *testing.T) {
	assert.True(t, Suits[float32](new(square(64, 64, 1, 56, 3, 1, 1, 1))))
	assert.True(t, Suits[float32](new(square(1, 1, 32, 56, 3, 1, 1, 1))))
	assert.False(t, Suits[float32](new(square(64, 64, 1, 3, 3, 1, 0, 1))), "two places")
	assert.False(t, Suits[float32](new(square(4, 4, 1, 2000, 3, 1, 0, 400))), "a reach of 801 x 801")
}

func TestAWeightsGradientOverOneLongLineIsAsAccurateInEitherLayout(t *testing.T) {
	const length, groups = 1_000_000, 8
	v := square(1, 1, groups, 1, 1, 1, 0, 1)
	v.Batch, v.Size[2], v.Image[2], v.Places[2], v.Pass = 1, 3, length+2, length, device.ToWeight
	image, upstream, weight := slices.Repeat([]float32{0.1}, groups*(length+2)), slices.Repeat([]float32{1}, groups*length), make([]float32, 3*groups)
	for _, v.ChannelsLast = range []bool{false, true} {
		Compute(new(device.Context), &v, &image[0], &weight[0], &upstream[0], nil)
		assert.InEpsilonSlice(t, slices.Repeat([]float32{0.1 * length}, len(weight)), weight, 1e-5)
	}
}
