package typeobj

import (
	"gotensor/engine"
	"gotensor/engine/errs"
	"gotensor/engine/ops"
	"gotensor/internal/cpy"
)

const sparseForms = "(), (*sizes), (Size), (indices, values) or (indices, values, size), each with an optional device="

// sparseTensor makes a tensor from the arguments of a sparse type's constructor. run has read device=
// already.
func (k constructor) sparseTensor(named map[string]cpy.Value) *engine.Tensor {
	give := func(name string, value cpy.Value) {
		if _, twice := named[name]; twice {
			panic(errs.New(errs.Type, "the argument %s is given twice", name))
		}
		named[name] = value
	}
	args := k.ArgsFrom(1)
	if args.Len() > 0 && k.Arg(1).Tag == cpy.Tensor && args.Len() <= 3 {
		for i, name := range []string{"indices", "values", "size"}[:args.Len()] {
			give(name, k.Arg(1+i))
		}
	} else if args.Len() > 0 {
		give(k.positionalForm())
	}
	indices, values := named["indices"], named["values"]
	size, sized := named["size"]
	var shape []int
	if sized && size.IsSequence() && k.AreInts(size) {
		shape = k.AppendInts([]int{}, size)
		delete(named, "size")
	}
	switch options := (engine.Options{DType: k.dtype, Device: k.on}); {
	case len(named) == 0 && sized:
		return ops.SparseZeros(&k.Scope, shape, options)
	case len(named) == 0:
		return ops.SparseZeros(&k.Scope, []int{0}, options)
	case len(named) != 2 || indices.Tag != cpy.Tensor || values.Tag != cpy.Tensor:
		panic(errs.New(errs.Type, "the arguments fit no form: expected %s", sparseForms))
	}
	// As in PyTorch, the values decide the dtype and the device.
	return ops.SparseCooTensor(&k.Scope, k.Tensor(indices), k.Tensor(values), shape, false)
}
