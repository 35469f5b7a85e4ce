package warp

import (
	"math"
	"unsafe"

	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
)

const mostAxisTaps = 4

// axis is one spatial dimension of an image. Its pointers are rows, with an element for each point of a block.
type axis[T simd.Float] struct {
	size int
	// A coordinate's place, in pixels, is (coordinate + 1) * scale - shift.
	scale, shift T
	// tapStep is how far apart the block numbers neighbouring taps of this axis.
	tapStep int

	// A point lies past the pixel at corner by fraction, and short of the next one by rest.
	place, corner, fraction, rest *T
	// Each tap has a weight, whose derivative by the place is its slope.
	weights, slopes [mostAxisTaps]*T
	// The sign of phase is the direction in which reflection has turned a place.
	phase *T
	// total holds a sum over this axis's taps, and gradient that of the places.
	total, gradient *T
}

func newAxis[T simd.Float](g *Geometry, size, tapStep int, newRow func() *T) *axis[T] {
	a := &axis[T]{size: size, scale: T(size) / 2, shift: 0.5, tapStep: tapStep}
	if g.Aligned {
		a.scale, a.shift = T(size-1)/2, 0
	}
	a.place, a.corner, a.fraction, a.rest = newRow(), newRow(), newRow(), newRow()
	a.phase, a.total, a.gradient = newRow(), newRow(), newRow()
	for tap := range g.axisTaps() {
		a.weights[tap], a.slopes[tap] = newRow(), newRow()
	}
	if g.Filter == device.Linear {
		a.weights[0], a.weights[1] = a.rest, a.fraction
	}
	return a
}

// axisRows is the most rows that newAxis takes.
const axisRows = 7 + 2*mostAxisTaps

// weigh turns the coordinates in a.place into places, and finds their corners and weights.
func (b *block[T]) weigh(a *axis[T]) {
	n := b.count
	b.Shift(n, a.place, a.place, nil, nil, 1)
	b.Scale(n, a.place, a.place, nil, nil, a.scale)
	b.Shift(n, a.place, a.place, nil, nil, -a.shift)
	if b.Filter != device.Cubic {
		b.confine(a, a.place)
	}
	if b.Filter == device.Nearest {
		b.Round(n, a.corner, a.place, nil, nil, 0)
		return
	}
	b.Floor(n, a.corner, a.place, nil, nil, 0)
	b.Add(n, a.fraction, a.place, a.corner, nil, -1)
	b.Affine(n, a.rest, a.fraction, -1, 1, 0)
	if b.Filter == device.Cubic {
		b.weighCubic(a.weights[0], a.weights[1], a.fraction, a.rest)
		b.weighCubic(a.weights[3], a.weights[2], a.rest, a.fraction)
	}
}

// weighCubic evaluates Keys' filter with a = -0.75 at the distances 1 + t and t. U is 1 - t.
func (b *block[T]) weighCubic(far, near, t, u *T) {
	n := b.count
	b.Affine(n, near, t, 1.25, -2.25, 0)
	b.Mul(n, far, t, t, nil, 0)
	b.AddCMul(n, near, b.ones, near, far, 1)
	b.Mul(n, far, u, u, nil, 0)
	b.AddCMul(n, far, b.zeros, t, far, -0.75)
}

// findSlopes differentiates the weights.
func (b *block[T]) findSlopes(a *axis[T]) {
	n := b.count
	if b.Filter == device.Linear {
		b.Neg(n, a.slopes[0], b.ones, nil, nil, 0)
		a.slopes[1] = b.ones
		return
	}
	differentiate := func(far, near, t, u *T, sign T) {
		b.Add(n, far, u, t, nil, -2)
		b.AddCMul(n, far, b.zeros, u, far, -0.75*sign)
		b.Affine(n, near, t, 3.75*sign, -4.5*sign, 0)
		b.Mul(n, near, near, t, nil, 0)
	}
	differentiate(a.slopes[0], a.slopes[1], a.fraction, a.rest, 1)
	differentiate(a.slopes[3], a.slopes[2], a.rest, a.fraction, -1)
}

// pixels returns where a tap lies along an axis. The next call overwrites that.
func (b *block[T]) pixels(a *axis[T], tap int) *T {
	switch {
	case b.Filter == device.Cubic:
		b.Shift(b.count, a.total, a.corner, nil, nil, T(tap-1))
		b.confine(a, a.total)
	case tap == 0:
		return a.corner
	default:
		b.Shift(b.count, a.total, a.corner, nil, nil, 1)
	}
	return a.total
}

func (b *block[T]) reflects(a *axis[T]) bool { return b.Padding == Reflection && a.scale > 0 }

// confine brings places into the image, unless it is padded with zeros. NaN becomes 0.
func (b *block[T]) confine(a *axis[T], x *T) {
	if b.Padding == Zeros {
		return
	}
	n := b.count
	b.Sign(n, b.spare, x, nil, nil, 0)
	b.Choose(n, x, b.spare, x, b.zeros, 0)
	if b.reflects(a) {
		b.reflect(a, x)
	}
	b.Clamp(n, x, x, 0, T(a.size-1), 0)
}

// reflect mirrors places at the image's edges.
func (b *block[T]) reflect(a *axis[T], x *T) {
	n, period := b.count, 4*a.scale
	b.Shift(n, a.phase, x, nil, nil, a.shift)
	if b.Abs(n, x, a.phase, nil, nil, 0); simd.LinearOf[T]().Max(n, x) >= period {
		distances := unsafe.Slice(x, n)
		for i, distance := range distances {
			if distance >= period {
				distances[i] = T(math.Mod(float64(distance), float64(period)))
			}
		}
	}
	b.Affine(n, b.spare, x, -1, period, 0)
	b.Minimum(n, x, x, b.spare, nil, 0)
	b.Shift(n, x, x, nil, nil, -a.shift)
	// In the second half of a period, a place runs backwards.
	b.Shift(n, b.spare, b.spare, nil, nil, -period/2)
	b.Mul(n, a.phase, a.phase, b.spare, nil, 0)
}

// finishGradient turns the gradient of the places into that of the coordinates. It is 0 where a border holds a place.
func (b *block[T]) finishGradient(a *axis[T]) {
	n := b.count
	if b.Scale(n, a.gradient, a.gradient, nil, nil, a.scale); b.Padding == Zeros || b.Filter == device.Cubic {
		return
	}
	if b.reflects(a) {
		b.Sign(n, b.spare, a.phase, nil, nil, 0)
		b.Mul(n, a.gradient, a.gradient, b.spare, nil, 0)
	}
	b.Affine(n, b.spare, a.place, -1, T(a.size-1), 0)
	b.Minimum(n, b.spare, b.spare, a.place, nil, 0)
	b.Sign(n, b.spare, b.spare, nil, nil, 0)
	b.Gate(n, a.gradient, a.gradient, b.spare, nil, 0)
}
