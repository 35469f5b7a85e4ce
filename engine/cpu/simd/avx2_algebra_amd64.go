//go:build !noasm

package simd

import "gotensor/engine/dtype"

func installAlgebra() {
	installColumnSteps(dtype.Float16, sumFloat16ColumnsIn32, spreadFloat16ColumnsIn32, momentsFloat16ColumnsIn32, rescaleFloat16ColumnsIn32, recentreFloat16ColumnsIn32)
	installColumnSteps(dtype.BFloat16, sumBFloat16ColumnsIn32, spreadBFloat16ColumnsIn32, momentsBFloat16ColumnsIn32, rescaleBFloat16ColumnsIn32, recentreBFloat16ColumnsIn32)
	installColumnSteps(dtype.Float32, sumColumnsIn32, spreadColumnsIn32, momentsColumnsIn32, rescaleColumnsIn32, recentreColumnsIn32)
	installColumnSteps(dtype.Float64, sumColumnsIn64, spreadColumnsIn64, momentsColumnsIn64, rescaleColumnsIn64, recentreColumnsIn64)
	gatheredHalves = [...]any{Gathered[float32](gatheredHalf32), Gathered[float64](gatheredHalf64)}
	ReflectRun = reflectRun64
	lookup32, lookup64 = withTails(Lookup[float32]{findOffsets32, pick32, pickPairs32}), withTails(Lookup[float64]{findOffsets64, pick64, pickPairs64})
	ComplexProducts = map[dtype.DType]ColumnProducts{dtype.Complex64: multiplySingleColumns64, dtype.Complex128: multiplyDoubleColumns64}
	ComplexRowSums = map[dtype.DType]RowSums{dtype.Complex64: sumComplexRows32, dtype.Complex128: sumComplexRows64}
	ScaleComplex = func(n int, out, in *complex64, re, im float64) {
		if scaleComplexPairs64(n, out, in, re, im); n%2 == 1 {
			scaleComplex(1, Offset(out, n-1), Offset(in, n-1), re, im)
		}
	}
	Complex32 = ComplexFactors[float32]{addComplex32, rotateComplex32, dotComplex32, turnComplex32}
	distances32 = [...]Distance[float32]{
		{countDifferences32, nil}, {addDifferences32, addTaxicabSlopes32},
		{addSquaredDifferences32, addEuclideanSlopes32}, {greatestDifferences32, addGreatestSlopes32},
		{greatestKnownDifferences32, nil},
	}
	Complex64 = ComplexFactors[float64]{addComplex64, rotateComplex64, dotComplex64, turnComplex64}
	distances64 = [...]Distance[float64]{
		{countDifferences64, nil}, {addDifferences64, addTaxicabSlopes64},
		{addSquaredDifferences64, addEuclideanSlopes64}, {greatestDifferences64, addGreatestSlopes64},
		{greatestKnownDifferences64, nil},
	}
}
