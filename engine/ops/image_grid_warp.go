package ops

import (
	"math"
	"slices"

	"gotensor/engine"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/graph"
	"gotensor/engine/ops/internal/warp"
	"gotensor/engine/strides"
)

// warpGeometry returns nil unless package warp takes a sampling. Grad is nil in the forward pass.
// The package can't be differentiated, so a backward pass that autograd records is left to operators.
func warpGeometry(s *Scope, self, grid, grad *Tensor, mode, padding string, aligned bool) *warp.Geometry {
	// Beyond this, a float32 no longer holds each pixel's place.
	const longestSide = 1 << 23
	sizes := slices.Clone(self.Shape()[2:])
	if slices.Max(sizes) > longestSide || strides.Count(sizes) > math.MaxInt32 || self.Numel() == 0 || grid.Numel() == 0 || !mixesTaps(self, 1) || wrapped(grid) ||
		grad != nil && (wrapped(grad) || s.Tracks(self, grid, grad)) {
		return nil
	}
	return &warp.Geometry{
		Batch: self.Size(0), Channels: self.Size(1), Points: strides.Count(grid.Shape()[1 : grid.Rank()-1]), Sizes: sizes,
		Filter: gridFilters[mode], Padding: warp.Padding(slices.Index(gridPaddings, padding)), Aligned: aligned,
	}
}

// A warpPass is one of package warp's functions.
type warpPass int

const (
	warpValues warpPass = iota
	warpImageGradient
	warpPointGradient
)

// run returns a pass's result, in the compute type, from the operands that its function reads.
func (pass warpPass) run(s *Scope, g *warp.Geometry, shape []int, inputs ...*Tensor) *Tensor {
	compute, run := inputs[0].DType().Compute(), runWarp[float32]
	if compute == dtype.Float64 {
		run = runWarp[float64]
	}
	result := s.Empty(shape, engine.Options{DType: compute, Device: inputs[0].Device()})
	operands := []engine.InternalOperand{operandOf(result)}
	for _, input := range inputs {
		operands = append(operands, operandOf(s.Contiguous(s.Cast(input, compute))))
	}
	s.Internal().Launch("warp", 1, func(l *graph.Launch) { run(l, pass, g) }, operands...)
	return result
}

func runWarp[T simd.Float](l *graph.Launch, pass warpPass, g *warp.Geometry) {
	operand := func(i int) []T { return device.Slice[T](l.Operands[i].Addr, strides.Count(l.Operands[i].Shape)) }
	switch pass {
	case warpValues:
		warp.Sample(l.Context, g, operand(0), operand(1), operand(2))
	case warpImageGradient:
		warp.ImageGradient(l.Context, g, operand(0), operand(1), operand(2))
	default:
		warp.PointGradient(l.Context, g, operand(0), operand(1), operand(2), operand(3))
	}
}
