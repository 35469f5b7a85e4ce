//go:build !noasm

package simd

import "golang.org/x/sys/cpu"

func init() {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		return
	}
	Complex32 = ComplexFactors[float32]{addComplex32, rotateComplex32}
	Complex64 = ComplexFactors[float64]{addComplex64, rotateComplex64}
}
