package main

import (
	"slices"
	"strings"

	"gotensor/internal/signature"
	"gotensor/internal/vecgen"
)

var (
	// handWritten lists the kernels that engine/cpu/vector_loops.go has floating loops for.
	handWritten = strings.Fields(`add sub mul div addcmul addcdiv lerp squared_error reciprocal neg abs sign
		round floor ceil trunc choose maximum minimum clamp_min clamp_max eq ne lt le gt ge sqrt rsqrt exp exp2 expm1
		log log1p sin cos tanh erf relu leaky_relu hardsigmoid hardswish sigmoid gate opposite_gate gate_backward silu log_logistic gelu_exact
		gelu_tanh hardtanh softplus elu keep_scaled centre_and_scale threshold_backward leaky_relu_backward
		squared_error_backward sigmoid_backward tanh_backward silu_backward gelu_exact_backward gelu_tanh_backward
		softplus_slope elu_slope`)
	// narrowKernels give the same in a small integer type as by way of int64.
	narrowKernels = strings.Fields(`add sub mul addcmul neg abs sign sgn maximum minimum fmax fmin clamp_min clamp_max
		clamp_between relu hardtanh replace_low heaviside choose floor ceil trunc round eq ne lt le gt ge
		logical_not logical_and logical_or logical_xor signbit isnan isinf isposinf isneginf isfinite
		bitwise_not bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift next_bits`)
	// halfValues say how a hand-written float32 loop calculates, where its rounding is not that of the
	// schema's value. A half type's loop must give the same. With "" it has none.
	halfValues = map[string]string{
		"add": "fma(alpha, other, self)", "sub": "fma(-alpha, other, self)", "addcmul": "fma(value * tensor1, tensor2, self)",
		"lerp":          "fma(where(abs(weight) < 0.5, weight, weight - 1), end - self, where(abs(weight) < 0.5, self, end))",
		"tanh_backward": "upstream * fma(-output, output, 1)",
		"choose":        "", "centre_and_scale": "", "keep_scaled": "", "squared_error_backward": "",
	}
	// numberInputs lists the sets of inputs, a bit for each, that a kernel often gets as one number.
	numberInputs = map[string][]int{
		"add": {1, 2}, "sub": {1, 2}, "mul": {1, 2}, "div": {1, 2}, "lerp": {4},
		"clamp_min": {2}, "clamp_max": {2}, "clamp_between": {6}, "slope_negatives": {2},
	}
)

// vectorFormulas compiles the kernels, and returns the assembly and its Go declarations.
func vectorFormulas(s *schema) (assembly, declarations []byte) {
	compiler := must(vecgen.New())
	for _, o := range s.kernels() {
		o.compileVectors(compiler)
	}
	const constraint = "//go:build !noasm\n\n"
	var w source
	w.line("%s", compiler.Declarations())
	declarations = w.goFile("simd", "gotensor/engine/device", "gotensor/engine/dtype")
	return []byte("// " + generatedMark + "\n\n" + constraint + compiler.Assembly()), append([]byte(constraint), declarations...)
}

func (o *op) compileVectors(compiler *vecgen.Compiler) {
	names := func(params []signature.Param) (all []string) {
		for _, p := range params {
			all = append(all, p.Name)
		}
		return all
	}
	add := func(value string, numbers int, cheapOnly bool, dtypes ...string) {
		for _, d := range dtypes {
			if value != "" {
				compiler.Add(vecgen.Kernel{
					Name: o.kernelName(), DType: d, Value: o.parse(value), Inputs: names(o.tensors()), Params: names(o.kernelParams()),
					Numbers: numbers, CheapOnly: cheapOnly,
				})
			}
		}
	}
	floating, integer, _ := o.expressions()
	half, differs := halfValues[o.key()]
	if !differs {
		half = floating
	}
	for _, numbers := range append([]int{0}, numberInputs[o.key()]...) {
		if !slices.Contains(handWritten, o.key()) {
			add(floating, numbers, false, "Float32", "Float64")
		}
		add(half, numbers, true, "Float16", "BFloat16")
	}
	if o.key() != "mul" && o.key() != "neg" {
		add(o.complex, 0, false, "Complex128")
		add(o.complex, 0, true, "Complex64")
	}
	add(integer, 0, false, "Int64")
	if slices.Contains(narrowKernels, o.key()) {
		add(integer, 0, false, "Int32", "Int16", "Int8", "Uint8")
	}
}
