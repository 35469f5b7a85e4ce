package ops

import (
	"math"

	"gotensor/engine"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/random"
)

// wideDraws returns Float64 draws that are laid out as t is.
func wideDraws(s *Scope, t *Tensor, what device.Draw, g *engine.Generator) *Tensor {
	return draw(s, s.EmptyLike(t, engine.Options{DType: dtype.Float64}, engine.PreserveFormat), what, g)
}

var unitInterval = device.Draw{Distribution: device.Uniform, B: 1}

func requireSpread(name string, value float64) {
	if !(value > 0) {
		panic(errs.New(errs.Runtime, "%s must be positive, got %g", name, value))
	}
}

func cauchyImpl(s *Scope, self *Tensor, median, sigma float64, g *engine.Generator) {
	if requireSpread("sigma", sigma); !self.DType().IsFloat() {
		panic(errs.New(errs.Runtime, "expected a floating-point tensor, got %s", self.DType()))
	}
	angles := Mul(s, minus(s, wideDraws(s, self, unitInterval, g), number(s, 0.5)), number(s, math.Pi))
	s.Internal().Copy(self, Add(s, number(s, median), Tan(s, angles), dtype.Float(sigma)), false)
}

func logNormalImpl(s *Scope, self *Tensor, mean, std float64, g *engine.Generator) {
	requireSpread("std", std)
	requireFloat(self.DType())
	s.Internal().Copy(self, Exp(s, wideDraws(s, self, device.Draw{Distribution: device.Normal, A: mean, B: std, Sequential: true}, g)), false)
}

func geometricImpl(s *Scope, self *Tensor, p float64, g *engine.Generator) {
	if !(p > 0 && p < 1) {
		panic(errs.New(errs.Runtime, "p must be between 0 and 1, got %g", p))
	}
	if d := self.DType(); !d.IsFloat() && !d.IsInteger() {
		panic(errs.New(errs.NotImplemented, "numbers of trials can't be %s", d))
	}
	s.Internal().Copy(self, Ceil(s, Div(s, Log(s, wideDraws(s, self, unitInterval, g)), number(s, math.Log1p(-p)))), false)
}

// hostBits returns a CPU generator for an operator on a device. For a GPU it is seeded by a draw there.
func hostBits(s *Scope, operator string, on engine.Device, g *engine.Generator) *random.Generator {
	if s.Internal().RequireDraws(); on.OnHost() {
		return s.Internal().RandomBits(g, on)
	}
	s.Internal().NoteHostTrip(operator)
	seed := draw(s, s.Empty(nil, engine.Options{DType: dtype.Int64, Device: on}), device.Draw{Distribution: device.Integers}, g)
	return random.New(uint64(s.Item(seed).Int()))
}

// drawOnHost returns a tensor like the first of the parameters, in the shape that they broadcast to.
// Sample gets the elements of each, and replaces the first's with its draws.
func drawOnHost(s *Scope, operator string, g *engine.Generator, sample func(*random.Generator, [][]float64), parameters ...*Tensor) *Tensor {
	like, wide := parameters[0].Options(), make([]*Tensor, len(parameters))
	for i, t := range BroadcastTensors(s, parameters) {
		requireFloat(t.DType())
		leaderOf([]*Tensor{parameters[0], parameters[i]})
		wide[i] = s.Empty(t.Shape(), engine.Options{DType: dtype.Float64, Device: hostFor(parameters[0])})
		s.Internal().Copy(wide[i], t, false)
	}
	s.Internal().WithValues("random", 1, func(s *Scope, tensors []*Tensor) {
		const drawCost = 50 * pool.ScalarCost
		bits, values := hostBits(s, operator, like.Device, g), make([][]float64, len(tensors))
		for i, t := range tensors {
			values[i] = elementsOf[float64](t)
		}
		pool.InOrder(s.Internal().Context(), pool.Func(func(from, to int) {
			parts := make([][]float64, len(values))
			for i, all := range values {
				parts[i] = all[from:to]
			}
			sample(bits, parts)
		}), len(values[0]), drawCost)
	}, wide...)
	return s.Convert(wide[0], engine.Conversion{DType: like.DType, Device: like.Device})
}

func poissonImpl(s *Scope, rates *Tensor, g *engine.Generator) *Tensor {
	requireFloat(rates.DType())
	requireAll(s, Ge(s, rates, number(s, 0)), "a rate is negative or NaN")
	return drawOnHost(s, "poisson", g, func(bits *random.Generator, values [][]float64) { bits.Poisson(simd.Twister, values[0]) }, rates)
}

func binomialImpl(s *Scope, count, prob *Tensor, g *engine.Generator) *Tensor {
	return drawOnHost(s, "binomial", g, func(bits *random.Generator, values [][]float64) { bits.Binomial(simd.Twister, values[0], values[1]) }, count, prob)
}

func standardGammaImpl(s *Scope, shapes *Tensor, g *engine.Generator) *Tensor {
	// A draw never rounds to zero, whose logarithm would be infinite.
	least := 0x1p-126
	switch shapes.DType() {
	case dtype.Float64:
		least = 0x1p-1022
	case dtype.Float16:
		least = 0x1p-14
	default:
	}
	return drawOnHost(s, "_standard_gamma", g, func(bits *random.Generator, values [][]float64) {
		bits.Gamma(values[0])
		for i, value := range values[0] {
			values[0][i] = max(value, least)
		}
	}, shapes)
}
