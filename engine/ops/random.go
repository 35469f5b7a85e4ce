package ops

import (
	"math"
	"math/bits"

	"gotensor/engine"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// draw fills t in the order in which its elements lie in memory, as PyTorch does.
func draw(s *Scope, t *Tensor, what device.Draw, g *engine.Generator) *Tensor {
	if t.DType().IsComplex() {
		panic(errs.New(errs.NotImplemented, "this distribution has no %s numbers", t.DType()))
	}
	if g.Internal().RequireFor(t.Device()); t.Numel() == 0 {
		return t
	}
	s.Internal().RequireDraws()
	dense := t
	if !t.IsDense() {
		dense = s.EmptyLike(t, engine.Options{}, engine.PreserveFormat)
	}
	what.Sequential = what.Sequential || !t.IsContiguous()
	s.Internal().Random(dense, what, g)
	if dense != t {
		s.Internal().Copy(t, dense, false)
	}
	return t
}

func uniformImpl(s *Scope, self *Tensor, from, to float64, g *engine.Generator) {
	if self.DType().IsComplex() {
		inPairs(s, self, func(pairs *Tensor) { uniformImpl(s, pairs, from, to, g) })
		return
	}
	requireFloat(self.DType())
	if limit := self.DType().Largest(); !(from <= to && -limit <= from && to <= limit && to-from <= limit) {
		panic(errs.New(errs.Runtime, "[%g, %g) is not a range of %s numbers", from, to, self.DType()))
	}
	draw(s, self, device.Draw{Distribution: device.Uniform, A: from, B: to}, g)
}

func drawUniform(s *Scope, t *Tensor, g *engine.Generator) *Tensor {
	uniformImpl(s, t, 0, 1, g)
	return t
}

func normalFillImpl(s *Scope, self *Tensor, mean, std float64, g *engine.Generator) {
	drawNormal(s, self, mean, std, g)
}

func drawNormal(s *Scope, t *Tensor, mean, std float64, g *engine.Generator) *Tensor {
	if requireFloat(t.DType().Real()); !(std >= 0) {
		panic(errs.New(errs.Runtime, "std can't be negative, got %g", std))
	}
	if t.DType().IsComplex() {
		// Each part has half the variance.
		inPairs(s, t, func(pairs *Tensor) { drawNormal(s, pairs, mean, std/math.Sqrt2, g) })
		return t
	}
	return draw(s, t, device.Draw{Distribution: device.Normal, A: mean, B: std}, g)
}

func normalImpl(s *Scope, mean, std *Tensor, g *engine.Generator) *Tensor {
	if mean.IsNumber() && std.IsNumber() {
		panic(errs.New(errs.Type, "with two numbers, a size must be given"))
	}
	if std.DType().IsComplex() {
		panic(errs.New(errs.Runtime, "std can't be complex"))
	}
	like := mean
	if mean.IsNumber() {
		like = std
	}
	noise := s.Empty(strides.Broadcast(mean.Shape(), std.Shape()), like.Options())
	if std.IsNumber() {
		return AddInPlace(s, drawNormal(s, noise, 0, s.Item(std).Float(), g), mean, one)
	}
	requireAll(s, Ge(s, std, number(s, 0)), "std has an element that is negative or NaN")
	return AddInPlace(s, MulInPlace(s, drawNormal(s, noise, 0, 1, g), std), mean, one)
}

func exponentialImpl(s *Scope, self *Tensor, rate float64, g *engine.Generator) {
	if requireFloat(self.DType()); !(rate > 0) {
		panic(errs.New(errs.Runtime, "lambd must be positive, got %g", rate))
	}
	draw(s, self, device.Draw{Distribution: device.Exponential, A: rate}, g)
}

func requireProbability(p float64) {
	if !(p >= 0 && p <= 1) {
		panic(errs.New(errs.Runtime, "a probability must be from 0 to 1, got %g", p))
	}
}

func bernoulliFillImpl(s *Scope, self *Tensor, p float64, g *engine.Generator) {
	requireProbability(p)
	draw(s, self, device.Draw{Distribution: device.Bernoulli, A: p}, g)
}

func bernoulliEachImpl(s *Scope, self, p *Tensor, g *engine.Generator) {
	requireFloat(p.DType())
	p = moveTo(s, p, self.Device())
	requireProbabilities(s, p, "every probability must be from 0 to 1")
	draws := s.EmptyLike(self, engine.Options{DType: p.DType().Compute()}, engine.PreserveFormat)
	s.Internal().Copy(self, Lt(s, drawUniform(s, draws, g), widened(s, p)), false)
}

func bernoulliEach(s *Scope, p *Tensor, g *engine.Generator) *Tensor {
	result := s.EmptyLike(p, engine.Options{}, engine.ContiguousFormat)
	bernoulliEachImpl(s, result, p, g)
	return result
}

// wholeRange returns the range in which a dtype holds every whole number.
func wholeRange(d dtype.DType) (low, high int64) {
	if d = d.Real(); !d.IsFloat() {
		return d.Range()
	}
	return -1 << d.Digits(), 1 << d.Digits()
}

// roundedInward moves the bounds of [from, to) as PyTorch does where a floating type would round
// the numbers next to them out of the range.
func roundedInward(from, to int64, d dtype.DType) (int64, int64) {
	spacing := func(near int64) int64 {
		return 1 << max(bits.Len64(uint64(max(near, -near)))-d.Digits(), 0)
	}
	if next := dtype.Int(from + 1).As(d); next.Float() < 0x1p63 && next.Int() < from {
		from = next.Int() + spacing(from+1)
	}
	if last := dtype.Int(to - 1).As(d); last.Float() < 0x1p63 && last.Int() >= to {
		to = last.Int() - spacing(to-1)
	}
	return from, to
}

func randomImpl(s *Scope, self *Tensor, from int, to *int, g *engine.Generator) {
	d := self.DType().Real()
	_, last := wholeRange(d)
	if to != nil {
		if *to <= from {
			panic(errs.New(errs.Runtime, "the range [%d, %d) is empty", from, *to))
		}
		last = int64(*to) - 1
	}
	low, high := -d.Largest(), d.Largest()
	if !d.IsFloat() {
		least, greatest := d.Range()
		low, high = float64(least), float64(greatest)
	}
	if float64(from) < low || float64(last) > high || last < int64(from) {
		panic(errs.New(errs.Runtime, "the numbers from %d to %d are not all in the range of %s", from, last, d))
	}
	first := int64(from)
	if to == nil && first == math.MinInt64 {
		// This asks for all 64 bits, whatever the precision.
		last = math.MaxInt64
	} else if d.IsFloat() {
		var end int64
		if first, end = roundedInward(first, last+1, d); to != nil {
			last = end - 1
		}
		if last < first {
			panic(errs.New(errs.Runtime, "the range from %d is too narrow for the precision of %s", from, d))
		}
	}
	draw(s, self, device.Draw{Distribution: device.Integers, Low: first, Span: uint64(last-first) + 1}, g)
}

func randomBelowImpl(s *Scope, self *Tensor, to *int, g *engine.Generator) {
	if to != nil || self.DType() != dtype.Int32 {
		randomImpl(s, self, 0, to, g)
		return
	}
	draw(s, self, device.Draw{Distribution: device.Integers, Span: 1 << 31, OneWord: true}, g)
}

func randintImpl(s *Scope, low, high int, size []int, g *engine.Generator, options engine.Options) *Tensor {
	options.DType = options.DType.Or(dtype.Int64)
	return drawIntegers(s, s.Empty(size, options), low, high, g)
}

func drawIntegers(s *Scope, t *Tensor, low, high int, g *engine.Generator) *Tensor {
	randomImpl(s, t, low, &high, g)
	return t
}

func randpermImpl(s *Scope, n int, g *engine.Generator, options engine.Options) *Tensor {
	options.DType = options.DType.Or(dtype.Int64)
	if _, high := wholeRange(options.DType); int64(n)-1 > high {
		panic(errs.New(errs.Runtime, "%s can't hold every number below %d", options.DType, n))
	}
	result := s.Empty([]int{n}, options)
	order := result
	if options.DType != dtype.Int64 {
		order = s.Empty([]int{n}, indexOptions(result))
	}
	if draw(s, order, device.Draw{Distribution: device.Permutation}, g); order != result {
		s.Internal().Copy(result, order, false)
	}
	return result
}

func multinomialImpl(s *Scope, weights *Tensor, count int, replacement bool, g *engine.Generator) *Tensor {
	switch {
	case weights.Rank() != 1 && weights.Rank() != 2 || !weights.DType().IsFloat():
		panic(errs.New(errs.Runtime, "expected a floating-point vector or matrix, got %s %s", weights.DType(), shapeOf(weights)))
	case count <= 0 || !replacement && count > weights.Size(-1):
		panic(errs.New(errs.Runtime, "can't draw %d samples from %d categories", count, weights.Size(-1)))
	}
	requireAll(s, LogicalAnd(s, Ge(s, weights, number(s, 0)), Lt(s, weights, number(s, math.Inf(1)))), "a weight is negative, infinite or NaN")
	requireAll(s, Any(s, weights, []int{-1}, false), "all the weights of a distribution are zero")
	if weights.Numel() == 0 {
		return s.Empty([]int{0, count}, indexOptions(weights))
	}
	if replacement && count > 1 {
		return drawWithReplacement(s, weights, count, g)
	}
	// The winners of a race, with exponential times whose rates are the weights.
	times := s.EmptyLike(weights, engine.Options{}, engine.PreserveFormat)
	exponentialImpl(s, times, 1, g)
	if count == 1 {
		return Argmax(s, Div(s, weights, times), new(-1), true)
	}
	_, winners := Topk(s, Div(s, weights, times), count, -1, true, true)
	return winners
}

// drawWithReplacement finds uniform draws in the cumulative distribution, by bisection.
func drawWithReplacement(s *Scope, weights *Tensor, count int, g *engine.Generator) *Tensor {
	categories, shape := weights.Size(-1), withSize(weights.Shape(), weights.Rank()-1, count)
	cumulative := Cumsum(s, weights, -1, weights.DType().Compute())
	cumulative = Div(s, cumulative, Slice(s, cumulative, -1, -1, categories, 1))
	draws := drawUniform(s, s.Empty(shape, engine.Options{DType: dtype.Float64, Device: weights.Device()}), g)
	found := s.Zeros(shape, indexOptions(weights))
	for step := 1 << (bits.Len(uint(categories)) - 1); step > 0; step /= 2 {
		call := s.Enter("")
		probe := ClampMax(s, plus(s, found, number(s, step-1)), number(s, categories-1))
		AddInPlace(s, found, Lt(s, Gather(s, cumulative, -1, probe, false), draws), dtype.Int(step))
		call.Leave()
	}
	return found
}
