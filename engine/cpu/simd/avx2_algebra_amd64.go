//go:build !noasm

package simd

func installAlgebra() {
	gatheredHalves = [...]any{Gathered[float32](gatheredHalf32), Gathered[float64](gatheredHalf64)}
	Complex32 = ComplexFactors[float32]{addComplex32, rotateComplex32, dotComplex32}
	distances32 = [...]Distance[float32]{
		{countDifferences32, nil}, {addDifferences32, addTaxicabSlopes32},
		{addSquaredDifferences32, addEuclideanSlopes32}, {greatestDifferences32, addGreatestSlopes32},
		{greatestKnownDifferences32, nil},
	}
	Complex64 = ComplexFactors[float64]{addComplex64, rotateComplex64, dotComplex64}
	distances64 = [...]Distance[float64]{
		{countDifferences64, nil}, {addDifferences64, addTaxicabSlopes64},
		{addSquaredDifferences64, addEuclideanSlopes64}, {greatestDifferences64, addGreatestSlopes64},
		{greatestKnownDifferences64, nil},
	}
}
