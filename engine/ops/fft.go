package ops

import (
	"math"
	"slices"

	"gotensor/engine"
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

// fourierScale returns the factor for a transform of n elements.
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

// scale returns the factor for a transform over the axes.
func (a fourierAxes) scale(norm string, inverse bool) float64 {
	return fourierScale(strides.Count(a.lengths), norm, inverse)
}

// fitted cuts t, or pads it with zeros, to the axes' lengths.
func (a fourierAxes) fitted(s *Scope, t *Tensor) *Tensor {
	for i, dim := range a.dims {
		if t.Size(dim) != a.lengths[i] {
			t = Transpose(s, fitRows(s, Transpose(s, t, dim, -1), a.lengths[i]), dim, -1)
		}
	}
	return t
}

func fourierComplex(s *Scope, t *Tensor, axes fourierAxes, norm string, inverse bool) *Tensor {
	d := spectrumType(s, t)
	if axes = axes.resolve(t, false); len(axes.dims) == 0 {
		return s.Convert(t, engine.Conversion{DType: d, Copy: true})
	}
	return axes.inputOrder(t).transformed(axes.dims...).apply(s, axes.fitted(s, s.Cast(t, inexactType(s, t.DType()))), func(t *Tensor) *Tensor {
		return dftOp(s, t, len(axes.dims), inverse, axes.scale(norm, inverse))
	})
}

// fourierFromReal is rfft or, as the inverse, ihfft, which is its conjugate.
func fourierFromReal(s *Scope, t *Tensor, axes fourierAxes, norm string, inverse bool) *Tensor {
	if t.DType().IsComplex() {
		panic(errs.New(errs.Runtime, "expected a real signal, got %s", t.DType()))
	}
	d := spectrumType(s, t)
	axes = axes.resolve(t, false)
	others, dim, _ := axes.splitLast()
	order := axes.inputOrder(t)
	t = order.transformed(others.dims...).transformed(dim).apply(s, axes.fitted(s, s.Cast(t, d.Real())), func(t *Tensor) *Tensor {
		return halfDftOp(s, t, len(axes.dims), axes.scale(norm, inverse))
	})
	if inverse {
		return ConjPhysical(s, inOrder(s, t, d, order.transformed(dim).transformed(others.dims...)))
	}
	return t
}

// fourierToReal is hfft or, as the inverse, irfft. The first is the second of the conjugate.
func fourierToReal(s *Scope, t *Tensor, axes fourierAxes, norm string, inverse bool) *Tensor {
	d := spectrumType(s, t)
	axes = axes.resolve(t, true)
	others, dim, n := axes.splitLast()
	spectrum := fourierAxes{inserted(others.dims, 0, dim), inserted(others.lengths, 0, n/2+1)}
	order := spectrum.inputOrder(t).transformed(others.dims...).transformed(dim)
	if t = s.Cast(t, d); !inverse {
		t = Conj(s, t)
	}
	return order.apply(s, spectrum.fitted(s, t), func(t *Tensor) *Tensor { return realDftOp(s, t, len(axes.dims), n, axes.scale(norm, inverse)) })
}

// mirrorCounts returns how often each coefficient of half a spectrum occurs in the whole.
func mirrorCounts(s *Scope, like *Tensor, n int) *Tensor {
	counts := Ones(s, []int{n/2 + 1}, engine.Options{DType: like.DType().Real(), Device: like.Device()})
	s.Internal().Fill(Narrow(s, counts, 0, 1, (n-1)/2), dtype.Int(2))
	return counts
}

func halfDftGradient(s *Scope, grad *Tensor, shape []int, rank int, scale float64) *Tensor {
	n := shape[len(shape)-1]
	// As real numbers, the parts are scaled far more quickly.
	shares := s.Contiguous(s.Expand(Unsqueeze(s, Reciprocal(s, mirrorCounts(s, grad, n)), -1), []int{n/2 + 1, 2}))
	return realDftOp(s, ViewAsComplex(s, Mul(s, ViewAsReal(s, ResolveConj(s, grad)), shares)), rank, n, scale)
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
