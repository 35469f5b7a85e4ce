package ops

import (
	"math"
	"slices"

	"gotensor/engine"
	"gotensor/engine/cpu/memory"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// alignments is the lattice of connectionist temporal classification. A sample's states are its
// labels with a blank before, between and after them. A step of time takes the whole batch at once.
type alignments struct {
	// states holds each state's class, as (batch, state), padded with blanks.
	states *Tensor
	// frames and last are each sample's number of steps and its last state, as (batch, 1).
	frames, last *Tensor
}

func ctcLossImpl(s *Scope, logProbs, targets *Tensor, frames, lengths []int, blank int, reduction string, zeroInfinity bool) *Tensor {
	requireFloat(logProbs.DType())
	batch := logProbs
	if logProbs.Rank() == 2 {
		batch = Unsqueeze(s, logProbs, 1)
	}
	requireRank("log_probs", batch, 3)
	a := newAlignments(s, batch, targets, frames, lengths, blank)
	losses := a.losses(s, s.Cast(batch, batch.DType().Compute()), zeroInfinity)
	if reduction == "mean" {
		losses = Div(s, losses, ClampMin(s, FloorDivide(s, Flatten(s, a.last, 0, 1), number(s, 2)), number(s, 1)))
	}
	if logProbs.Rank() == 2 {
		losses = Squeeze(s, losses)
	}
	return s.Cast(reduceLoss(s, losses, reduction), logProbs.DType())
}

func listedLengths(s *Scope, lengths *Tensor) []int {
	if lengths.DType().IsInexact() {
		panic(errs.New(errs.Runtime, "lengths must be integers, got %s", lengths.DType()))
	}
	memory.Require(lengths.Numel(), 32)
	var list []int
	for _, length := range engine.ToSlice[int64](s, lengths) {
		list = append(list, int(length))
	}
	return list
}

func newAlignments(s *Scope, logProbs, targets *Tensor, frames, lengths []int, blank int) alignments {
	steps, count, classes := logProbs.Size(0), logProbs.Size(1), logProbs.Size(2)
	switch {
	case logProbs.Numel() == 0 || blank < 0 || blank >= classes:
		panic(errs.New(errs.Runtime, "log_probs of shape %s is empty or has no class %d for the blank", shapeOf(logProbs), blank))
	case len(frames) != count || len(lengths) != count:
		panic(errs.New(errs.Runtime, "expected %d input and target lengths, got %d and %d", count, len(frames), len(lengths)))
	case slices.Min(frames) < 0 || slices.Max(frames) > steps:
		panic(errs.New(errs.Runtime, "input lengths must be from 0 to %d, got %s", steps, strides.Format(frames)))
	case targets.Rank() != 1 && (targets.Rank() != 2 || targets.Size(0) != count),
		slices.Min(lengths) < 0 || slices.Max(lengths) > targets.Size(-1):
		panic(errs.New(errs.Runtime, "targets of shape %s don't hold sequences of lengths %s", shapeOf(targets), strides.Format(lengths)))
	}
	column := func(values []int) *Tensor {
		wide := make([]int64, count)
		for i, value := range values {
			wide[i] = int64(value)
		}
		return moveTo(s, engine.FromSlice(s, wide, count, 1), logProbs.Device())
	}
	sizes, longest := column(lengths), slices.Max(lengths)
	labels := s.Convert(s.Detach(targets), engine.Conversion{DType: dtype.Int64, Device: logProbs.Device()})
	listed := Lt(s, positions(s, longest, labels), sizes)
	if labels.Rank() == 1 {
		total := 0
		for _, length := range lengths {
			total += length
		}
		if total != labels.Numel() {
			panic(errs.New(errs.Runtime, "the target lengths add up to %d, but there are %d targets", total, labels.Numel()))
		}
		starts := minus(s, Cumsum(s, sizes, 0, dtype.None), sizes)
		labels = Index(s, labels, []*Tensor{Mul(s, plus(s, starts, positions(s, longest, labels)), listed)})
	}
	states := Full(s, []int{count, 2*longest + 1}, dtype.Int(blank), labels.Options())
	s.Internal().Copy(sliceImpl(s, states, 1, 1, 2*longest+1, 2), Where(s, listed, Narrow(s, labels, 1, 0, longest), number(s, blank)), false)
	return alignments{states, column(frames), Mul(s, sizes, number(s, 2))}
}

// spread repeats the states' classes for each step of time.
func (a alignments) spread(s *Scope, logProbs *Tensor) *Tensor {
	return s.Expand(a.states, inserted(a.states.Shape(), 0, logProbs.Size(0)))
}

// forwardPaths returns the log-probability of being in each state after 0, 1, ... steps. The places hold
// that of emitting each state's class at each step. They are read into the result, which replaces them in turn.
func forwardPaths(s *Scope, emitted *places, states *Tensor) *Tensor {
	steps, width, never := emitted.shape[0], states.Size(1), dtype.Float(math.Inf(-1))
	// Two states that are never reached stand before the first.
	paths := Full(s, []int{steps + 1, states.Size(0), width + 2}, never, emitted.of.Options())
	skipping, advancing, staying := Narrow(s, paths, 2, 0, width), Narrow(s, paths, 2, 1, width), Narrow(s, paths, 2, 2, width)
	s.Internal().Fill(Select(s, Select(s, staying, 0, 0), 1, 0), dtype.Int(0))
	differs := Ne(s, states, Narrow(s, ConstantPadNd(s, states, []int{2, 0}, dtype.Int(-1)), 1, 0, width))
	emitted.readInto(s, Narrow(s, staying, 0, 1, steps))
	for t := range steps {
		call := s.Enter("")
		skip := Where(s, differs, Select(s, skipping, 0, t), s.Number(never))
		next := Select(s, staying, 0, t+1)
		s.Internal().Copy(next, ctcStepOp(s, Select(s, staying, 0, t), Select(s, advancing, 0, t), skip, next), false)
		call.Leave()
	}
	return staying
}

func (a alignments) losses(s *Scope, logProbs *Tensor, zeroInfinity bool) *Tensor {
	var node *engine.Node
	if s.Tracks(logProbs) {
		node = s.NewNode("CtcLossBackward0", logProbs)
	}
	call := s.Enter("")
	s.SetGradEnabled(false)
	zero, never := number(s, 0), number(s, math.Inf(-1))
	paths := forwardPaths(s, placesAlong(s, logProbs, 2, a.spread(s, logProbs)), a.states)
	samples := trailedBy(s, positions(s, logProbs.Size(1), logProbs), 1)
	endingIn := func(state *Tensor) *Tensor {
		return Where(s, Lt(s, state, zero), never, Index(s, paths, []*Tensor{a.frames, samples, state}))
	}
	likelihoods := ctcStepOp(s, endingIn(a.last), endingIn(minus(s, a.last, number(s, 1))), never, zero)
	dropped := LogicalAnd(s, Eq(s, likelihoods, never), s.Number(dtype.Truth(zeroInfinity)))
	losses := Where(s, Flatten(s, dropped, 0, 1), zero, Neg(s, Flatten(s, likelihoods, 0, 1)))
	if node != nil {
		node.Attach(losses)
		node.Save(0, a.gradient(s, logProbs, paths, likelihoods, dropped))
		node.Save(1, logProbs)
		node.Backward = ctcBackward
	}
	call.Leave(losses)
	return losses
}

// gradient is that of the losses with respect to the logits behind logProbs. A log_softmax passes it on unchanged.
func (a alignments) gradient(s *Scope, logProbs, paths, likelihoods, dropped *Tensor) *Tensor {
	steps, zero := logProbs.Size(0), number(s, 0)
	// The paths from a state to the end are the forward ones of the reversed sample.
	timeLeft := minus(s, a.frames, plus(s, trailedBy(s, positions(s, steps, paths), 2), number(s, 1)))
	statesLeft := minus(s, a.last, positions(s, a.states.Size(1), paths))
	times, samples, states := ClampMin(s, timeLeft, zero), trailedBy(s, positions(s, logProbs.Size(1), paths), 1), ClampMin(s, statesLeft, zero)
	reversed := Index(s, a.states, []*Tensor{samples, states})
	back := Narrow(s, forwardPaths(s, placesOfIndices(s, logProbs, []*Tensor{times, samples, reversed}), reversed), 0, 1, steps)
	const temporariesPerState = 8
	start, count := 0, max(piecesFor(back, temporariesPerState), piecesFor(logProbs, temporariesPerState))
	return joined(s, cut(s, logProbs, 0, count), 0, func(piece *Tensor) *Tensor {
		now := func(t *Tensor) *Tensor { return Narrow(s, t, 0, start, piece.Size(0)) }
		classes := a.spread(s, piece)
		through := plus(s, now(Narrow(s, paths, 0, 1, steps)), Index(s, back, []*Tensor{now(times), samples, states}))
		shares := Where(s, Lt(s, statesLeft, zero), zero, Exp(s, minus(s, minus(s, through, likelihoods), Gather(s, piece, 2, classes, false))))
		unused := LogicalOr(s, Lt(s, now(timeLeft), zero), dropped)
		start += piece.Size(0)
		return Where(s, unused, zero, minus(s, Exp(s, piece), scatterIntoZeros(s, shares, piece.Shape(), 2, classes)))
	})
}

func ctcBackward(s *Scope, b *engine.Backward) {
	slopes := b.Saved(0)
	if logProbs := b.Saved(1); s.Tracks(logProbs) {
		slopes = s.Detach(slopes)
		node := s.NewNode("CtcLossBackwardBackward0", logProbs)
		node.Backward = func(*Scope, *engine.Backward) {
			panic(errs.New(errs.NotImplemented, "ctc_loss has no second derivative"))
		}
		node.Attach(slopes)
	}
	b.Set(0, Mul(s, slopes, trailedBy(s, b.Grad(0), 1)))
}
