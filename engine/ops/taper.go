package ops

import (
	"math"

	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
)

// taper samples a window's profile, a function of float64 positions: 0 is an end of the window, and 1 its middle.
// The profile may overwrite its argument.
func taper(s *Scope, length int, periodic bool, options engine.Options, profile func(x *Tensor) *Tensor) *Tensor {
	options.DType = options.DType.Or(s.FloatDType())
	if length < 0 || !options.DType.IsFloat() {
		panic(errs.New(errs.Runtime, "expected a length from 0 up and a floating-point dtype, got %d and %s", length, options.DType))
	}
	result, span := s.Empty([]int{length}, options), length-1
	if length <= 1 {
		return filled(s, result, one)
	}
	if periodic {
		span++
	}
	rising := span/2 + 1
	places := sequence(s, rising, dtype.Int(0), dtype.Int(2), engine.Options{DType: dtype.Float64, Device: result.Device()})
	s.Internal().Copy(Narrow(s, result, 0, 0, rising), profile(DivInPlace(s, places, number(s, span))), false)
	mirrored := Narrow(s, result, 0, span+1-length, length-rising)
	s.Internal().Copy(Narrow(s, result, 0, rising, length-rising), Flip(s, mirrored, []int{0}), false)
	return result
}

// cosineSum returns the profile that weights cos(k pi (1-x)), for k from 0 up.
func cosineSum(s *Scope, weights ...float64) func(x *Tensor) *Tensor {
	return func(x *Tensor) *Tensor {
		sum := number(s, weights[0])
		for k := 1; k < len(weights); k++ {
			wave := CosInPlace(s, Mul(s, x, number(s, float64(k)*math.Pi)))
			sum = AddOut(s, wave, sum, wave, dtype.Float(weights[k]*math.Pow(-1, float64(k))))
		}
		return sum
	}
}

func hammingWindowImpl(s *Scope, length int, periodic bool, alpha, beta float64, options engine.Options) *Tensor {
	return taper(s, length, periodic, options, cosineSum(s, alpha, beta))
}

func blackmanWindowImpl(s *Scope, length int, periodic bool, options engine.Options) *Tensor {
	return taper(s, length, periodic, options, cosineSum(s, 0.42, 0.5, 0.08))
}

func bartlettWindowImpl(s *Scope, length int, periodic bool, options engine.Options) *Tensor {
	return taper(s, length, periodic, options, func(x *Tensor) *Tensor { return x })
}

func kaiserWindowImpl(s *Scope, length int, periodic bool, beta float64, options engine.Options) *Tensor {
	return taper(s, length, periodic, options, func(x *Tensor) *Tensor {
		// The scaled Bessel function keeps a large beta from overflowing.
		peak := Full(s, nil, dtype.Float(math.Abs(beta)), x.Options())
		heights := Mul(s, peak, Sqrt(s, Mul(s, x, minus(s, number(s, 2), x))))
		return Mul(s, Div(s, SpecialI0e(s, heights), SpecialI0e(s, peak)), Exp(s, minus(s, heights, peak)))
	})
}
