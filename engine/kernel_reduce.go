package engine

import (
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/graph"
)

// reductions holds the launch function of each kind of reduction. They are made once, since making a
// closure allocates.
var reductions = func() (launches [device.Min + 1]func(*graph.Launch)) {
	for op := range device.Fold(len(launches)) {
		launches[op] = func(l *graph.Launch) { l.Backend.Reduce(l.Context, op, l.Operands[0], l.Operands[1]) }
	}
	return launches
}()

// Reduce reduces the tensor in over the dimensions in which out has size 1, unseen by autograd. Over no
// elements, a product or a minimum is 1, and the others are 0.
func (s InternalScope) Reduce(op device.Fold, out, in *Tensor) {
	switch {
	case out.Numel() == 0:
	case in.dtype.IsComplex() != out.dtype.IsComplex():
		s.Reduce(op, out, s.snapshotAs(in, out.dtype))
	case in.Numel() > 0:
		kind := graph.Reduction
		if out.dtype.IsComplex() || out.dtype == dtype.Uint64 {
			kind = graph.Opaque
		}
		s.launchAs(kind, op, "reduce", 1, reductions[op], []InternalOperand{out.Internal().Operand(), in.Internal().Operand()})
	case op == device.Product || op == device.Min:
		s.Fill(out, dtype.Int(1))
	default:
		s.Fill(out, dtype.Int(0))
	}
}

// ReduceAs is Reduce into a row-major tensor, seen in a shape that has in's rank.
func (s InternalScope) ReduceAs(op device.Fold, out *Tensor, shape []int, in *Tensor) {
	if out.dtype != in.dtype || !in.dtype.IsFloat() || in.Numel() == 0 || s.recorder != nil {
		s.Reduce(op, s.View(out, Geometry{Shape: shape, Offset: out.offset}), in)
		return
	}
	l := s.layoutOf(shape, nil)
	operands := [2]InternalOperand{out.Internal().Operand(), in.Internal().Operand()}
	operands[0].Shape, operands[0].Strides = l.shape, l.strides
	s.launchAs(graph.Reduction, op, "reduce", 1, reductions[op], operands[:])
}
