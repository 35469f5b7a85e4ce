//go:build !noasm

package simd

import (
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

type leafFold = func(out, in uintptr, rowBytes, width, height int, down bool)

func installLeaf(op device.Fold, term device.Term, in, total dtype.DType, fold leafFold) {
	widened := 0
	if in.IsFloat() && total != in.Compute() {
		widened = 1
	}
	leaves[op][term][in][widened] = &Leaf{fold, total, VectorBytes / total.Size()}
}

func installLeaves() {
	sums := func(in, total dtype.DType, byTerm ...leafFold) {
		for term, fold := range byTerm {
			installLeaf(device.Sum, device.Term(term), in, total, fold)
		}
	}
	sums(dtype.Float16, dtype.Float32, sumHalfLeaf, sumHalfNumbersLeaf, sumHalfSquaresLeaf)
	sums(dtype.BFloat16, dtype.Float32, sumBrainLeaf, sumBrainNumbersLeaf, sumBrainSquaresLeaf)
	sums(dtype.Float32, dtype.Float32, sumSingleLeaf, sumSingleNumbersLeaf, sumSingleSquaresLeaf)
	sums(dtype.Float32, dtype.Float64, sumWidenedLeaf, sumWidenedNumbersLeaf, sumWidenedSquaresLeaf)
	sums(dtype.Float64, dtype.Float64, sumDoubleLeaf, sumDoubleNumbersLeaf, sumDoubleSquaresLeaf)
	sums(dtype.Bool, dtype.Int32, sumBoolLeaf)
	sums(dtype.Uint8, dtype.Int32, sumUint8Leaf)
	sums(dtype.Int8, dtype.Int32, sumInt8Leaf)
	sums(dtype.Int16, dtype.Int32, sumInt16Leaf)
	sums(dtype.Int32, dtype.Int64, sumInt32Leaf)
	sums(dtype.Int64, dtype.Int64, sumInt64Leaf)

	installLeaf(device.Product, device.Elements, dtype.Float32, dtype.Float64, productWidenedLeaf)
	installLeaf(device.Product, device.Elements, dtype.Float64, dtype.Float64, productDoubleLeaf)

	extremes := func(in, total dtype.DType, greatest, least leafFold, both func(out, in uintptr, n int)) {
		bounds[in] = Bounds{both, total, VectorBytes / total.Size()}
		installLeaf(device.Max, device.Elements, in, total, greatest)
		installLeaf(device.Min, device.Elements, in, total, least)
	}
	extremes(dtype.Float16, dtype.Float32, maxHalfLeaf, minHalfLeaf, boundHalf)
	extremes(dtype.BFloat16, dtype.Float32, maxBrainLeaf, minBrainLeaf, boundBrain)
	extremes(dtype.Float32, dtype.Float32, maxSingleLeaf, minSingleLeaf, boundSingle)
	extremes(dtype.Float64, dtype.Float64, maxDoubleLeaf, minDoubleLeaf, boundDouble)
	extremes(dtype.Bool, dtype.Bool, maxUint8Leaf, minUint8Leaf, boundUint8)
	extremes(dtype.Uint8, dtype.Uint8, maxUint8Leaf, minUint8Leaf, boundUint8)
	extremes(dtype.Int8, dtype.Int8, maxInt8Leaf, minInt8Leaf, boundInt8)
	extremes(dtype.Int16, dtype.Int16, maxInt16Leaf, minInt16Leaf, boundInt16)
	extremes(dtype.Int32, dtype.Int32, maxInt32Leaf, minInt32Leaf, boundInt32)
	extremes(dtype.Int64, dtype.Int64, maxInt64Leaf, minInt64Leaf, boundInt64)

	singleScanners = [2]Scanner[float32, float64]{runningSingleSums, runningSingleProducts}
	ScaleWidened = scaleWidenedOf
	pickedMixers = map[dtype.DType]PickedMixer{
		dtype.Float16: mixPickedHalf, dtype.BFloat16: mixPickedBrain, dtype.Float32: mixPickedSingle, dtype.Float64: mixPickedDouble,
	}
}

func installIndexers() {
	GatherArrays = gatherArraysOf
	listedRows[dtype.Float32] = [...]ListedRows{addListedRows32, multiplyListedRows32, maxListedRows32, minListedRows32}
	listedRows[dtype.Float64] = [...]ListedRows{addListedRows64, multiplyListedRows64, maxListedRows64, minListedRows64}
	indexers[dtype.Uint8] = indexerSet{gatherInt8, scatterInt8, scatterSumInt8, scatterProductInt8, scatterMaxUint8, scatterMinUint8}
	indexers[dtype.Int8] = indexerSet{gatherInt8, scatterInt8, scatterSumInt8, scatterProductInt8, scatterMaxInt8, scatterMinInt8}
	indexers[dtype.Int16] = indexerSet{gatherInt16, scatterInt16, scatterSumInt16, scatterProductInt16, scatterMaxInt16, scatterMinInt16}
	indexers[dtype.Int32] = indexerSet{gatherInt32, scatterInt32, scatterSumInt32, scatterProductInt32, scatterMaxInt32, scatterMinInt32}
	indexers[dtype.Int64] = indexerSet{gatherInt64, scatterInt64, scatterSumInt64, scatterProductInt64, scatterMaxInt64, scatterMinInt64}
	indexers[dtype.Float32] = indexerSet{gatherInt32, scatterInt32, scatterSumFloat32, scatterProductFloat32, scatterMaxFloat32, scatterMinFloat32}
	indexers[dtype.Float64] = indexerSet{gatherInt64, scatterInt64, scatterSumFloat64, scatterProductFloat64, scatterMaxFloat64, scatterMinFloat64}
}
