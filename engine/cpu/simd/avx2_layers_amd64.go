//go:build !noasm

package simd

import "gotensor/engine/random"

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
	contests32 = Contests[float32]{poolMax32, firstMax32, firstMin32}
	contests64 = Contests[float64]{poolMax64, firstMax64, firstMin64}
	MaxPoolSquares = maxPoolSquares32
	Twister = random.Loops{Twist: twist32, Temper: temper32}
	Hits = func(n int, out *bool, words *uint32, limit int64) {
		done := n &^ 7
		if done > 0 {
			hitsByEights(done, out, words, limit)
		}
		if done < n {
			hits(n-done, Offset(out, done), Offset(words, 2*done), limit)
		}
	}
}
