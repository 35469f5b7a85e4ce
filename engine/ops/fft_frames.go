package ops

import (
	"slices"

	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
)

// framing is how the short-time transforms cut a signal up.
type framing struct {
	size, hop, windowLength int
	// window is padded on both sides to the size.
	window *Tensor
	norm   string
}

func newFraming(s *Scope, t *Tensor, size int, hop, windowLength *int, window *Tensor, normalized bool) framing {
	f := framing{size: size, hop: valueOr(hop, size/4), windowLength: valueOr(windowLength, size)}
	if normalized {
		f.norm = "ortho"
	}
	if f.hop < 1 || f.windowLength < 1 || f.windowLength > size {
		panic(errs.New(errs.Runtime, "hop_length must be positive and win_length from 1 to n_fft, %d, got %d and %d",
			size, f.hop, f.windowLength))
	}
	if requireSignalLength(size); window == nil {
		window = Ones(s, []int{f.windowLength}, engine.Options{DType: t.DType().Real(), Device: t.Device()})
	}
	if !slices.Equal(window.Shape(), []int{f.windowLength}) {
		panic(errs.New(errs.Runtime, "the window must be a vector of win_length, %d, got shape %s", f.windowLength, shapeOf(window)))
	}
	left := (size - f.windowLength) / 2
	f.window = ConstantPadNd(s, window, []int{left, size - f.windowLength - left}, dtype.Int(0))
	return f
}

func stftImpl(s *Scope, signal *Tensor, size int, hop, windowLength *int, window *Tensor, center bool, padMode string,
	normalized bool, onesided, returnComplex dtype.Scalar, alignToWindow bool) *Tensor {
	if requireInexact(signal.DType()); signal.Rank() != 1 && signal.Rank() != 2 {
		panic(errs.New(errs.Runtime, "expected a signal or a batch of them, got shape %s", shapeOf(signal)))
	}
	f := newFraming(s, signal, size, hop, windowLength, window, normalized)
	isComplex := signal.DType().IsComplex() || f.window.DType().IsComplex()
	switch {
	case !isComplex && !returnComplex.Given():
		panic(errs.New(errs.Runtime, "a real signal needs return_complex: pass True, or False for pairs of parts"))
	case center && alignToWindow:
		panic(errs.New(errs.Runtime, "align_to_window needs center=False"))
	case center && padMode == "reflect" && size/2 < signal.Size(-1):
		// Pad would list the place of each element, which for one long row is more work than the copy.
		mirrored := func(start int) *Tensor { return Flip(s, Narrow(s, signal, -1, start, size/2), []int{-1}) }
		signal = Cat(s, []*Tensor{mirrored(1), signal, mirrored(signal.Size(-1) - 1 - size/2)}, -1)
	case center:
		signal = Select(s, Pad(s, Unsqueeze(s, signal, 0), []int{size / 2, size / 2}, padMode, nil), 0, 0)
	}
	if size > signal.Size(-1) {
		panic(errs.New(errs.Runtime, "n_fft, %d, is more than the signal's length, %d", size, signal.Size(-1)))
	}
	if margin := size - f.windowLength; alignToWindow {
		signal = ConstantPadNd(s, signal, []int{margin / 2, margin - margin/2}, dtype.Int(0))
	}
	transform := FftFft
	if onesided.Given() && onesided.Bool() || !onesided.Given() && !isComplex {
		transform = FftRfft
	}
	spectra := MT(s, transform(s, Mul(s, Unfold(s, signal, -1, size, f.hop), f.window), nil, -1, f.norm))
	if returnComplex.Given() && !returnComplex.Bool() {
		return ViewAsReal(s, spectra)
	}
	return spectra
}

// overlapAdd sums rows that each start a hop after the one before.
func (f framing) overlapAdd(s *Scope, frames *Tensor) *Tensor {
	const leastHop, mostOverlaps = 8, 32
	count := frames.Size(-2)
	signal := s.Zeros(batchShape(frames, f.size+f.hop*(count-1)), frames.Options())
	if !mayRecord(s, frames) && f.hop >= leastHop && f.size <= mostOverlaps*f.hop {
		// Within a hop's width, no two frames overlap. The last columns come first, so that each sum is in the frames' order.
		targets := Unfold(s, signal, -1, f.size, f.hop)
		for first := (f.size - 1) / f.hop * f.hop; first >= 0; first -= f.hop {
			width := min(f.hop, f.size-first)
			AddInPlace(s, Narrow(s, targets, -1, first, width), Narrow(s, frames, -1, first, width), one)
		}
		return signal
	}
	places := Unfold(s, positions(s, signal.Size(-1), frames), 0, f.size, f.hop)
	return IndexAdd(s, signal, -1, Flatten(s, places, 0, 1), Flatten(s, frames, -2, -1), one)
}

// framesOf inverts each column of spectra, into a row.
func (f framing) framesOf(s *Scope, spectra *Tensor, onesided dtype.Scalar, wantComplex bool) *Tensor {
	bins, halved := f.size, spectra.Size(-2) != f.size
	if onesided.Given() {
		halved = onesided.Bool()
	}
	if halved {
		bins = f.size/2 + 1
	}
	switch {
	case spectra.Size(-2) != bins:
		panic(errs.New(errs.Runtime, "expected %d frequencies for an n_fft of %d, got shape %s", bins, f.size, shapeOf(spectra)))
	case wantComplex && halved:
		panic(errs.New(errs.Runtime, "a onesided spectrum is that of a real signal, but return_complex is set"))
	case wantComplex:
		return FftIfft(s, MT(s, spectra), nil, -1, f.norm)
	case f.window.DType().IsComplex():
		panic(errs.New(errs.Runtime, "a complex window needs return_complex"))
	}
	return FftIrfft(s, MT(s, spectra), &f.size, -1, f.norm)
}

func istftImpl(s *Scope, spectra *Tensor, size int, hop, windowLength *int, window *Tensor, center, normalized bool,
	onesided dtype.Scalar, length *int, returnComplex bool) *Tensor {
	const leastWeight = 1e-11
	if !spectra.DType().IsComplex() || spectra.Rank() != 2 && spectra.Rank() != 3 || spectra.Numel() == 0 {
		panic(errs.New(errs.Runtime, "expected complex spectra in 2 or 3 dimensions, none empty, got a %s tensor of shape %s",
			spectra.DType(), shapeOf(spectra)))
	}
	f := newFraming(s, spectra, size, hop, windowLength, window, normalized)
	if f.hop > f.windowLength {
		panic(errs.New(errs.Runtime, "hop_length, %d, can't be more than win_length, %d", f.hop, f.windowLength))
	}
	signal := f.overlapAdd(s, Mul(s, f.framesOf(s, spectra, onesided, returnComplex), f.window))
	weights := f.overlapAdd(s, s.Expand(Mul(s, f.window, f.window), []int{spectra.Size(-1), size}))
	start := 0
	if center {
		start = size / 2
	}
	if length == nil {
		length = new(signal.Size(-1) - 2*start)
	}
	if *length < 1 {
		panic(errs.New(errs.Runtime, "the signal's length must be positive, got %d", *length))
	}
	kept := min(*length, signal.Size(-1)-start)
	signal, weights = Narrow(s, signal, -1, start, kept), Narrow(s, weights, -1, start, kept)
	requireAll(s, LogicalNot(s, Lt(s, Min(s, Abs(s, weights)), number(s, leastWeight))),
		"the windows leave out part of the signal, so it can't be recovered")
	return fitRows(s, Div(s, signal, weights), *length)
}
