package simd

import (
	"math"
	"slices"
	"unsafe"
)

// Layers holds the loops of softmax, normalisation, dropout, losses and Adam. No count is 0, and out may be the
// very same elements as an input. Where there is a next, the routine prefetches that many
// elements past x, for a later call.
type Layers[T Float] struct {
	ExpGap     Pointwise[T]  // exp(a - b)
	AddExp     Pointwise[T]  // a + s*exp(b)
	MulScaled  Pointwise[T]  // a * (b*s)
	MulShifted Pointwise[T]  // a * (b+s)
	GapSlope   Pointwise[T]  // 2*(b-c) * a
	Rescale    Parametric[T] // (a-s)*t + u

	// Powers sets out to exp(x - peak), and returns their sum.
	Powers func(n int, out, x *T, next int, peak T) T
	// WeighRows replaces each row with the softmax of factor*x + bias, or with zeros if all of that is -Inf.
	// Bias may be nil, and spare has room for an element of each row.
	WeighRows func(rows, n int, x *T, step int, bias *T, biasStep int, spare *T, factor T)
	// Spread adds up (x - centre)².
	Spread func(n int, x *T, centre T) T
	// Moments adds up grad, and grad * (x - centre).
	Moments func(n int, grad, x *T, centre T) (sum, moment T)
	// Tally adds grad to sums, and grad * (x - centre) * factor to moments.
	Tally func(n int, sums, moments, grad, x *T, centre, factor T)
	// RescaleEach is Rescale with arrays for its numbers.
	RescaleEach func(n int, out, x, centre, factor, shift *T)
	// Standardize sets out to (x - centre) * factor * weight + bias.
	Standardize func(n int, out, x, weight, bias *T, next int, centre, factor T)
	// Recentre sets out to grad*gain + (x - centre)*slope + shift.
	Recentre func(n int, out, grad, x *T, gain, centre, slope, shift T)
	// Adam updates the moments, shrinks the parameter and moves it by rate*mean / (√square/correction + eps).
	// It rounds as the routines of Math do, one after another.
	Adam func(n int, parameter, mean, square, grad *T, shrink, share1, beta2, share2, correction, eps, rate T)
}

var layers32, layers64 = portableLayers[float32](), portableLayers[float64]()

// LayersOf returns the fastest Layers routines for T.
func LayersOf[T Float]() *Layers[T] {
	if routines, ok := any(&layers32).(*Layers[T]); ok {
		return routines
	}
	return any(&layers64).(*Layers[T])
}

func portableLayers[T Float]() Layers[T] {
	return Layers[T]{
		ExpGap:     binary(func(a, b, _ T) T { return T(Exp(float64(a - b))) }),
		AddExp:     binary(func(a, b, s T) T { return a + s*T(Exp(float64(b))) }),
		MulScaled:  binary(func(a, b, s T) T { return a * (b * s) }),
		MulShifted: binary(func(a, b, s T) T { return a * (b + s) }),
		Rescale:    parametric(func(a, s, t, u T) T { return (a-s)*t + u }),
		GapSlope:   gapSlope[T], Powers: powers[T], Spread: spread[T], Moments: moments[T], Tally: tally[T],
		RescaleEach: rescaleEach[T], Standardize: standardize[T], Recentre: recentre[T], Adam: adam[T], WeighRows: weighRows[T],
	}
}

func gapSlope[T Float](n int, out, a, b, c *T, _ T) {
	for i, v := range unsafe.Slice(a, n) {
		*Offset(out, i) = 2 * (*Offset(b, i) - *Offset(c, i)) * v
	}
}

func powers[T Float](n int, out, x *T, _ int, peak T) T {
	for i, v := range unsafe.Slice(x, n) {
		*Offset(out, i) = T(Exp(float64(v - peak)))
	}
	return sum(n, out)
}

func weighRows[T Float](rows, n int, x *T, step int, bias *T, biasStep int, _ *T, factor T) {
	for r := range rows {
		row := unsafe.Slice(Offset(x, r*step), n)
		for i := range row {
			if row[i] *= factor; bias != nil {
				row[i] += *Offset(bias, r*biasStep+i)
			}
		}
		if peak := slices.Max(row); math.IsInf(float64(peak), -1) {
			clear(row)
		} else {
			scale(n, &row[0], &row[0], nil, nil, 1/powers(n, &row[0], &row[0], 0, peak))
		}
	}
}

func spread[T Float](n int, x *T, centre T) T {
	var total float64
	for _, v := range unsafe.Slice(x, n) {
		total += float64((v - centre) * (v - centre))
	}
	return T(total)
}

func moments[T Float](n int, grad, x *T, centre T) (T, T) {
	var moment float64
	for i, g := range unsafe.Slice(grad, n) {
		moment += float64(g * (*Offset(x, i) - centre))
	}
	return sum(n, grad), T(moment)
}

func tally[T Float](n int, sums, moments, grad, x *T, centre, factor T) {
	for i, g := range unsafe.Slice(grad, n) {
		*Offset(sums, i) += g
		*Offset(moments, i) += g * ((*Offset(x, i) - centre) * factor)
	}
}

func rescaleEach[T Float](n int, out, x, centre, factor, shift *T) {
	for i, v := range unsafe.Slice(x, n) {
		*Offset(out, i) = (v-*Offset(centre, i))**Offset(factor, i) + *Offset(shift, i)
	}
}

func standardize[T Float](n int, out, x, weight, bias *T, _ int, centre, factor T) {
	for i, v := range unsafe.Slice(x, n) {
		*Offset(out, i) = (v-centre)*factor**Offset(weight, i) + *Offset(bias, i)
	}
}

func recentre[T Float](n int, out, grad, x *T, gain, centre, slope, shift T) {
	for i, g := range unsafe.Slice(grad, n) {
		*Offset(out, i) = g*gain + ((*Offset(x, i)-centre)*slope + shift)
	}
}

func adam[T Float](n int, parameter, mean, square, grad *T, shrink, share1, beta2, share2, correction, eps, rate T) {
	for i := range n {
		p, m, v, g := Offset(parameter, i), Offset(mean, i), Offset(square, i), Offset(grad, i)
		*p *= shrink
		*v *= beta2
		lerp(1, m, m, g, &share1, 0)
		addCMul(1, v, v, g, g, share2)
		spread := T(math.Sqrt(float64(*v)))/correction + eps
		addCDiv(1, p, p, m, &spread, rate)
	}
}

// MaxPoolSquares finds the first greatest element, or the last NaN, of each 2 x 2 square in a plane of
// under 2³¹ elements. Height and width count squares.
var MaxPoolSquares = maxPoolSquares

func maxPoolSquares(height, width int, values *float32, indices *int64, in *float32, inWidth int) {
	for square := range height * width {
		corner := square/width*2*inWidth + square%width*2
		best := corner
		for _, at := range [...]int{corner + 1, corner + inWidth, corner + inWidth + 1} {
			if x := *Offset(in, at); x > *Offset(in, best) || math.IsNaN(float64(x)) {
				best = at
			}
		}
		*Offset(values, square), *Offset(indices, square) = *Offset(in, best), int64(best)
	}
}
