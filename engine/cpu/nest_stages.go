package cpu

import (
	"slices"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/strides"
)

// Each kind of stage adds up its terms in a block just as its kernel would over all rows.

// kernel returns what runs the stage on a block of some shape.
func (s *nestedStage) kernel(c *device.Context, shape []int) blockKernel {
	switch s.Kind {
	case device.RowFold:
		return rowFoldKernel(s.Fold, shape, s.operands)
	case device.TotalFold:
		return s.total.kernel(strides.Count(shape))
	case device.ProductStage:
		return productKernel(shape, s.operands)
	default:
		chain := s.chainOn(c, shape)
		return func(_ *device.Context, addresses []uintptr, numbers []dtype.Scalar) {
			chainJob{chain, addresses, numbers}.Run(0, chain.count)
		}
	}
}

func (s *nestedStage) cost(shape []int) int {
	if s.Chain != nil {
		return strides.Count(shape) * len(s.Chain.Links)
	}
	return strides.Count(shape)
}

func (s *nestedStage) chainOn(c *device.Context, shape []int) *fused {
	chain := &device.Chain{Shape: shape, In: slices.Clone(s.Chain.In), Links: s.Chain.Links, Out: slices.Clone(s.Chain.Out)}
	for i := range chain.In {
		chain.In[i].Strides = s.operands[i].Strides
	}
	for i := range chain.Out {
		chain.Out[i].Strides = s.operands[len(chain.In)+i].Strides
	}
	return backend{}.Fuse(c, chain).(*fused)
}

// foldOperands returns a fold's operands as Reduce sees them once it has merged their axes.
func foldOperands(shape []int, inSteps, outSteps []int, from, to dtype.DType) (out, in device.Operand) {
	out = device.Operand{Shape: slices.Clone(shape), Strides: outSteps, DType: to}
	for axis, step := range outSteps {
		if step == 0 {
			out.Shape[axis] = 1
		}
	}
	return mergeAxes(new(tiling), out, device.Operand{Shape: shape, Strides: inSteps, DType: from})
}

func wholeFold(stage *device.Stage) (out, in device.Operand) {
	from, to := stage.Operands[0], stage.Operands[1]
	return foldOperands(stage.Shape, from.Strides, to.Strides, from.DType, to.DType)
}

// foldsRowsAlike reports whether Reduce would fold each lane by itself, as one array.
func foldsRowsAlike(stage *device.Stage) bool {
	out, in := wholeFold(stage)
	axis, folded := longestFolded(out, in)
	r := newReduction(stage.Fold, out, in, axis)
	// If another axis has a stride of 1 too, as sliding windows do, Reduce may take the axes in another order than the stage's.
	return folded == 1 && axis == len(in.Shape)-1 && slices.Index(in.Strides, 1) == axis && !slices.Contains(in.Strides, 0) &&
		in.Shape[axis] >= shortLane && r.segment == in.Shape[axis] && r.manyLanes && strides.Count(in.Shape) > fewElements
}

func rowFoldKernel(op device.Fold, shape []int, operands []device.Operand) blockKernel {
	out, in := foldOperands(shape, operands[0].Strides, operands[1].Strides, operands[0].DType, operands[1].DType)
	axis := len(in.Shape) - 1
	r := newReduction(op, out, in, axis)
	r.manyLanes = true
	return func(c *device.Context, addresses []uintptr, _ []dtype.Scalar) {
		out, in := out, in
		in.Addr, out.Addr = addresses[0], addresses[1]
		r.foldAxis(c, out, in, axis)
	}
}

// totalFold is a reduction of an array, or of each column of a row-major matrix, which Reduce would first
// fold in segments. A block is a whole number of those.
type totalFold struct {
	reduction
	out, in                device.Operand
	width, segmentElements int
	partialShape           []int
}

func totalFoldOf(stage *device.Stage) (t totalFold, ok bool) {
	t.out, t.in = wholeFold(stage)
	axis, folded := longestFolded(t.out, t.in)
	t.reduction, t.width = newReduction(stage.Fold, t.out, t.in, axis), strides.Count(t.in.Shape[1:])
	t.segmentElements = t.segment * t.width
	t.partialShape = append([]int{strides.CeilDiv(t.in.Shape[0], t.segment)}, t.in.Shape[1:]...)
	return t, folded == 1 && axis == 0 && len(t.in.Shape) <= 2 && t.partialShape[0] > 1 &&
		strides.IsContiguous(stage.Shape, stage.Operands[0].Strides)
}

// kernel folds the segments of a block of so many elements.
func (t totalFold) kernel(elements int) blockKernel {
	in, partial := t.in, device.Operand{Shape: slices.Clone(t.in.Shape), Strides: strides.Contiguous(t.partialShape), DType: t.compute}
	in.Shape = slices.Clone(in.Shape)
	in.Shape[0] = elements / t.width
	partial.Shape[0] = strides.CeilDiv(in.Shape[0], t.segment)
	return func(c *device.Context, addresses []uintptr, _ []dtype.Scalar) {
		partial, in := partial, in
		in.Addr, partial.Addr = addresses[0], addresses[1]
		t.foldAxis(c, partial, in, 0)
	}
}

func (t totalFold) finish(c *device.Context, result, partials uintptr) {
	t.out.Addr = result
	backend{}.Reduce(c, t.op, t.out, device.Operand{Addr: partials, Shape: t.partialShape, Strides: strides.Contiguous(t.partialShape), DType: t.compute})
}

// Each block packs the second factor again. So that has to stay in the cache, and to serve many rows.
const (
	productRows           = 192
	mostFactorElements    = 1 << 17
	leastColumnsOfProduct = 32
)

// MayNestProduct reports whether a product of m × k and k × n elements could be a stage of a nest.
func MayNestProduct(d dtype.DType, m, n, k int) bool {
	return (d == dtype.Float32 || d == dtype.Float64) && m >= 2*leastBlocks*productRows && n >= leastColumnsOfProduct && n*k <= mostFactorElements
}

func multipliesByRows(n *device.Nest, stage *device.Stage) bool {
	b := stage.Operands[1]
	return len(n.Rows) == 1 && len(stage.Shape) == 3 && b.Strides[0] == 0 && MayNestProduct(b.DType, stage.Shape[0], stage.Shape[1], stage.Shape[2])
}

func productKernel(shape []int, operands []device.Operand) blockKernel {
	const rows, columns, terms = 0, 1, 2
	matrices := slices.Clone(operands)
	for i, o := range operands {
		down, across := rows, columns
		switch i {
		case 0:
			across = terms
		case 1:
			down = terms
		}
		matrices[i].Shape, matrices[i].Strides = []int{1, shape[down], shape[across]}, []int{0, o.Strides[down], o.Strides[across]}
	}
	return func(c *device.Context, addresses []uintptr, _ []dtype.Scalar) {
		var at [4]device.Operand
		for i := range matrices {
			at[i], at[i].Addr = matrices[i], addresses[i]
		}
		if len(matrices) == len(at) {
			backend{}.MatMulAdd(c, at[3], at[0], at[1], at[2])
		} else {
			backend{}.MatMul(c, at[2], at[0], at[1], false)
		}
	}
}
