package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// boxMuller emits Math.BoxMuller for p, which is float32. It uses the approximations of Moshier's
// Cephes library, not the closer ones of this package, since they give PyTorch's draws to the bit.
func (p *precision) boxMuller() {
	p.function("boxMuller", "func(n int, x *T)")
	x := integer("x")
	repeat(integer("n"), 16, func() {
		first, second := Mem{Base: x}, Mem{Base: x, Disp: vectorBytes}
		radius := unaryOf(p.vsqrt, p.mul(p.cephesLog(p.sub(value(p.constant(1)), first)), p.constant(-2)))
		sin, cos := p.cephesSinCos(p.mul(value(second), p.constant(2*math.Pi)))
		VMOVUPS(p.mul(radius, cos), first)
		VMOVUPS(p.mul(radius, sin), second)
		ADDQ(U8(2*vectorBytes), x)
	})
	finish()
}

// cephesLog takes a positive normal number.
func (p *precision) cephesLog(x vector) vector {
	k, f := p.split(x)
	square := p.mul(f, f)
	y := p.mul(f, p.polynomial(f, []float64{
		3.3333331174e-1, -2.4999993993e-1, 2.0000714765e-1, -1.6668057665e-1, 1.4249322787e-1,
		-1.2420140846e-1, 1.1676998740e-1, -1.1514610310e-1, 7.0376836292e-2,
	}))
	const ln2High = 0.693359375
	y = p.plusProduct(p.mul(k, p.constant(math.Ln2-ln2High)), y, square)
	y = p.minusProduct(y, square, p.constant(0.5))
	return p.plusProduct(p.add(f, y), k, p.constant(ln2High))
}

// cephesSinCos takes a small angle that is not negative.
func (p *precision) cephesSinCos(x vector) (sin, cos vector) {
	// The angle is brought within π/4 of 0 by an even number of eighths of a turn.
	eighths := unaryOf(VCVTTPS2DQ, p.mul(x, p.constant(4/math.Pi)))
	eighths = and(apply(p.vpadd, eighths, p.pattern(1)), p.pattern(math.MaxUint32-1))
	count := unaryOf(VCVTDQ2PS, eighths)
	for _, part := range []float64{0.78515625, 2.4187564849853515625e-4, 3.77489497744594108e-8} {
		x = p.minusProduct(x, count, p.constant(part))
	}
	square := p.mul(x, x)
	odd := p.mul(square, p.polynomial(square, []float64{-1.6666654611e-1, 8.3321608736e-3, -1.9515295891e-4}))
	odd = p.plusProduct(x, odd, x)
	even := p.mul(square, p.polynomial(square, []float64{4.166664568298827e-2, -1.388731625493765e-3, 2.443315711809948e-5}))
	even = p.add(p.plusProduct(p.mul(square, p.constant(-0.5)), even, square), p.constant(1))

	// A quarter turn swaps the two, and a half turn changes the sign.
	swapped := apply(p.vpsll, eighths, U8(30))
	signAt := func(eighths vector) vector { return and(apply(p.vpsll, eighths, U8(29)), p.signBit()) }
	return xor(where(swapped, even, odd), signAt(eighths)),
		xor(where(swapped, odd, even), signAt(apply(p.vpadd, eighths, p.pattern(2))))
}
