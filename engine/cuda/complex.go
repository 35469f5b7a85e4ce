package cuda

import (
	"fmt"
	"math"
	"slices"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

var complexFamily = family{
	files: []string{"layout", "complex_math", "complex"}, kernels: []string{"map_complex"},
}

var _ device.ComplexMapper = (*Backend)(nil)

// inOwnPrecision are the kernels that calculate Complex64 as it is. As on the CPU, the others use double precision.
var inOwnPrecision = []device.Kernel{
	device.KernelCopy, device.KernelAdd, device.KernelSub, device.KernelMul, device.KernelNeg, device.KernelAddcmul,
	device.KernelChoose, device.KernelEq, device.KernelNe,
}

// MapComplex runs a pointwise kernel on complex numbers.
func (b *Backend) MapComplex(c *device.Context, m *device.Map, conjugate [device.MaxInputs]bool) {
	var in [device.MaxInputs]device.Input
	copy(in[:], m.In)
	types, steps, wide := []dtype.DType{m.Out.DType, m.Common}, [][]int{m.Out.Strides}, needsWide(m.Out)
	for _, input := range in {
		if input.Constant.Given() || input.DType == dtype.None {
			input = device.Input{Strides: noStrides[:len(m.Out.Shape)]}
		}
		types, steps = append(types, input.DType), append(steps, input.Strides)
		wide = wide || needsWide(device.Operand{Shape: m.Out.Shape, Strides: input.Strides})
	}
	v := complexFamily.variant(int(m.Kernel), wide, types...)
	if m.Kernel == device.KernelCopy && len(m.In) == 2 {
		v.op = joinParts
	}
	l := b.prepare(c, v, "map_complex").addresses(m.Out.Addr)
	for i, input := range in {
		if types[2+i] == dtype.None {
			l.complexConstant(input.Constant)
		} else {
			l.addresses(input.Addr).flag(conjugate[i])
		}
	}
	var params [device.MaxParams]dtype.Scalar
	copy(params[:], m.Params)
	for _, param := range params {
		l.complexConstant(param)
	}
	var loop strides.Loop
	loop.Plan(m.Out.Shape, steps...)
	count := strides.Count(m.Out.Shape)
	l.ints(count).layout(&loop).run(count)
}

// joinParts stands in a variant for a copy whose two inputs are the parts.
const joinParts = math.MaxUint16

// complexConstant adds a Pair<double>.
func (l *launch) complexConstant(s dtype.Scalar) *launch {
	z := s.Complex()
	return l.floats(real(z), imag(z))
}

// complexBody is the body of a variant of complexFamily. Its types are the result's, the common one and the inputs'.
func complexBody(v variant) string {
	kernel, part, value := device.Kernel(v.op), v.types[1].Compute().Real(), "in0"
	switch {
	case v.op == joinParts:
		kernel, value = device.KernelCopy, "in0.re, in1.re"
	case kernel != device.KernelCopy:
		value = expressions[kernel].complex
	}
	if value == "" {
		panic(errs.New(errs.NotImplemented, "complex tensors are not supported"))
	}
	precision := dtype.Float64
	if slices.Contains(inOwnPrecision, kernel) {
		precision = part
	}
	text := v.heading() + sourceFile("layout") + sourceFile("complex_math") +
		fmt.Sprintf("using Part = %s;\nusing T = Complex<%s>;\nusing Out = %s;\n", cTypes[part], cTypes[precision], complexType(v.types[0]))
	for i, d := range v.types[2:] {
		text += fmt.Sprintf("using In%d = %s;\n", i, complexType(d))
	}
	return text + fmt.Sprintf("DEVICE T formula(T in0, T in1, T in2, T in3, T p0, T p1, T p2, T p3) { return T(%s); }\n", value) +
		sourceFile("complex")
}

// complexType is cTypes for a dtype that may be complex.
func complexType(d dtype.DType) string {
	if d.IsComplex() {
		return "Pair<" + cTypes[d.Real()] + ">"
	}
	return cTypes[d]
}
