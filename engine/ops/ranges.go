package ops

import (
	"math"

	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/graph"
)

// sequence returns count numbers from start, a step apart.
func sequence(s *Scope, count int, start, step dtype.Scalar, options engine.Options) *Tensor {
	result := s.Empty([]int{count}, options)
	writeSequence(s, result, start, step, false)
	return result
}

// writeSequence fills a vector with numbers a step apart, from its first element on or from its last.
func writeSequence(s *Scope, vector *Tensor, start, step dtype.Scalar, fromLast bool) {
	if vector.Numel() == 0 {
		return
	}
	s.Internal().Launch("iota", 1, func(l *graph.Launch) {
		out := l.Operands[0]
		if fromLast {
			out.Addr += uintptr((out.Shape[0] - 1) * out.Strides[0] * out.DType.Size())
			out.Strides = []int{-out.Strides[0]}
		}
		l.Backend.Iota(l.Context, out, start, step)
	}, operandOf(vector))
}

// requireOrdered checks that a range of a dtype can run between the numbers.
func requireOrdered(d dtype.DType, numbers ...dtype.Scalar) {
	if d == dtype.Bool || d.IsComplex() {
		panic(errs.New(errs.NotImplemented, "a range can't be of %s", d))
	}
	for _, value := range numbers {
		requireFits(value, dtype.Float64)
	}
}

func arangeImpl(s *Scope, start, end, step dtype.Scalar, options engine.Options) *Tensor {
	whole := !start.DType().IsFloat() && !end.DType().IsFloat() && !step.DType().IsFloat()
	if whole {
		options.DType = options.DType.Or(dtype.Int64)
	}
	requireOrdered(options.DType, start, end, step)
	for _, value := range []dtype.Scalar{start, end, step} {
		if options.DType.IsInteger() {
			requireUnwrapped(value, dtype.Int64)
		}
		whole = whole && value.DType() != dtype.Uint64
	}
	count := math.Ceil((end.Float() - start.Float()) / step.Float())
	if !(count >= 0 && count < 0x1p62) || (end.Float()-start.Float())*step.Float() < 0 {
		panic(errs.New(errs.Runtime, "steps of %s don't lead from %s to %s", step, start, end))
	}
	if options.DType.IsInteger() {
		if step.Int() == 0 {
			panic(errs.New(errs.Value, "a step of %s is 0 as %s", step, options.DType))
		}
		start, step = dtype.Int(start.Int()), dtype.Int(step.Int())
	} else if !whole {
		start = dtype.Float(start.Float())
	}
	whole = whole || options.DType == dtype.Int64
	if span, by := end.Int()-start.Int(), step.Int(); whole && math.Abs(end.Float()-start.Float()) < 0x1p62 {
		// Large integers are not exact as floats.
		exact := span / by
		if span%by != 0 {
			exact++
		}
		count = float64(max(exact, 0))
	}
	result := sequence(s, int(count), start, step, options)
	if d := result.DType(); d.IsFloat() && d == halfWidened(d) && result.Device().IsCPU() {
		roundAsVectors(s, result, start.Float(), step.Float())
	}
	return result
}

// roundAsVectors gives a range PyTorch's last bits, which decide thresholds and bins. Its CPU fills two
// vectors at a time, each from its rounded first element. A longer range depends on its threads.
func roundAsVectors(s *Scope, result *Tensor, start, step float64) {
	const vectorBytes, longestUnshared = 32, 1 << 15
	lanes := vectorBytes / result.DType().Size()
	vectors := result.Numel() / (2 * lanes) * 2
	isWhole := start == math.Trunc(start) && step == math.Trunc(step)
	if isWhole || vectors == 0 || result.Numel() > longestUnshared {
		return
	}
	rows := View(s, Narrow(s, result, 0, 0, vectors*lanes), []int{vectors, lanes})
	counts := sequence(s, lanes, dtype.Int(0), one, engine.Options{DType: dtype.Float64, Device: result.Device()})
	s.Internal().Copy(rows, Add(s, Narrow(s, rows, 1, 0, 1), counts, dtype.Float(step)), false)
}

// spacedDType returns the dtype of numbers spaced from start to end, given the one asked for, if any.
func spacedDType(s *Scope, start, end dtype.Scalar, asked dtype.DType) dtype.DType {
	if !start.DType().IsComplex() && !end.DType().IsComplex() {
		return asked.Or(s.FloatDType())
	}
	if asked != dtype.None && !asked.IsComplex() {
		panic(errs.New(errs.Runtime, "the numbers from %s to %s are complex, but dtype is %s", start, end, asked))
	}
	return asked.Or(s.FloatDType().Complex())
}

func linspaceImpl(s *Scope, start, end dtype.Scalar, steps int, options engine.Options) *Tensor {
	if steps < 0 {
		panic(errs.New(errs.Runtime, "the number of steps can't be negative, got %d", steps))
	}
	if options.DType = spacedDType(s, start, end, options.DType); options.DType.IsComplex() {
		result, parts := s.Empty([]int{steps}, options), engine.Options{DType: options.DType.Real(), Device: options.Device}
		re := linspaceImpl(s, dtype.Float(start.Float()), dtype.Float(end.Float()), steps, parts)
		start, end = dtype.Float(imag(start.Complex())), dtype.Float(imag(end.Complex()))
		setParts(s, result, re, linspaceImpl(s, start, end, steps, parts))
		return result
	}
	first, last := start.As(options.DType).Float(), end.As(options.DType).Float()
	if steps < 2 {
		return sequence(s, steps, dtype.Float(first), dtype.Float(math.Copysign(0, first)), options)
	}
	d := options.DType
	if !d.IsFloat() || max(float64(steps), math.Abs(last-first)) > d.Largest() {
		d = dtype.Float64
	}
	// PyTorch's numbers go inward from both ends, and are calculated in their own dtype.
	rounded := func(value float64) float64 { return dtype.Float(value).As(d).Float() }
	step := rounded(rounded(last-first) / rounded(float64(steps-1)))
	result, half := s.Empty([]int{steps}, options), steps/2
	fill := func(part *Tensor, origin, step float64, fromLast bool) {
		if d == halfWidened(d) {
			writeSequence(s, part, dtype.Float(origin), dtype.Float(step), fromLast)
			return
		}
		writeSequence(s, part, dtype.Int(0), one, fromLast)
		AddInPlace(s, MulInPlace(s, part, number(s, step)), number(s, origin), one)
	}
	fill(Narrow(s, result, 0, 0, half), first, step, false)
	fill(Narrow(s, result, 0, half, steps-half), last, -step, true)
	return result
}

// endpoint returns the value of a number or a 0-dim tensor. Any value will do for a result on Meta.
func endpoint(s *Scope, t *Tensor, options engine.Options) dtype.Scalar {
	requireRank("start and end", t, 0)
	if onMeta(t) && s.Resolve(options.Device).IsMeta() {
		return dtype.Int(0).As(t.DType())
	}
	return s.Item(t)
}

func linspaceTensorsImpl(s *Scope, start, end *Tensor, steps int, options engine.Options) *Tensor {
	return linspaceImpl(s, endpoint(s, start, options), endpoint(s, end, options), steps, options)
}

func logspaceTensorsImpl(s *Scope, start, end *Tensor, steps int, base float64, options engine.Options) *Tensor {
	return logspaceImpl(s, endpoint(s, start, options), endpoint(s, end, options), steps, base, options)
}

func logspaceImpl(s *Scope, start, end dtype.Scalar, steps int, base float64, options engine.Options) *Tensor {
	if options.DType = spacedDType(s, start, end, options.DType); steps > 1 {
		start, end = start.As(options.DType), end.As(options.DType)
	}
	result, wide := s.Empty([]int{steps}, options), doubleOf(options.DType)
	exponents := linspaceImpl(s, start, end, steps, engine.Options{DType: wide, Device: result.Device()})
	s.Internal().Copy(result, Pow(s, number(s, base), exponents), false)
	return result
}

func rangeInclusiveImpl(s *Scope, start, end, step dtype.Scalar, options engine.Options) *Tensor {
	if requireOrdered(options.DType, start, end, step); options.DType.IsInteger() {
		start, end, step = dtype.Int(start.Int()), dtype.Int(end.Int()), dtype.Int(step.Int())
	}
	steps := (end.Float() - start.Float()) / step.Float()
	if !(steps >= 0 && steps < 0x1p62) {
		panic(errs.New(errs.Runtime, "steps of %s don't lead from %s to %s", step, start, end))
	}
	result := sequence(s, int(steps+1), start, step, options)
	if result.DType().IsFloat() {
		// PyTorch rounds the product before it adds, unlike in arange.
		offsets := sequence(s, result.Numel(), dtype.Float(math.Copysign(0, -1)), step, engine.Options{DType: dtype.Float64, Device: result.Device()})
		s.Internal().Copy(result, plus(s, offsets, number(s, start.Float())), false)
	}
	return result
}
