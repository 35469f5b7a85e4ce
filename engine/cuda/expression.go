package cuda

import (
	"fmt"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
)

// expression is a pointwise kernel's formula in C, for each class of dtype. An empty formula means
// that the class is not supported, except that an empty boolean falls back to integer.
type expression struct {
	name                       string
	inputs, params             int
	predicate                  bool
	floating, integer, boolean string
}

func (e *expression) formula(common dtype.DType) string {
	switch {
	case common.IsFloat():
		return e.floating
	case common == dtype.Bool && e.boolean != "":
		return e.boolean
	}
	return e.integer
}

// formulaSource defines what kernels/map.cu needs to know about a kernel.
func formulaSource(kernel device.Kernel, common dtype.DType) string {
	e := expression{floating: "in0", integer: "in0"}
	if kernel != device.KernelCopy {
		e = expressions[kernel]
	}
	if e.formula(common) == "" {
		panic(errs.New(errs.NotImplemented, "there is no %s kernel for %s", e.name, common))
	}
	return fmt.Sprintf(`using T = Compute<Common>;
constexpr bool PREDICATE = %t;
DEVICE T formula(T in0, T in1, T in2, T in3, T p0, T p1, T p2, T p3, Global<Fault> faults) {
  return T(%s);
}
`, e.predicate, e.formula(common))
}
