package library

const (
	ln2, log2E, log10E = 0.6931471805599453, 1.4426950408889634, 0.4342944819032518
	// ln2 + ln2Rest has twice the digits.
	ln2Rest = 2.3190468138462996e-17
)

// within bounds the size of x, and keeps a NaN.
func within(x, limit float64) float64 { return lesser(limit, greater(-limit, x)) }

// reduced returns n and exp(r) - 1, where x = n log 2 + r.
func reduced(x float64) (n, rest float64) {
	n = Rint(x * log2E)
	r := fma(n, -ln2, x)
	if !single {
		r = fma(n, -ln2Rest, r)
	}
	return n, fma(r*r, polynomial(r, expFit), r)
}

// scaled is (1 + rest) 2^n. For a float64 that takes two factors, to reach both ends of the range.
func scaled(rest, n float64) float64 {
	if single {
		return fma(rest, twoTo(n), twoTo(n))
	}
	half := Floor(n * 0.5)
	return fma(rest, twoTo(half), twoTo(half)) * twoTo(n-half)
}

// Exp gives a float32 kernel a tiny or a huge number where that would round to 0 or infinity.
func Exp(x float64) float64 {
	n, rest := reduced(within(x, Where(single, 700.0, 750)))
	return scaled(rest, n)
}

func Exp2(x float64) float64 {
	x = within(x, Where(single, 1000.0, 1100))
	if single {
		r := x - (x + rounder - rounder)
		return fromBits(bits(fma(r, polynomial(r, exp2Fit), 1)) + Shl(bits(x+rounder), 52))
	}
	r := (x - Rint(x)) * ln2
	return scaled(fma(r*r, polynomial(r, expFit), r), Rint(x))
}

// sizeToRaise is the size of x, up to where exp of it is near overflow.
func sizeToRaise(x float64) float64 {
	if single {
		return lesser(100, Abs(x))
	}
	return leave(Abs(x) > 700, Abs(x))
}

// lessOne is exp(x) - 1, for x within 700 of 0.
func lessOne(x float64) float64 {
	n, rest := reduced(x)
	return fma(rest, twoTo(n), twoTo(n)-1)
}

func Sinh(x float64) float64 {
	less1 := lessOne(sizeToRaise(x))
	return Copysign(0.5*(less1+less1/(less1+1)), x)
}

func Cosh(x float64) float64 {
	n, rest := reduced(sizeToRaise(x))
	e := fma(rest, twoTo(n), twoTo(n))
	return fma(e, 0.5, 0.5/e)
}

// split writes a positive number as 2^k (1+f), where 1+f is within a factor of √2 of 1.
func split(x float64) (k, f float64) {
	shift := 0.0
	if !single {
		shift = Where(x < 0x1p-1022, 54.0, 0)
		x = Where(x < 0x1p-1022, x*0x1p54, x)
	}
	exponent := shiftDown(bits(x)+(bits(1)-bits(0.7071067811865476)), 52)
	k = fromBits(exponent|bits(0x1p52)) - (0x1p52 + 1023 + shift)
	return k, fromBits(bits(x)+bits(1)-Shl(exponent, 52)) - 1
}

// logNearOne is log(1+f) + small. It is 2 atanh(s), with s = f / (2+f).
func logNearOne(f, small float64) float64 {
	s := f / (f + 2)
	series := polynomial(s*s, logFit)
	if single {
		return s * fma(s*s, series, 2)
	}
	return f + fma(s, fma(s*s, series, -f), small)
}

// orLimit returns y if x is positive and finite, and otherwise the logarithm of x.
func orLimit(x, y float64) float64 {
	return Where(x > 0 && x < inf, y, Where(x == 0, -inf, Where(x < 0, nan, x)))
}

// ordinaryLog takes a positive, finite number.
func ordinaryLog(x float64) float64 {
	k, f := split(x)
	return fma(k, ln2, logNearOne(f, k*ln2Rest))
}

func Log(x float64) float64 { return orLimit(x, ordinaryLog(x)) }

func Log2(x float64) float64 {
	k, f := split(x)
	return orLimit(x, fma(logNearOne(f, 0), log2E, k))
}

// Log10 leaves the powers of ten, which have to come out whole.
func Log10(x float64) float64 {
	y := Log(x) * log10E
	if single {
		return y
	}
	return leave(Abs(y-Rint(y)) < 1e-9, y)
}

// Log1p makes up for what 1+x rounds away.
func Log1p(x float64) float64 {
	sum := x + 1
	k, f := split(sum)
	if single {
		f = Where(k == 0, x, f)
	}
	lost := (x - (sum - 1)) / sum
	return Copysign(orLimit(sum, fma(k, ln2, logNearOne(f, fma(k, ln2Rest, lost)))), x)
}

func Logodds[T float](p T) T { return T(Log(float64(p / (1 - p)))) }

func Asinh(x float64) float64 {
	size := leave(Abs(x) > 1e150, Abs(x))
	root := Sqrt(fma(size, size, 1))
	if single {
		return Where(size < 0x1p-16, x, Copysign(Log(size+root), x))
	}
	return Copysign(Log1p(size+size*size/(1+root)), x)
}

func Acosh(x float64) float64 {
	over := leave(x < 1 || x > 1e150, x-1)
	return Log1p(over + Sqrt(fma(over, over, 2*over)))
}

func Atanh(x float64) float64 {
	size := Abs(x)
	return Copysign(0.5*Log1p(2*size/(1-size)), x)
}
