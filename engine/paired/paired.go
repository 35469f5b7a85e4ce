// Package paired runs the kernel families on complex elements, over a back end that knows only
// real ones. It shows each element as a pair of reals, which is all that a linear kernel needs.
//
// It is not a promised package.
package paired

import (
	"math"
	"slices"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/random"
	"gotensor/engine/strides"
)

// Backend takes operands of one complex dtype. Map is not among its kernels: the engine has that.
type Backend struct {
	device.Backend
	// OnHost is set if the host can read the device's memory.
	OnHost bool
}

// Strides returns a complex tensor's strides counted in reals.
func Strides(steps []int) []int {
	doubled := make([]int, len(steps), len(steps)+1)
	for dim, step := range steps {
		doubled[dim] = 2 * step
	}
	return doubled
}

// part returns the real parts of an operand for 0, and the imaginary ones for 1.
func part(o device.Operand, which int) device.Operand {
	d := o.DType.Real()
	return device.Operand{Addr: o.Addr + uintptr(which*d.Size()), Shape: o.Shape, Strides: Strides(o.Strides), DType: d}
}

// pairs returns an operand with a last dimension for its two parts.
func pairs(o device.Operand) device.Operand {
	o = part(o, 0)
	o.Shape, o.Strides = append(slices.Clip(o.Shape), 2), append(o.Strides, 1)
	return o
}

// asWords shows Complex64 elements as single ones, for a kernel that only moves them.
func asWords(o device.Operand) device.Operand {
	o.DType = dtype.Int64
	return o
}

func unordered() *errs.Error {
	return errs.New(errs.NotImplemented, "complex numbers have no order")
}

// Reduce folds by Sum or Product.
func (b Backend) Reduce(c *device.Context, op device.Fold, out, in device.Operand) {
	switch {
	case op == device.Sum && b.OnHost && sumRows(c, out, in):
	case op == device.Sum && b.OnHost && foldsShortRows(out, in):
		b.Backend.Reduce(c, op, part(out, 0), part(in, 0))
		b.Backend.Reduce(c, op, part(out, 1), part(in, 1))
	case op == device.Sum:
		b.Backend.Reduce(c, op, pairs(out), pairs(in))
	case op == device.Product:
		b.product(c, out, in)
	default:
		panic(unordered())
	}
}

// foldsShortRows reports whether each result comes from a few adjacent elements. As pairs, those would be tiny matrices.
func foldsShortRows(out, in device.Operand) bool {
	const longest = 32
	for dim, size := range in.Shape {
		if size > 1 && in.Strides[dim] == 1 {
			return out.Shape[dim] == 1 && strides.Count(in.Shape) <= longest*strides.Count(out.Shape)
		}
	}
	return false
}

// Scan writes running sums or products.
func (b Backend) Scan(c *device.Context, op device.Fold, out, in device.Operand, dim int) {
	if op == device.Sum {
		b.Backend.Scan(c, op, pairs(out), pairs(in), dim)
	} else {
		b.runningProduct(c, out, in, dim)
	}
}

// Gather reads the indexed places.
func (b Backend) Gather(c *device.Context, x *device.Indexing) { b.Backend.Gather(c, moveIndexing(x)) }

// Scatter writes the indexed places.
func (b Backend) Scatter(c *device.Context, x *device.Indexing, accumulate bool) {
	switch {
	case !accumulate:
		b.Backend.Scatter(c, moveIndexing(x), false)
	case b.OnHost && picksElements(x):
		for which := range 2 {
			b.Backend.Scatter(c, partIndexing(x, which), true)
		}
	default:
		b.Backend.Scatter(c, pairIndexing(x), true)
	}
}

// picksElements reports whether an index changes along the last dimension. As pairs, the rows would be only two long.
func picksElements(x *device.Indexing) bool {
	return slices.ContainsFunc(x.Indices, func(i device.Index) bool { return len(i.Strides) > 0 && i.Strides[len(i.Strides)-1] != 0 })
}

func moveIndexing(x *device.Indexing) *device.Indexing {
	if x.Dense.DType != dtype.Complex64 {
		return pairIndexing(x)
	}
	whole := *x
	whole.Dense, whole.Indexed = asWords(x.Dense), asWords(x.Indexed)
	return &whole
}

func partIndexing(x *device.Indexing, which int) *device.Indexing {
	one := *x
	one.Dense, one.Indexed, one.Indices = part(x.Dense, which), part(x.Indexed, which), slices.Clone(x.Indices)
	for i := range one.Indices {
		one.Indices[i].Step *= 2
	}
	return &one
}

func pairIndexing(x *device.Indexing) *device.Indexing {
	paired := *x
	paired.Dense, paired.Indexed, paired.Indices = pairs(x.Dense), pairs(x.Indexed), slices.Clone(x.Indices)
	for i := range paired.Indices {
		index := &paired.Indices[i]
		index.Strides, index.Step = append(slices.Clip(index.Strides), 0), 2*index.Step
	}
	return &paired
}

// Iota writes an arithmetic sequence.
func (b Backend) Iota(c *device.Context, out device.Operand, start, step dtype.Scalar) {
	b.Backend.Iota(c, part(out, 0), dtype.Float(real(start.Complex())), dtype.Float(real(step.Complex())))
	b.Backend.Iota(c, part(out, 1), dtype.Float(imag(start.Complex())), dtype.Float(imag(step.Complex())))
}

// Random draws each part by itself. A normal's parts share its variance.
func (b Backend) Random(c *device.Context, out device.Operand, draw device.Draw, g *random.Generator) {
	if draw.Distribution == device.Normal {
		draw.B /= math.Sqrt2
	} else if draw.Distribution != device.Uniform {
		panic(errs.New(errs.NotImplemented, "complex numbers can be drawn only uniformly or normally"))
	}
	flat := device.Operand{Addr: out.Addr, Shape: []int{2 * strides.Count(out.Shape)}, Strides: []int{1}, DType: out.DType.Real()}
	b.Backend.Random(c, flat, draw, g)
}

// ArgReduce panics.
func (Backend) ArgReduce(*device.Context, device.Fold, device.Operand, device.Operand, device.Operand, int) {
	panic(unordered())
}

// Sort panics.
func (Backend) Sort(*device.Context, device.Operand, device.Operand, device.Operand, int, bool) {
	panic(unordered())
}

// Softmax panics.
func (Backend) Softmax(*device.Context, device.Operand, device.Operand, bool) { panic(unordered()) }

// MaxPool panics.
func (Backend) MaxPool(*device.Context, device.Operand, device.Operand, device.Operand, *device.Window) {
	panic(unordered())
}
