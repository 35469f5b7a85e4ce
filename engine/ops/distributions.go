package ops

import (
	"math"

	"gotensor/engine"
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
	s.Copy(self, Add(s, number(s, median), Tan(s, angles), dtype.Float(sigma)), false)
}

func logNormalImpl(s *Scope, self *Tensor, mean, std float64, g *engine.Generator) {
	requireSpread("std", std)
	requireFloat(self.DType())
	s.Copy(self, Exp(s, wideDraws(s, self, device.Draw{Distribution: device.Normal, A: mean, B: std, Sequential: true}, g)), false)
}

func geometricImpl(s *Scope, self *Tensor, p float64, g *engine.Generator) {
	if !(p > 0 && p < 1) {
		panic(errs.New(errs.Runtime, "p must be between 0 and 1, got %g", p))
	}
	if d := self.DType(); !d.IsFloat() && !d.IsInteger() {
		panic(errs.New(errs.NotImplemented, "numbers of trials can't be %s", d))
	}
	s.Copy(self, Ceil(s, Div(s, Log(s, wideDraws(s, self, unitInterval, g)), number(s, math.Log1p(-p)))), false)
}

// hostBits returns a CPU generator for an operator on t. For a GPU it is seeded by a draw there.
func hostBits(s *Scope, operator string, t *Tensor, g *engine.Generator) *random.Generator {
	if t.Device().IsCPU() {
		return s.RandomBits(g, t.Device())
	}
	s.NoteHostTrip(operator)
	seed := draw(s, s.Empty(nil, indexOptions(t)), device.Draw{Distribution: device.Integers}, g)
	return random.New(uint64(s.Item(seed).Int()))
}

func poissonImpl(s *Scope, rates *Tensor, g *engine.Generator) *Tensor {
	if requireFloat(rates.DType()); !holds(s, Ge(s, rates, number(s, 0))) {
		panic(errs.New(errs.Runtime, "a rate is negative or NaN"))
	}
	counts, values := hostCopy(s, rates, rates.Shape())
	hostBits(s, "poisson", rates, g).Poisson(values)
	return s.Convert(counts, engine.Conversion{DType: rates.DType(), Device: rates.Device()})
}

// hostCopy returns t, broadcast to a shape, as a new Float64 tensor on the CPU, and its elements.
func hostCopy(s *Scope, t *Tensor, shape []int) (*Tensor, []float64) {
	wide := s.Empty(shape, engine.Options{DType: dtype.Float64, Device: device.CPU})
	s.Copy(wide, t, false)
	return wide, device.Slice[float64](wide.Address(), wide.Numel())
}

func binomialImpl(s *Scope, count, prob *Tensor, g *engine.Generator) *Tensor {
	requireFloat(count.DType())
	requireFloat(prob.DType())
	shape := Mul(s, count, prob).Shape()
	successes, trials := hostCopy(s, count, shape)
	_, chances := hostCopy(s, prob, shape)
	hostBits(s, "binomial", count, g).Binomial(trials, chances)
	return s.Convert(successes, engine.Conversion{DType: count.DType(), Device: count.Device()})
}

func standardGammaImpl(s *Scope, shapes *Tensor, g *engine.Generator) *Tensor {
	requireFloat(shapes.DType())
	draws, values := hostCopy(s, shapes, shapes.Shape())
	hostBits(s, "_standard_gamma", shapes, g).Gamma(values)
	// A draw never rounds to zero, whose logarithm would be infinite.
	least := 0x1p-126
	switch shapes.DType() {
	case dtype.Float64:
		least = 0x1p-1022
	case dtype.Float16:
		least = 0x1p-14
	default:
	}
	for i, value := range values {
		values[i] = max(value, least)
	}
	return s.Convert(draws, engine.Conversion{DType: shapes.DType(), Device: shapes.Device()})
}
