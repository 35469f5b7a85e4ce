package library

// Each part of π is what those before it round away.
const pi, piRest, piLast = 3.141592653589793, 1.2246467991473532e-16, -2.9947698097183397e-33

// turns writes x as n times a share of π, plus r.
func turns(x, share float64) (r, n float64) {
	n = Rint(leave(Abs(x) > 0x1p30, x) * (1 / (share * pi)))
	r = fma(n, -share*piRest, fma(n, -share*pi, x))
	if !single {
		r = fma(n, -share*piLast, r)
	}
	return r, n
}

func isOdd(n float64) bool { return n*0.5 != Floor(n*0.5) }

// oddSeries is x + x³ f(x²).
func oddSeries(x float64, f fit) float64 { return fma(x*(x*x), polynomial(x*x, f), x) }

func sine(x float64) float64 {
	r, n := turns(x, 1)
	return Where(isOdd(n), -oddSeries(r, sinFit), oddSeries(r, sinFit))
}

func sincos(x float64) (s, c float64) {
	r, n := turns(x, 0.5)
	s, c = Where(x == 0, x, oddSeries(r, sinFit)), fma(r*r, fma(r*r, polynomial(r*r, cosFit), -0.5), 1)
	s, c = Where(isOdd(n), c, s), Where(isOdd(n), -s, c)
	isOpposite := isOdd(Floor(n * 0.5))
	return Where(isOpposite, -s, s), Where(isOpposite, -c, c)
}

// sineOfTurns is sin(πx), but for its sign.
func sineOfTurns(x float64) float64 { return oddSeries(pi*(x-Rint(x)), sinFit) }

func Sincslope(x float64) float64 {
	precisely()
	angle := pi * x
	s, c := sincos(angle)
	return Where(Abs(x) < 0.03, -pi*angle*polynomial(angle*angle, sincSlopeSeries), (c-s/angle)/x)
}

var sincSlopeSeries = fit{{}, {1.0 / 3, -1.0 / 30, 1.0 / 840, -1.0 / 45360, 1.0 / 3991680}}

func Sinc[T float](x T) T { return Where(x == 0, 1, T(sine(float64(x)))/x) }

func Tan(x float64) float64 {
	r, n := turns(x, 0.5)
	t := oddSeries(r, tanFit)
	return Where(x == 0, x, Where(isOdd(n), -1/t, t))
}

// octant is atan(low / high), where 0 <= low <= high and high > 0.
func octant(low, high float64) float64 {
	if single {
		return oddSeries(low/high, wideAtanFit)
	}
	// The subtraction is exact.
	far := low+low > high
	angle := oddSeries(Where(far, low-high, low)/Where(far, low+high, high), atanFit)
	return Where(far, pi/4+(angle+piRest/4), angle)
}

func Atan(x float64) float64 {
	angle := octant(lesser(1, Abs(x)), greater(1, Abs(x)))
	return Copysign(Where(Abs(x) > 1, pi/2-(angle-piRest/2), angle), x)
}

func Atan2(y, x float64) float64 {
	steep := Abs(y) > Abs(x)
	low, high := Where(steep, Abs(x), Abs(y)), Where(steep, Abs(y), Abs(x))
	angle := octant(low, leave(high > 1e300, Where(high == 0, 1, high)))
	angle = Where(steep, pi/2-(angle-piRest/2), angle)
	return Copysign(Where(bits(x) < 0, pi-(angle-piRest), angle), y)
}

// halvedArcSine is asin|x|, or for |x| above 1/2, half of acos|x|.
func halvedArcSine(x float64) (angle float64, isHalved bool) {
	isHalved = Abs(x) > 0.5
	square := Where(isHalved, fma(Abs(x), -0.5, 0.5), x*x)
	s := Where(isHalved, Sqrt(square), Abs(x))
	return fma(s*square, polynomial(square, asinFit), s), isHalved
}

func Asin(x float64) float64 {
	angle, isHalved := halvedArcSine(x)
	return Copysign(Where(isHalved, fma(angle, -2, pi/2)+piRest/2, angle), x)
}

func Acos(x float64) float64 {
	angle, isHalved := halvedArcSine(x)
	return Where(isHalved, Where(x < 0, pi-fma(angle, 2, -piRest), 2*angle), pi/2-(Copysign(angle, x)-piRest/2))
}

// Hypot leaves the squares that overflow or lose digits.
func Hypot(x, y float64) float64 {
	sum := fma(x, x, y*y)
	return leave(sum == inf || sum < 1e-290 && (x != 0 || y != 0), Sqrt(sum))
}
