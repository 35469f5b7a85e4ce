package main

import (
	"math"

	. "github.com/mmcloughlin/avo/operand"
)

// The polynomials here, lowest power first, are near-minimax fits: least squares on Chebyshev nodes,
// reweighted by the error that they cause in the final result, and refitted after each coefficient
// is rounded. That error is below a tenth of a unit in the last place.

// exp2Of finds 2^(a*b + offset), which must be a normal number, without rounding the product.
func (p *precision) exp2Of(a, b vector, offset int) vector {
	rounder := p.constant(math.Ldexp(1.5, p.mantissa) + float64(p.bias+offset))
	lowBits := p.plusProduct(rounder, a, b)
	r := p.plusProduct(p.sub(value(rounder), lowBits), a, b)
	power := apply(p.vpsll, lowBits, U8(p.mantissa))
	// 2^r, for r within 1/2 of 0.
	return p.mul(power, p.polynomial(r, choose(p,
		[]float64{1, 0.6931472, 0.24022643, 0.05550359, 0.009619001, 0.0013391305, 0.00015197095},
		[]float64{
			1, 0.6931471805599453, 0.2402265069591013, 0.05550410866482229, 0.009618129107594384, 0.0013333558146373231,
			0.00015403530456821032, 1.5252733812444991e-05, 1.3215435412465084e-06, 1.017808404384336e-07,
			7.073762833738844e-09, 4.450342007344133e-10,
		})))
}

func (p *precision) erf(x vector) vector {
	size := p.atMost(p.abs(x), choose(p, 4.0, 6.0))
	// log2(erfc(size)) / size, in powers of size-1, from 1 up.
	far := p.sub(p.one(), p.exp2Of(size, p.polynomial(p.sub(size, p.constant(1)), choose(p,
		[]float64{-2.6684167, -1.1388088, -0.077530526, 0.017550608, -0.0030878661, 0.00030660586},
		[]float64{
			-2.6684166967815997, -1.1388086490720102, -0.07753800861359314, 0.017578018560547144, -0.0031022682800935495,
			0.00024875686100390466, 9.363239206305928e-05, -5.573730964040598e-05, 1.6588640392186275e-05,
			-2.7775722102432802e-06, -1.356798361157849e-07, 2.9280203199198637e-07, -1.2147096178612917e-07,
			3.2274272375417465e-08, -6.022411779504099e-09, 7.688264862160351e-10, -6.048406970058581e-11,
			2.209849535891887e-12,
		})), 0))
	// erf(size)/size - 1, in powers of size², below 1.
	near := p.plusProduct(size, size, p.polynomial(p.mul(size, size), choose(p,
		[]float64{0.12837917, -0.3761263, 0.11283619, -0.026855174, 0.0051908446, -0.0008031836, 7.9241305e-05},
		[]float64{
			0.12837916709551256, -0.37612638903183476, 0.11283791670943444, -0.02686617064306027, 0.005223977605988024,
			-0.0008548325931331867, 0.00012055293795484835, -1.4924718534487111e-05, 1.6447225734013398e-06,
			-1.6207127448122492e-07, 1.3714782629195428e-08, -7.786938495663971e-10,
		})))
	return or(where(p.compare(size, less, p.constant(1)), near, far), and(x, p.signBit()))
}

// normalCDF finds (1 + erf(x/√2)) / 2. Like that formula, it is 0 far down the tail.
func (p *precision) normalCDF(x vector) vector {
	if p.size == 8 {
		return p.plusProduct(p.constant(0.5), p.erf(p.mul(x, p.constant(1/math.Sqrt2))), p.constant(0.5))
	}
	const end = 6
	size := p.atMost(p.abs(x), end)
	// log2(erfc(size/√2)) / size.
	tail := p.exp2Of(size, p.polynomial(size, []float64{
		-1.1511048, -0.45921385, -0.052469376, 0.007003873, -6.599913e-05, -0.00023395143, 5.7503254e-05,
		-6.4310257e-06, 2.8890443e-07,
	}), -1)
	tail = and(tail, p.compare(size, less, p.constant(end)))
	return p.whereTop(x, tail, p.sub(p.one(), tail))
}
