package ops

import (
	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// Tensors as the operands of kernels.

// reshaped returns a contiguous tensor as a kernel's operand of another shape.
func reshaped(t *Tensor, shape []int) engine.InternalOperand {
	return operandOf(t).As(shape, strides.Contiguous(shape))
}

// along returns t as the operand of a kernel that works along a dimension, which a scalar lacks.
func along(t *Tensor) engine.InternalOperand {
	if t.Rank() == 0 {
		return reshaped(t, []int{1})
	}
	return operandOf(t)
}

// itemsPerChunk returns how many items, of some elements like t's, an operator should take at a
// time. On the CPU a chunk should stay in the cache, and on a GPU it should fill it.
func itemsPerChunk(t *Tensor, elements int) int {
	bytes := 2 << 20
	if onMeta(t) {
		bytes = 1 << 56
	} else if !t.Device().OnHost() {
		bytes = 256 << 20
	}
	return max(bytes/max(elements*t.DType().Size(), 1), 1)
}

// offers reports whether t has elements that a kernel can read as they are, and its back end has an optional interface.
func offers[Interface any](t *Tensor) bool {
	if d := t.DType(); wrapped(t) || t.Numel() == 0 || d.IsComplex() || d == dtype.Uint64 {
		return false
	}
	_, able := t.Internal().Storage().Backend.(Interface)
	return able
}
