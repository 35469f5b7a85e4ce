package ops

import (
	"math"
	"math/bits"
	"slices"

	"gotensor/engine"
	"gotensor/engine/cpu/pool"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/ops/internal/spectral"
	"gotensor/engine/strides"
)

// fourierAxes is the dimensions that a transform is over, with the signal's length in each.
// Until resolve fills them in, either may be nil, and a length may be -1.
type fourierAxes struct{ dims, lengths []int }

func oneAxis(_ *Scope, n *int, dim int) fourierAxes {
	if n == nil {
		return fourierAxes{dims: []int{dim}}
	}
	requireSignalLength(*n)
	return fourierAxes{[]int{dim}, []int{*n}}
}

func twoAxes(_ *Scope, lengths, dims []int) fourierAxes {
	if dims == nil {
		dims = []int{-2, -1}
	}
	return fourierAxes{dims, lengths}
}

func manyAxes(_ *Scope, lengths, dims []int) fourierAxes { return fourierAxes{dims, lengths} }

func requireSignalLength(n int) {
	if n < 1 {
		panic(errs.New(errs.Runtime, "a signal's length must be positive, got %d", n))
	}
	if n > spectral.MaxLength {
		panic(errs.New(errs.NotImplemented, "a transform can't be longer than %d, got %d", spectral.MaxLength, n))
	}
}

// resolve checks the axes against t. If halved, t's last one holds half a spectrum.
func (a fourierAxes) resolve(t *Tensor, halved bool) fourierAxes {
	dims, lengths := slices.Clone(a.dims), slices.Clone(a.lengths)
	if dims == nil {
		if dims = upTo(t.Rank()); lengths != nil {
			dims = dims[max(len(dims)-len(lengths), 0):]
		}
	}
	if lengths == nil {
		lengths = slices.Repeat([]int{-1}, len(dims))
	}
	if len(lengths) != len(dims) {
		panic(errs.New(errs.Runtime, "s has %d lengths for %d dimensions", len(lengths), len(dims)))
	}
	for i, dim := range dims {
		if dims[i] = existingDim(t, dim); slices.Contains(dims[:i], dims[i]) {
			panic(errs.New(errs.Runtime, "dimension %d is named twice", dims[i]))
		}
		if lengths[i] == -1 {
			if lengths[i] = t.Size(dim); halved && i == len(dims)-1 {
				lengths[i] = 2 * (lengths[i] - 1)
			}
		}
		requireSignalLength(lengths[i])
	}
	return fourierAxes{dims, lengths}
}

// splitLast returns the axis that a real transform halves, and the others.
func (a fourierAxes) splitLast() (others fourierAxes, dim, length int) {
	last := len(a.dims) - 1
	if last < 0 {
		panic(errs.New(errs.Runtime, "a real transform needs at least one dimension"))
	}
	return fourierAxes{a.dims[:last], a.lengths[:last]}, a.dims[last], a.lengths[last]
}

// fourierScale returns the factor for a transform along one axis.
func fourierScale(n int, norm string, inverse bool) float64 {
	switch {
	case norm == "ortho":
		return 1 / math.Sqrt(float64(n))
	case norm != "" && norm != "backward" && norm != "forward":
		panic(errs.New(errs.Runtime, `norm must be "backward", "forward" or "ortho", got %q`, norm))
	case inverse != (norm == "forward"):
		return 1 / float64(n)
	}
	return 1
}

// spectrumType returns the complex dtype of t's transform.
func spectrumType(s *Scope, t *Tensor) dtype.DType {
	d := inexactType(s, t.DType())
	if d != d.Compute() {
		panic(errs.New(errs.NotImplemented, "a %s tensor can't be transformed: convert it to float32", d))
	}
	return d.Complex()
}

// fitRows cuts t's rows, or pads them with zeros, to a length.
func fitRows(s *Scope, t *Tensor, length int) *Tensor {
	if length <= t.Size(-1) {
		return Narrow(s, t, -1, 0, length)
	}
	return ConstantPadNd(s, t, []int{0, length - t.Size(-1)}, dtype.Int(0))
}

// alongAxis applies a transform of rows to another dimension, once that is fitted to a length.
func alongAxis(s *Scope, t *Tensor, dim, length int, transform func(*Tensor) *Tensor) *Tensor {
	if dim == t.Rank()-1 {
		return transform(fitRows(s, t, length))
	}
	return Transpose(s, transform(fitRows(s, Transpose(s, t, dim, -1), length)), dim, -1)
}

// transform takes the complex transform of t along each axis.
func (a fourierAxes) transform(s *Scope, t *Tensor, backwards bool, scale func(n int) float64) *Tensor {
	for i, n := range slices.Backward(a.lengths) {
		t = alongAxis(s, t, a.dims[i], n, func(rows *Tensor) *Tensor { return dftOp(s, rows, backwards, scale(n)) })
	}
	return t
}

func fourierComplex(s *Scope, t *Tensor, axes fourierAxes, norm string, inverse bool) *Tensor {
	d, scale := spectrumType(s, t), func(n int) float64 { return fourierScale(n, norm, inverse) }
	if axes = axes.resolve(t, false); len(axes.dims) == 0 {
		return s.Convert(t, engine.Conversion{DType: d, Copy: true})
	}
	result := axes.transform(s, s.Cast(t, dtype.Complex128), inverse, scale)
	return inOrder(s, s.Cast(result, d), d, axes.inputOrder(t).transformed(axes.dims...))
}

// fourierFromReal is rfft or, as the inverse, ihfft, which is its conjugate.
func fourierFromReal(s *Scope, t *Tensor, axes fourierAxes, norm string, inverse bool) *Tensor {
	if t.DType().IsComplex() {
		panic(errs.New(errs.Runtime, "expected a real signal, got %s", t.DType()))
	}
	d, scale := spectrumType(s, t), func(n int) float64 { return fourierScale(n, norm, inverse) }
	axes = axes.resolve(t, false)
	others, dim, n := axes.splitLast()
	order := axes.inputOrder(t)
	if inverse {
		order = order.transformed(dim).transformed(others.dims...)
	} else {
		order = order.transformed(others.dims...).transformed(dim)
	}
	t = alongAxis(s, s.Cast(t, dtype.Float64), dim, n, func(rows *Tensor) *Tensor { return halfDftOp(s, rows, scale(n)) })
	if t = inOrder(s, s.Cast(others.transform(s, t, false, scale), d), d, order); inverse {
		return ConjPhysical(s, t)
	}
	return t
}

// fourierToReal is hfft or, as the inverse, irfft. The first is the second of the conjugate.
func fourierToReal(s *Scope, t *Tensor, axes fourierAxes, norm string, inverse bool) *Tensor {
	d, scale := spectrumType(s, t), func(n int) float64 { return fourierScale(n, norm, inverse) }
	others, dim, n := axes.resolve(t, true).splitLast()
	spectrum := fourierAxes{inserted(others.dims, 0, dim), inserted(others.lengths, 0, n/2+1)}
	order := spectrum.inputOrder(t).transformed(others.dims...).transformed(dim)
	if !inverse {
		t = Conj(s, t)
	}
	t = others.transform(s, s.Cast(t, dtype.Complex128), true, scale)
	t = alongAxis(s, t, dim, n/2+1, func(rows *Tensor) *Tensor { return realDftOp(s, rows, n, scale(n)) })
	return inOrder(s, t, d.Real(), order)
}

// rowsJob transforms rows of length n, and scales the results.
type rowsJob struct {
	n         int
	scale     float64
	results   hostBatch[float64]
	transform func(plan *spectral.Plan, row int)
}

func (job rowsJob) Run(from, to int) {
	spectral.WithPlan(job.n, func(plan *spectral.Plan) {
		for row := from; row < to; row++ {
			job.transform(plan, row)
			if values := job.results.item(row); job.scale != 1 {
				for i := range values {
					values[i] *= job.scale
				}
			}
		}
	})
}

// transformRows returns rows of the given width and type, each made by a transform of length n from one of t.
func transformRows[In, Out float64 | complex128](s *Scope, t *Tensor, n, width int, scale float64,
	transform func(plan *spectral.Plan, out []Out, in []In)) *Tensor {
	result := s.Empty(withSize(t.Shape(), t.Rank()-1, width), engine.Options{DType: dtype.Of[Out](), Device: hostFor(t)})
	s.Internal().WithValues("fft", 1, func(s *Scope, t []*Tensor) {
		result := t[0]
		ins, outs := vectorsOf[In](t[1]), vectorsOf[Out](result)
		parts := result.DType().Size() / dtype.Float64.Size()
		job := rowsJob{n, scale, hostBatch[float64]{device.Slice[float64](result.Internal().Address(), parts*result.Numel()), 1, parts * width},
			func(plan *spectral.Plan, row int) { transform(plan, outs.item(row), ins.item(row)) }}
		if result.Numel() > 0 {
			pool.For(s.Internal().Context(), job, result.Numel()/width, 2*pool.ScalarCost*n*bits.Len(uint(n)))
		}
	}, result, s.Internal().OnHost(t, dtype.Of[In]()))
	return result
}

func dftImpl(s *Scope, t *Tensor, inverse bool, scale float64) *Tensor {
	n := t.Size(-1)
	return transformRows(s, t, n, n, scale, func(plan *spectral.Plan, out, in []complex128) { plan.Transform(out, in, inverse) })
}

func halfDftImpl(s *Scope, t *Tensor, scale float64) *Tensor {
	return transformRows(s, t, t.Size(-1), t.Size(-1)/2+1, scale, (*spectral.Plan).FromReal)
}

func realDftImpl(s *Scope, t *Tensor, n int, scale float64) *Tensor {
	return transformRows(s, t, n, n, scale, (*spectral.Plan).ToReal)
}

// mirrorCounts returns how often each coefficient of half a spectrum occurs in the whole.
func mirrorCounts(s *Scope, like *Tensor, n int) *Tensor {
	counts := Ones(s, []int{n/2 + 1}, engine.Options{DType: dtype.Float64, Device: like.Device()})
	s.Internal().Fill(Narrow(s, counts, 0, 1, (n-1)/2), dtype.Int(2))
	return counts
}

func halfDftGradient(s *Scope, grad *Tensor, shape []int, scale float64) *Tensor {
	n := shape[len(shape)-1]
	return realDftOp(s, Div(s, grad, mirrorCounts(s, grad, n)), n, scale)
}

// frequencies returns the first count frequencies of n, of which those from negativeFrom on are negative.
func frequencies(s *Scope, n, count, negativeFrom int, spacing float64, options engine.Options) *Tensor {
	d := options.DType.Or(s.FloatDType())
	if strides.Validate([]int{n}); !d.IsInexact() {
		panic(errs.New(errs.Runtime, "frequencies need a floating-point or complex dtype, got %s", d))
	}
	steps := Arange(s, dtype.Int(0), dtype.Int(count), one, engine.Options{DType: dtype.Float64, Device: options.Device})
	steps = Where(s, Lt(s, steps, number(s, negativeFrom)), steps, minus(s, steps, number(s, n)))
	return s.Cast(Mul(s, steps, number(s, 1/(float64(n)*spacing))), d)
}

func fftFftfreqImpl(s *Scope, n int, spacing float64, options engine.Options) *Tensor {
	return frequencies(s, n, n, (n+1)/2, spacing, options)
}

func fftRfftfreqImpl(s *Scope, n int, spacing float64, options engine.Options) *Tensor {
	return frequencies(s, n, n/2+1, n/2+1, spacing, options)
}

func rollHalfway(s *Scope, t *Tensor, dims []int, direction int) *Tensor {
	if dims == nil {
		dims = upTo(t.Rank())
	}
	shifts := make([]int, len(dims))
	for i, dim := range dims {
		shifts[i] = direction * (t.Size(existingDim(t, dim)) / 2)
	}
	return Roll(s, t, shifts, dims)
}
