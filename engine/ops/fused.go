package ops

import (
	"slices"

	"gotensor/engine"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/graph"
)

// layersOf returns the kernels for whole layers on a tensor's device, or nil.
func layersOf(t *Tensor) device.Layers {
	layers, _ := t.Internal().Storage().Backend.(device.Layers)
	return layers
}

// fuses reports whether a layer can run on these tensors as one kernel of [device.Layers].
// All but the first may be nil.
func fuses(tensors ...*Tensor) bool { return fusesAs(tensors[0].DType(), tensors) }

// fusesWidening is fuses for the kernels that widen the half types on any back end.
func fusesWidening(tensors ...*Tensor) bool {
	return !tensors[0].DType().IsFloat8() && fusesAs(tensors[0].DType().Compute(), tensors)
}

func fusesAs(compute dtype.DType, tensors []*Tensor) bool {
	first := tensors[0]
	d := first.DType()
	if k := layersOf(first); k == nil || !k.Fuses(compute) {
		return false
	}
	for _, t := range tensors {
		if t != nil && (t.DType() != d || t.Device() != first.Device() || t.Numel() == 0 || wrapped(t)) {
			return false
		}
	}
	return true
}

// mostLayerOperands is the most operands that a layer's kernel has.
const mostLayerOperands = 12

// layerOperands holds a kernel's operands, with the zero Operand for a missing one.
type layerOperands [mostLayerOperands]device.Operand

// launchLayer is Scope.Launch for tensors that pass fuses. Any of them may be nil.
func launchLayer(s *Scope, kernel string, written int, run func(device.Layers, *device.Context, layerOperands), tensors ...*Tensor) {
	var places [mostLayerOperands]int8
	operands, changed := make([]engine.InternalOperand, 0, mostLayerOperands), 0
	for i, t := range tensors {
		if t != nil {
			places[len(operands)], operands = int8(i), append(operands, operandOf(t))
		}
		if i < written {
			changed = len(operands)
		}
	}
	s.Internal().Launch(kernel, changed, func(l *graph.Launch) {
		var all layerOperands
		for i, operand := range l.Operands {
			all[places[i]] = operand
		}
		run(l.Backend.(device.Layers), l.Context, all)
	}, operands...)
}

// contiguousIfGiven is Scope.Contiguous for a tensor that may be nil.
func contiguousIfGiven(s *Scope, t *Tensor) *Tensor {
	if t == nil {
		return nil
	}
	return s.Contiguous(t)
}

// savable returns t, which may be nil, or a copy if a node might have to save it and can't.
// It serves a fused layer whose steps in PyTorch don't save that input.
func savable(s *Scope, t *Tensor) *Tensor {
	if t == nil || !t.IsInference() || s.NoGrad {
		return t
	}
	return s.Clone(t, engine.PreserveFormat)
}

func savedTensors(b *engine.Backward, count int) []*Tensor {
	saved := make([]*Tensor, count)
	for slot := range saved {
		saved[slot] = b.Saved(slot)
	}
	return saved
}

// differentiateAgain is a fused node's backward step where that needs a graph of its own.
// It runs the layer again, made of operators, on the node's inputs, and differentiates that.
func differentiateAgain(s *Scope, b *engine.Backward, inputs []*Tensor, layer func([]*Tensor) []*Tensor) {
	options := engine.BackwardOptions{RetainGraph: true, CreateGraph: !s.NoGrad}
	call, aliases := s.Enter(""), slices.Clone(inputs)
	defer func(inference bool) { s.Inference = inference }(s.Inference)
	s.Inference = false
	s.SetGradEnabled(true)
	var wanted []int
	for i, t := range inputs {
		if !b.Needs(i) {
			continue
		}
		// An alias keeps apart the gradients of inputs that are one tensor, or made from each other.
		if aliases[i] = Alias(s, t); !options.CreateGraph {
			aliases[i] = s.Detach(t)
			aliases[i].SetRequiresGrad(true)
		}
		wanted, options.Inputs = append(wanted, i), append(options.Inputs, aliases[i])
	}
	var outputs []*Tensor
	for i, result := range layer(aliases) {
		if b.Given(i) && result.RequiresGrad() {
			outputs, options.Seeds = append(outputs, result), append(options.Seeds, b.Grad(i))
		}
	}
	var grads []*Tensor
	if len(outputs) > 0 && len(wanted) > 0 {
		grads = s.Gradients(outputs, options)
	}
	call.Leave(grads...)
	for k, grad := range grads {
		b.Set(wanted[k], grad)
	}
}

// computeOptions describes a tensor beside t, of the type that kernels calculate in for it.
func computeOptions(t *Tensor) engine.Options {
	return engine.Options{DType: t.DType().Compute(), Device: t.Device()}
}
