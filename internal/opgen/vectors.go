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
		round floor ceil trunc choose maximum minimum clamp_min clamp_max eq ne lt le gt ge sqrt rsqrt exp expm1
		log log1p sin cos tanh erf relu leaky_relu hardsigmoid hardswish sigmoid gate silu log_logistic gelu_exact
		gelu_tanh hardtanh softplus elu keep_scaled centre_and_scale threshold_backward leaky_relu_backward
		squared_error_backward sigmoid_backward tanh_backward silu_backward gelu_exact_backward gelu_tanh_backward
		softplus_slope elu_slope`)
	// narrowKernels give the same in a small integer type as by way of int64, and are common enough to repay the code.
	narrowKernels = strings.Fields(`add sub mul neg abs maximum minimum clamp_min clamp_max clamp_between choose
		eq ne lt le gt ge bitwise_not bitwise_and bitwise_or bitwise_xor`)
	// halfValues are the kernels that read and write the half types where they lie. Each calculates
	// just as its hand-written float32 loop does.
	halfValues = map[string]string{
		"add": "fma(alpha, other, self)", "sub": "fma(-alpha, other, self)", "mul": "self * other", "div": "self / other",
	}
)

// vectorFormulas compiles the kernels to AVX2, and returns the assembly and its Go declarations.
func vectorFormulas(s *schema) (assembly, declarations []byte) {
	compiler := must(vecgen.New())
	names := func(params []signature.Param) (all []string) {
		for _, p := range params {
			all = append(all, p.Name)
		}
		return all
	}
	for _, o := range s.kernels() {
		add := func(value string, dtypes ...string) {
			for _, d := range dtypes {
				compiler.Add(vecgen.Kernel{
					Name: o.kernelName(), DType: d, Value: o.parse(value), Inputs: names(o.tensors()), Params: names(o.kernelParams()),
				})
			}
		}
		floating, integer, _ := o.expressions()
		if floating != "" && !slices.Contains(handWritten, o.key()) {
			add(floating, "Float32", "Float64")
		}
		if value := halfValues[o.key()]; value != "" {
			add(value, "Float16", "BFloat16")
		}
		if integer != "" {
			add(integer, "Int64")
		}
		if slices.Contains(narrowKernels, o.key()) {
			add(integer, "Int32", "Int16", "Int8", "Uint8")
		}
	}
	const constraint = "//go:build !noasm\n\n"
	var w source
	w.line("%s", compiler.Declarations())
	declarations = w.goFile("simd", "gotensor/engine/device", "gotensor/engine/dtype")
	return []byte("// " + generatedMark + "\n\n" + constraint + compiler.Assembly()), append([]byte(constraint), declarations...)
}
