package ops

import (
	"slices"

	"gotensor/engine"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

var cellKinds = map[string]device.Cell{"LSTM": device.LSTM, "GRU": device.GRU, "RNN_TANH": device.ElmanTanh, "RNN_RELU": device.ElmanRelu}

// recurrence is a layer's walk over packed sequences, of which each step has sizes[i].
type recurrence struct {
	kind    device.Cell
	sizes   []int
	reverse bool
	// padded is set for a layer's sequences of one length, as opposed to packed ones or a cell's step.
	padded bool
}

// recurrent holds a layer's tensors. The cell state and the biases may be nil.
type recurrent struct{ data, hidden, cell, inputWeight, hiddenWeight, inputBias, hiddenBias *Tensor }

func (x recurrent) list() []*Tensor {
	return []*Tensor{x.data, x.hidden, x.cell, x.inputWeight, x.hiddenWeight, x.inputBias, x.hiddenBias}
}

func recurImpl(s *Scope, mode string, data *Tensor, sizes []int, reverse bool, hidden, cell, inputWeight, hiddenWeight, inputBias, hiddenBias, projection *Tensor, padded bool) []*Tensor {
	kind, known := cellKinds[mode]
	if !known || (kind == device.LSTM) != (cell != nil) {
		panic(errs.New(errs.Value, "%q is not a recurrent layer with these states", mode))
	}
	requireRank("the data", data, 2)
	requireRank("the hidden state", hidden, 2)
	total := 0
	for _, size := range sizes {
		if total += size; size < 0 || size > hidden.Size(0) {
			panic(errs.New(errs.Runtime, "a step has %d sequences, but the state has %d", size, hidden.Size(0)))
		}
	}
	if total != data.Size(0) || len(sizes) == 0 {
		panic(errs.New(errs.Runtime, "the batch sizes %s don't add up to the data's %d rows", strides.Format(sizes), data.Size(0)))
	}
	r, x := recurrence{kind, slices.Clone(sizes), reverse, padded}, recurrent{data, hidden, cell, inputWeight, hiddenWeight, inputBias, hiddenBias}
	if projection == nil && !s.Internal().CountsFlops() && r.fits(x) {
		return r.fused(s, x)
	}
	return r.byOperators(s, x, projection)
}

func (r recurrence) byOperators(s *Scope, x recurrent, projection *Tensor) []*Tensor {
	// One product for all steps is much faster than one for each.
	steps := SplitSizes(s, Linear(s, x.data, x.inputWeight, x.inputBias), r.sizes, 0)
	outputs, state := make([]*Tensor, len(steps)), []*Tensor{x.hidden}
	if x.cell != nil {
		state = append(state, x.cell)
	}
	order := slices.All(steps)
	if r.reverse {
		order = slices.Backward(steps)
	}
	for i, fromInput := range order {
		call, active, idle := s.Enter(""), r.sizes[i], x.hidden.Size(0)-r.sizes[i]
		moved := slices.Clone(state)
		for k := 0; k < len(state) && idle > 0; k++ {
			moved[k] = Narrow(s, state[k], 0, 0, active)
		}
		// Under autocast, the states keep more precision than the weights have.
		r.advance(s, moved, fromInput, Linear(s, s.Cast(moved[0], x.hiddenWeight.DType()), x.hiddenWeight, x.hiddenBias))
		if projection != nil {
			moved[0] = Linear(s, s.Cast(moved[0], projection.DType()), projection, nil)
		}
		outputs[i] = moved[0]
		// The sequences that have ended, or in reverse haven't begun, keep their state.
		for k := 0; k < len(state) && idle > 0; k++ {
			moved[k] = Cat(s, []*Tensor{moved[k], Narrow(s, state[k], 0, active, idle)}, 0)
		}
		state = moved
		call.Leave(append(moved, outputs[i])...)
	}
	return slices.Insert(state, 0, Cat(s, outputs, 0))
}

// advance replaces the states with the next ones.
func (r recurrence) advance(s *Scope, state []*Tensor, fromInput, fromHidden *Tensor) {
	n := state[len(state)-1].Size(-1)
	switch r.kind {
	case device.LSTM:
		gates := SplitSizes(s, plus(s, fromInput, fromHidden), []int{n, n, n, n}, -1)
		state[1] = Addcmul(s, Mul(s, Sigmoid(s, gates[1]), state[1]), Sigmoid(s, gates[0]), Tanh(s, gates[2]), one)
		state[0] = Mul(s, Sigmoid(s, gates[3]), Tanh(s, state[1]))
	case device.GRU:
		inputs, hiddens := SplitSizes(s, fromInput, []int{2 * n, n}, -1), SplitSizes(s, fromHidden, []int{2 * n, n}, -1)
		gates := SplitSizes(s, Sigmoid(s, plus(s, inputs[0], hiddens[0])), []int{n, n}, -1)
		candidate, d := Tanh(s, Addcmul(s, inputs[1], gates[0], hiddens[1], one)), resultType(s, gates[1], state[0])
		state[0] = Lerp(s, s.Cast(candidate, d), s.Cast(state[0], d), s.Cast(gates[1], d))
	case device.ElmanTanh:
		state[0] = Tanh(s, plus(s, fromInput, fromHidden))
	default:
		state[0] = Relu(s, plus(s, fromInput, fromHidden))
	}
}

// fits reports whether the fused kernel takes these tensors.
func (r recurrence) fits(x recurrent) bool {
	has := func(t *Tensor, shape ...int) bool { return t == nil || slices.Equal(t.Shape(), shape) }
	n := x.hidden.Size(-1)
	width := r.kind.Gates() * n
	return fuses(x.list()...) && !slices.Contains(r.sizes, 0) && has(x.hidden, slices.Max(r.sizes), n) && has(x.cell, x.hidden.Shape()...) &&
		has(x.inputWeight, width, x.data.Size(-1)) && has(x.hiddenWeight, width, n) && has(x.inputBias, width) && has(x.hiddenBias, width)
}

// placed returns the kernel's description, from the two states, the gates, the two records and the weight.
func (r recurrence) placed(o []device.Operand) device.Recurrence {
	return device.Recurrence{
		Kind: r.kind, Sizes: r.sizes, Reverse: r.reverse,
		Hidden: o[0], Cell: o[1], Gates: o[2], Before: o[3], Kept: o[4], Weight: o[5],
	}
}

// fused is one node, so that each weight's gradient is one product for all steps.
func (r recurrence) fused(s *Scope, x recurrent) []*Tensor {
	inputs, shape := x.list(), []int{x.data.Size(0), x.hidden.Size(1)}
	var node *engine.Node
	var cell, before, kept *Tensor
	if s.Tracks(inputs...) {
		node, before = s.NewNode("RecurrenceBackward0", inputs...), s.Empty(shape, x.data.Options())
		if r.kind.Gates() > 1 {
			kept = s.Empty(shape, x.data.Options())
		}
	}
	call := s.Enter("")
	s.SetGradEnabled(false)
	results := []*Tensor{s.Empty(shape, x.data.Options()), packedCopy(s, x.hidden)}
	if x.cell != nil {
		cell = packedCopy(s, x.cell)
		results = append(results, cell)
	}
	gates := Linear(s, x.data, x.inputWeight, x.inputBias)
	launchLayer(s, "recur", 6, func(k device.Layers, c *device.Context, o layerOperands) {
		k.Recur(c, o[0], o[7], r.placed(o[1:]))
	}, results[0], results[1], cell, gates, before, kept, s.Contiguous(x.hiddenWeight), contiguousIfGiven(s, x.hiddenBias))
	if node != nil {
		node.Attach(results...)
		// Only there does PyTorch's backward pass see a weight's new data: elsewhere it saves views.
		save := node.Internal().SaveData
		if r.kind == device.LSTM && r.padded && x.data.DType() == dtype.Float32 && x.data.Device().IsCPU() {
			save = node.Save
		}
		for slot, t := range append(inputs, gates, before, kept) {
			save(slot, t)
		}
		node.Backward = r.backward
	}
	call.Leave(results...)
	return results
}

func (r recurrence) backward(s *Scope, b *engine.Backward) {
	unpack := func(t []*Tensor) recurrent { return recurrent{t[0], t[1], t[2], t[3], t[4], t[5], t[6]} }
	saved := savedTensors(b, 10)
	x, gates, before, kept := unpack(saved), saved[7], saved[8], saved[9]
	if !s.NoGrad || !r.fits(x) || !fuses(gates, x.data) || x.hidden.Size(1) != before.Size(1) {
		differentiateAgain(s, b, saved[:7], func(t []*Tensor) []*Tensor { return r.byOperators(s, unpack(t), nil) })
		return
	}
	var grad, cell, ofHidden *Tensor
	ofInput, hidden := s.Empty(gates.Shape(), gates.Options()), packedCopy(s, b.Grad(1))
	if b.Given(0) {
		grad = s.Contiguous(b.Grad(0))
	}
	switch r.kind {
	case device.LSTM:
		cell = packedCopy(s, b.Grad(2))
	case device.GRU:
		ofHidden = s.Empty(gates.Shape(), gates.Options())
	}
	launchLayer(s, "recur_gradient", 4, func(k device.Layers, c *device.Context, o layerOperands) {
		k.RecurGradient(c, o[0], o[1], o[8], r.placed(o[2:]))
	}, ofInput, ofHidden, hidden, cell, gates, before, kept, s.Contiguous(x.hiddenWeight), grad)
	if ofHidden == nil {
		ofHidden = ofInput
	}
	for i, gradient := range []func() *Tensor{
		func() *Tensor { return Mm(s, ofInput, x.inputWeight) },
		func() *Tensor { return hidden },
		func() *Tensor { return cell },
		func() *Tensor { return Mm(s, T(s, ofInput), x.data) },
		func() *Tensor { return Mm(s, T(s, ofHidden), before) },
		func() *Tensor { return SumDim(s, ofInput, []int{0}, false, dtype.None) },
		func() *Tensor { return SumDim(s, ofHidden, []int{0}, false, dtype.None) },
	} {
		if b.Needs(i) {
			b.Set(i, gradient())
		}
	}
}
