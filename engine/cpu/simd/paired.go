package simd

// PairedRoutines multiply bfloat16 matrices without widening them. Each float32 of a factor stands for two elements
// that follow one another along the depth, and the sums are true float32s. Subnormal numbers count as 0.
type PairedRoutines struct {
	Strip          Strip[float32]
	Gathered       Gathered[float32]
	GatheredPanels GatheredPanels[float32]
	// Thin has no Mixes.
	Thin *Thin[float32]
	// Rows pairs up the n elements of two rows.
	Rows func(n int, out *float32, even, odd *uint16)
}

// Paired is nil unless the processor has AVX-512's subset BF16, and no AMX.
var Paired *PairedRoutines
