package cpu

import (
	"gotensor/engine/cpu/pool"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
)

// ComplexResult returns the dtype in which a kernel writes its results for complex inputs:
// Bool or Complex128. It panics if the kernel takes none.
func ComplexResult(kernel device.Kernel) dtype.DType {
	switch set := &loops[kernel]; {
	case set.complex128 == nil:
		panic(errs.New(errs.NotImplemented, "complex tensors are not supported"))
	case set.predicate:
		return dtype.Bool
	}
	return dtype.Complex128
}

// MapComplex runs a Dense launch whose inputs are arrays of Complex128, into one of ComplexResult.
func MapComplex(c *device.Context, m *device.Map) {
	const cost = 40
	r := routine{loop: loops[m.Kernel].complex128, compute: dtype.Complex128, result: m.Out.DType}
	pool.For(c, directMap{launch{m, r}}, m.Dense, cost)
}
