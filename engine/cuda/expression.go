package cuda

import (
	"fmt"
	"slices"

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
	complex                    string
}

// signless names the kernels that serve Uint64, which they calculate as Int64: no sign can show in them.
var signless = []string{
	"copy", "add", "sub", "mul", "neg", "addcmul", "eq", "ne", "choose", "isnan", "isinf", "isfinite", "floor", "ceil", "trunc", "round",
	"logical_not", "logical_and", "logical_or", "logical_xor", "bitwise_not", "bitwise_and", "bitwise_or", "bitwise_xor", "bitwise_left_shift",
}

func (e *expression) formula(common dtype.DType) string {
	switch {
	case common.IsFloat():
		return e.floating
	case common == dtype.Uint64 && !slices.Contains(signless, e.name):
		return ""
	case common == dtype.Bool && e.boolean != "":
		return e.boolean
	}
	return e.integer
}

// HasKernel reports whether a GPU has a pointwise kernel for a dtype.
func HasKernel(kernel device.Kernel, common dtype.DType) bool {
	return kernel == device.KernelCopy || expressions[kernel].formula(common) != ""
}

// formulaSource defines what kernels/map.cu needs to know about a kernel.
func formulaSource(kernel device.Kernel, common dtype.DType) string {
	e := expression{name: "copy", floating: "in0", integer: "in0"}
	if kernel != device.KernelCopy {
		e = expressions[kernel]
	}
	if e.formula(common) == "" {
		panic(errs.New(errs.NotImplemented, "CUDA has no %s kernel for %s", e.name, common))
	}
	return fmt.Sprintf(`using T = Compute<Common>;
constexpr bool PREDICATE = %t;
DEVICE T formula(T in0, T in1, T in2, T in3, T p0, T p1, T p2, T p3, Global<Fault> faults) {
  return T(%s);
}
`, e.predicate, e.formula(common))
}
