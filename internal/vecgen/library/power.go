package library

func Power[T float](x, y T) T {
	result := Where(y == 1, x, Where(y == 2, x*x, x*x*x))
	isRoot, isInverse := Abs(y) == 0.5, y == -1 || y == -0.5
	if isRoot || isInverse {
		base := Where(isRoot, Sqrt(x), x)
		result = Where(isInverse, 1/base, base)
	}
	if y == -2 {
		result = T(inverseSquare(float64(x)))
	}
	if y != 1 && y != 2 && y != 3 && y != -2 && !isRoot && !isInverse {
		result = T(pow(float64(x), float64(y)))
	}
	return result
}

// inverseSquare has the steps of simd.InverseSquare, which an exponent that is one number takes.
func inverseSquare(x float64) float64 {
	r := 1 / x
	lost := fma(-r, x, 1) * (r * (r + r))
	return fma(r, r, Where(Abs(lost) < inf, lost, 0))
}

func pow(x, y float64) float64 {
	size := Where(y == 0 || Abs(x) == 1, 1, Exp(y*Log(Abs(x))))
	if !single {
		size = Where(x == 0, Where(y > 0, 0, nan), precisePow(Abs(x), y))
	}
	return Where(y == Trunc(y), Where(isOdd(y), Copysign(size, x), size), Where(x < 0 && x > -inf, nan, size))
}

// precisePow keeps numbers as a sum of two, as the scalar pow does, and so is nearly always correctly rounded.
func precisePow(x, y float64) float64 {
	high, low := preciseLog(x)
	high, low = times(high, low, y, 0)
	high = leave(Abs(high) > 700 || x == inf || Isnan(x), high)
	n := Rint(high * log2E)
	r, rLow := plus(fma(n, -ln2, high), 0, fma(n, -ln2Rest, low), 0)
	high, low = times(r, rLow, r, rLow)
	high, low = times(high, low, 0.5, 0)
	low = fma(high*r, polynomial(r, expTail), low)
	high, low = plus(r, rLow, high, low)
	high, _ = plus(1, 0, high, low)
	return high * twoTo(n)
}

// preciseLog sums the series of 2 atanh(t), with t = f / (2+f).
func preciseLog(x float64) (high, low float64) {
	k, f := split(x)
	divisor := f + 2
	t := f / divisor
	tLow := fma(-t, f-(divisor-2), fma(-t, divisor, f)) / divisor
	square, squareLow := times(t, tLow, t, tLow)
	cube, cubeLow := times(square, squareLow, t, tLow)
	high, low = plus(1.0/3, 1.850371707708594e-17, square*polynomial(square, atanhTail), 0)
	high, low = times(cube, cubeLow, high, low)
	high, low = plus(t, tLow, high, low)
	whole, wholeLow := times(ln2, ln2Rest, k, 0)
	return plus(whole, wholeLow, 2*high, 2*low)
}

// These are the ends of Taylor's series.
var (
	expTail = fit{{}, {
		2.0 / 6, 2.0 / 24, 2.0 / 120, 2.0 / 720, 2.0 / 5040, 2.0 / 40320, 2.0 / 362880, 2.0 / 3628800,
		2.0 / 39916800, 2.0 / 479001600, 2.0 / 6227020800, 2.0 / 87178291200,
	}}
	atanhTail = fit{{}, {1.0 / 5, 1.0 / 7, 1.0 / 9, 1.0 / 11, 1.0 / 13, 1.0 / 15, 1.0 / 17, 1.0 / 19, 1.0 / 21, 1.0 / 23, 1.0 / 25}}
)

func plus(a, aLow, b, bLow float64) (high, low float64) {
	sum := a + b
	taken := sum - a
	lost := a - (sum - taken) + (b - taken) + aLow + bLow
	return sum + lost, lost - (sum + lost - sum)
}

func times(a, aLow, b, bLow float64) (high, low float64) {
	return a * b, fma(a, bLow, fma(aLow, b, fma(a, b, -(a*b))))
}
