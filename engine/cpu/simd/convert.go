package simd

import "gotensor/engine/dtype"

// ConverterWidth is how many elements a Converter takes at a time.
const ConverterWidth = 8

// Converter converts n elements, a positive multiple of ConverterWidth, as dtype.Scalar.Store does.
type Converter func(n int, out, in *byte)

var converters [dtype.Float64 + 1][dtype.Float64 + 1]Converter

// ConverterFor returns the vector routine for a pair of dtypes, or nil if there is none.
func ConverterFor(to, from dtype.DType) Converter {
	if int(max(to, from)) >= len(converters) {
		return nil
	}
	return converters[to][from]
}
