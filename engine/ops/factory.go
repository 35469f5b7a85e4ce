package ops

import (
	"math"
	"slices"

	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

func emptyImpl(s *Scope, size []int, options engine.Options, format engine.MemoryFormat) *Tensor {
	if format <= engine.ContiguousFormat {
		return s.Empty(size, options)
	}
	return s.EmptyStrided(size, format.Strides(size), options)
}

func emptyStridedImpl(s *Scope, size, stride []int, options engine.Options) *Tensor {
	return s.EmptyStrided(size, stride, options)
}

func emptyLikeImpl(s *Scope, self *Tensor, options engine.Options, format engine.MemoryFormat) *Tensor {
	return s.EmptyLike(self, options, format)
}

func newEmptyImpl(s *Scope, self *Tensor, size []int, options engine.Options) *Tensor {
	return s.Empty(size, defaultingTo(self, options))
}

func newEmptyStridedImpl(s *Scope, self *Tensor, size, stride []int, options engine.Options) *Tensor {
	return s.EmptyStrided(size, stride, defaultingTo(self, options))
}

func defaultingTo(t *Tensor, options engine.Options) engine.Options {
	options.DType, options.Device = options.DType.Or(t.DType()), options.Device.Or(t.Device())
	return options
}

func zeroed(s *Scope, t *Tensor) *Tensor { return filled(s, t, dtype.Int(0)) }

func filled(s *Scope, t *Tensor, value dtype.Scalar) *Tensor {
	requireFits(value, t.DType())
	s.Fill(t, value)
	return t
}

func onesImpl(s *Scope, size []int, options engine.Options) *Tensor {
	return filled(s, s.Empty(size, options), one)
}

func fullImpl(s *Scope, size []int, value dtype.Scalar, options engine.Options) *Tensor {
	if d := value.DType(); d.IsComplex() {
		options.DType = options.DType.Or(s.FloatDType().Complex())
	} else if !d.IsFloat() {
		options.DType = options.DType.Or(d)
	}
	return filled(s, s.Empty(size, options), value)
}

// sequence returns count numbers from start, a step apart.
func sequence(s *Scope, count int, start, step dtype.Scalar, options engine.Options) *Tensor {
	result := s.Empty([]int{count}, options)
	if count > 0 {
		s.Launch("iota", 1, func(l *engine.Launch) {
			l.Backend.Iota(l.Context, l.Operands[0], start, step)
		}, result.Operand())
	}
	return result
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
	count := math.Ceil((end.Float() - start.Float()) / step.Float())
	if !(count >= 0 && count < 0x1p62) || (end.Float()-start.Float())*step.Float() < 0 {
		panic(errs.New(errs.Runtime, "steps of %s don't lead from %s to %s", step, start, end))
	}
	if options.DType.IsInteger() {
		if step.Int() == 0 {
			panic(errs.New(errs.Value, "a step of %s is 0 as %s", step, options.DType))
		}
		start, step = dtype.Int(start.Int()), dtype.Int(step.Int())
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
	return sequence(s, int(count), start, step, options)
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
		s.Copy(Real(s, result), linspaceImpl(s, dtype.Float(start.Float()), dtype.Float(end.Float()), steps, parts), false)
		start, end = dtype.Float(imag(start.Complex())), dtype.Float(imag(end.Complex()))
		s.Copy(Imag(s, result), linspaceImpl(s, start, end, steps, parts), false)
		return result
	}
	first, last := start.As(options.DType).Float(), end.As(options.DType).Float()
	step := (last - first) / float64(max(steps-1, 1))
	if d := options.DType; d != halfWidened(d) && steps > 1 && max(float64(steps), math.Abs(last-first)) <= d.Largest() {
		return halfLinspace(s, first, last, steps, options)
	}
	result := sequence(s, steps, dtype.Float(first), dtype.Float(step), options)
	if steps > 1 {
		s.Fill(selectImpl(s, result, 0, -1), dtype.Float(last))
	}
	return result
}

// halfLinspace gives PyTorch's numbers, which go inward from both ends and are rounded at every operation.
func halfLinspace(s *Scope, first, last float64, steps int, options engine.Options) *Tensor {
	rounded := func(value float64) float64 { return dtype.Float(value).As(options.DType).Float() }
	step := number(s, rounded(rounded(last-first)/rounded(float64(steps-1))))
	result, half := sequence(s, steps, dtype.Int(0), one, options), steps/2
	front, back := Narrow(s, result, 0, 0, half), Narrow(s, result, 0, half, steps-half)
	s.Copy(back, sequence(s, steps-half, dtype.Int(steps-half-1), dtype.Int(-1), options), false)
	AddOut(s, front, number(s, first), Mul(s, front, step), one)
	SubOut(s, back, number(s, last), Mul(s, back, step), one)
	return result
}

func eyeImpl(s *Scope, rows int, columns *int, options engine.Options) *Tensor {
	if columns == nil {
		columns = &rows
	}
	result := s.Zeros([]int{rows, *columns}, options)
	s.Fill(mainDiagonalImpl(s, result), one)
	return result
}

// endpoint returns the value of a number or a 0-dim tensor.
func endpoint(s *Scope, t *Tensor) dtype.Scalar {
	requireRank("start and end", t, 0)
	return s.Item(t)
}

func linspaceTensorsImpl(s *Scope, start, end *Tensor, steps int, options engine.Options) *Tensor {
	return linspaceImpl(s, endpoint(s, start), endpoint(s, end), steps, options)
}

func logspaceTensorsImpl(s *Scope, start, end *Tensor, steps int, base float64, options engine.Options) *Tensor {
	return logspaceImpl(s, endpoint(s, start), endpoint(s, end), steps, base, options)
}

func logspaceImpl(s *Scope, start, end dtype.Scalar, steps int, base float64, options engine.Options) *Tensor {
	if options.DType = spacedDType(s, start, end, options.DType); steps > 1 {
		start, end = start.As(options.DType), end.As(options.DType)
	}
	result, wide := s.Empty([]int{steps}, options), dtype.Promote(options.DType, dtype.Float64)
	exponents := linspaceImpl(s, start, end, steps, engine.Options{DType: wide, Device: result.Device()})
	s.Copy(result, Pow(s, number(s, base), exponents), false)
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
	return sequence(s, int(steps+1), start, step, options)
}

func scalarTensorImpl(s *Scope, value dtype.Scalar, options engine.Options) *Tensor {
	return filled(s, s.Empty(nil, options), value)
}

func emptyPermutedImpl(s *Scope, size, layout []int, options engine.Options) *Tensor {
	if !slices.Equal(slices.Sorted(slices.Values(layout)), upTo(len(size))) {
		panic(errs.New(errs.Runtime, "the layout %s doesn't list each dimension of shape %s", strides.Format(layout), strides.Format(size)))
	}
	strides.Validate(size)
	return s.EmptyStrided(size, strides.InOrder(size, layout), options)
}

func vanderImpl(s *Scope, x *Tensor, columns *int, increasing bool) *Tensor {
	if requireRank("x", x, 1); columns == nil {
		columns = new(x.Numel())
	}
	first, step := *columns-1, -1
	if increasing {
		first, step = 0, 1
	}
	return Pow(s, Unsqueeze(s, x, 1), sequence(s, *columns, dtype.Int(first), dtype.Int(step), indexOptions(x)))
}
