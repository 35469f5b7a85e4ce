//go:build !noasm

package simd

func installLayers() {
	layers32 = Layers[float32]{
		ExpGap: expGap32, AddExp: addExp32, MulScaled: mulScaled32, MulShifted: mulShifted32, Rescale: rescale32,
		GapSlope: gapSlope32, Powers: powers32, Spread: spread32, Moments: moments32, Tally: tally32,
		RescaleEach: rescaleEach32, Standardize: standardize32, Recentre: recentre32, Adam: adam32, WeighRows: weighRows32,
	}
	layers64 = Layers[float64]{
		ExpGap: expGap64, AddExp: addExp64, MulScaled: mulScaled64, MulShifted: mulShifted64, Rescale: rescale64,
		GapSlope: gapSlope64, Powers: powers64, Spread: spread64, Moments: moments64, Tally: tally64,
		RescaleEach: rescaleEach64, Standardize: standardize64, Recentre: recentre64, Adam: adam64, WeighRows: weighRows64,
	}
	shortRows32 = typedShortRows(shortSum32, shortSpread32, shortRescale32, shortTally32, shortMoments32, shortRecentre32, shortThroughSoftmax32, shortThroughLogSoftmax32)
	shortRows64 = typedShortRows(shortSum64, shortSpread64, shortRescale64, shortTally64, shortMoments64, shortRecentre64, shortThroughSoftmax64, shortThroughLogSoftmax64)
	contests32 = Contests[float32]{poolMax32, firstMax32, firstMin32}
	contests64 = Contests[float64]{poolMax64, firstMax64, firstMin64}
	MaxPoolSquares = maxPoolSquares32
}

// typedShortRows gives the routines' terms their type.
func typedShortRows[T Float](
	sum, spread func(int, int, *byte, *T), rescale, tally func(int, int, *byte, *T, *T, *T, *T), moments func(int, int, *byte, *T, *T, *T),
	recentre func(int, int, *byte, *T, *T, *T, *T), throughSoftmax, throughLogSoftmax func(int, int, *T, *T, *T),
) ShortRows[T] {
	ofOne := func(routine func(int, int, *byte, *T)) func(int, int, *RowTerms[T], *T) {
		return func(rows, n int, terms *RowTerms[T], x *T) { routine(rows, n, cast[byte](terms), x) }
	}
	ofFour := func(routine func(int, int, *byte, *T, *T, *T, *T)) func(int, int, *RowTerms[T], *T, *T, *T, *T) {
		return func(rows, n int, terms *RowTerms[T], a, b, c, d *T) { routine(rows, n, cast[byte](terms), a, b, c, d) }
	}
	return ShortRows[T]{
		Sum: ofOne(sum), Spread: ofOne(spread), Rescale: ofFour(rescale), Tally: ofFour(tally), Recentre: ofFour(recentre),
		Moments: func(rows, n int, terms *RowTerms[T], grad, x, weight *T) {
			moments(rows, n, cast[byte](terms), grad, x, weight)
		},
		ThroughSoftmax: throughSoftmax, ThroughLogSoftmax: throughLogSoftmax,
	}
}
