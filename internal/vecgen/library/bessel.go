package library

// Bessel functions, whose order is the constant 0 or 1, and Airy's. Those that oscillate have all of a
// float64's digits in any kernel, since a float32 beside a zero needs them.

func smallI(order, x float64) float64 {
	return fma(x*x, polynomial(x*x, smallIFits[int64(order)]), 1) * Where(order == 0, 1, 0.5*x)
}

// largeIe is I times exp(-|x|).
func largeIe(order, x float64) float64 {
	size := polynomial(16/Abs(x)-1, largeIFits[int64(order)]) / Sqrt(Abs(x))
	return Where(order == 0, size, Copysign(size, x))
}

func Besselie(order, x float64) float64 {
	if Abs(x) > 8 {
		return largeIe(order, x)
	}
	return smallI(order, x) * Exp(-Abs(x))
}

func Besseli(order, x float64) float64 {
	if Abs(x) > 8 {
		// exp(|x|) overflows a little before the result does.
		root := Exp(0.5 * Abs(x))
		return leave(Isinf(x), largeIe(order, x)*root*root)
	}
	return smallI(order, x)
}

func Besselke(order, x float64) float64 {
	if x > 1 {
		u := 1 / Sqrt(x)
		return u * polynomial(fma(u, 2, -1), largeKFits[int64(order)])
	}
	logarithm, rest := ordinaryLog(x), polynomial(x*x, smallKFits[int64(order)])
	k := Where(order == 0, fma(-logarithm, smallI(0, x), rest), 1/x+fma(logarithm, smallI(1, x), x*rest))
	return leave(x <= 0, k*Exp(x))
}

// firstZeros has 1/z², in two parts, for the first two zeros z of each J.
var firstZeros = [2][2][2]float64{
	{{0.17291506903064494, -8.691529994021381e-18}, {0.03281780678206778, -2.3448562224070803e-18}},
	{{0.06811074782637898, 4.3316078501005515e-18}, {0.02031758154835137, -1.4592149141280199e-18}},
}

func smallJ(order, x float64) float64 {
	product := fma(x*x, polynomial(x*x, smallJFits[int64(order)]), 1)
	for k := range 2 {
		zero := firstZeros[int64(order)][k]
		product *= fma(-(x*x), zero[1], fma(-(x*x), zero[0], 1)) - fma(x, x, -(x*x))*zero[0]
	}
	return product * Where(order == 0, 1, 0.5*x)
}

// hankel gives J and Y for a large argument, by DLMF 10.17.3 and 10.17.4.
func hankel(order, x float64) (j, y float64) {
	u := 1 / x
	p, q := polynomial(fma(50*u, u, -1), hankelPFits[int64(order)]), u*polynomial(fma(50*u, u, -1), hankelQFits[int64(order)])
	s, c := sincos(x)
	s, c = Where(order == 0, s-c, -s-c), Where(order == 0, s+c, s-c)
	return fma(p, c, -q*s) * Sqrt(u), fma(p, s, q*c) * Sqrt(u)
}

func besselJ(order, x float64) float64 {
	precisely()
	if Abs(x) > 5 {
		j, _ := hankel(order, Abs(x))
		return Where(order == 1 && x < 0, -j, j)
	}
	return smallJ(order, x)
}

func besselY(order, x float64) float64 {
	precisely()
	if x > 5 {
		_, y := hankel(order, x)
		return y
	}
	singular, rest := ordinaryLog(x)*smallJ(order, x), polynomial(fma(x, x, -12.5), smallYFits[int64(order)])
	return leave(x < 1e-300, Where(order == 0, fma(2/pi, singular, rest), fma(2/pi, singular-1/x, x*rest)))
}

func Besselj0(x float64) float64 { return besselJ(0, x) }
func Besselj1(x float64) float64 { return besselJ(1, x) }
func Bessely0(x float64) float64 { return besselY(0, x) }
func Bessely1(x float64) float64 { return besselY(1, x) }

func Airyai(x float64) float64 {
	precisely()
	if x >= -4 && x <= 2 {
		return Where(x < 0, polynomial(x+2, airyBelowFit), polynomial(x-1.25, airyAboveFit))
	}
	size := leave(Abs(x) > 1e5, Abs(x))
	root := Sqrt(size)
	zeta, zetaLow := times(root, fma(-root, root, size)/(2*root), size, 0)
	zeta, zetaLow = times(zeta, zetaLow, 2.0/3, 3.700743415417188e-17)
	if x > 0 {
		return polynomial(2.8284271247461903/root-1, airyDecayFit) * (1 - zetaLow) / Sqrt(root) * Exp(-zeta)
	}
	s, c := sincos(zeta)
	s, c = fma(zetaLow, c, s), fma(-zetaLow, s, c)
	t := 128/(size*size*size) - 1
	return fma(s+c, polynomial(t, airyWaveFits[0]), (s-c)*polynomial(t, airyWaveFits[1])/zeta) / Sqrt(root)
}
