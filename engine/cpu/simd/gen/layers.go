package main

import (
	"slices"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// layers emits simd.Layers.
func (p *precision) layers() {
	p.powers()
	p.weighRows()
	p.deviations()
	p.rescalings()
	p.columnSteps()
	p.shortRowRoutines()
	p.adam()
	if p.size == 4 {
		maxPoolSquares()
	}
	p.binary("expGap", 3, func(a, b vector) vector { return p.exp(p.sub(a, b)) })
	p.pointwise("mulScaled", 2, 4, func(x []vector, s vector) vector { return p.mul(x[0], p.mul(x[1], s)) })
	p.pointwise("mulShifted", 2, 4, func(x []vector, s vector) vector { return p.mul(x[0], p.add(x[1], s)) })
	p.pointwise("gapSlope", 3, 2, func(x []vector, _ vector) vector {
		gap := p.sub(x[1], x[2])
		return p.mul(p.add(gap, gap), x[0])
	})
	p.pointwise("addExp", 2, 3, func(x []vector, s vector) vector { return p.plusProduct(x[0], p.exp(x[1]), s) })
}

// kept clears the elements of v that lie past the end of a sweep.
func (c cursor) kept(v vector) vector {
	if c.mask == nil {
		return v
	}
	return and(v, c.mask)
}

// prefetch asks for the memory that a later sweep, from base, will read at this place.
func (c cursor) prefetch(base reg.Register) {
	if c.slot*target.bytes()%64 == 0 {
		PREFETCHT0(c.at(base))
	}
}

// ahead returns the address that lies the parameter "next" elements after base.
func (p *precision) ahead(base reg.Register) reg.Register {
	next := p.bytes("next")
	ADDQ(base, next)
	return next
}

func (p *precision) powers() {
	p.function("powers", "func(n int, out, x *T, next int, peak T) T")
	out, x := integer("out"), integer("x")
	next, peak := p.ahead(x), AllocLocal(vectorBytes)
	VMOVUPS(p.number("peak"), peak)
	result(p.across(p.vadd, p.sumOfPowers(out, x, next, peak)))
}

// sumOfPowers sets the n elements of out to exp(x - peak), and adds them up in each lane. Next may be nil.
func (p *precision) sumOfPowers(out, x, next reg.Register, peak Mem) vector {
	const unroll = 3
	total := zero()
	singleSweep(p.bytes("n"), unroll).widened().steps(func(step []cursor) {
		powers, shift := make([]vector, len(step)), repeatedOperand(peak)
		interleave(len(step), func(i int) {
			if next != nil {
				step[i].prefetch(next)
			}
			powers[i] = step[i].kept(p.exp(p.sub(step[i].load(x), shift)))
			step[i].store(out, powers[i])
		})
		for group := range slices.Chunk(parts(powers...), unroll) {
			for _, power := range group[1:] {
				p.vadd(power, group[0], group[0])
			}
			p.vadd(group[0], total, total)
		}
	})
	return total
}

func (p *precision) deviations() {
	p.function("spread", "func(n int, x *T, centre T) T")
	x, centre, totals := integer("x"), p.number("centre"), zeros()
	singleSweep(p.bytes("n"), len(totals)).each(func(c cursor) {
		gap := c.kept(p.sub(c.load(x), centre))
		p.vfmadd231(gap, gap, totals[c.slot])
	})
	result(p.across(p.vadd, totals...))

	p.function("moments", "func(n int, grad, x *T, centre T) (sum, moment T)")
	grad, x, centre := integer("grad"), integer("x"), p.number("centre")
	sums, moments := zeros(), zeros()
	singleSweep(p.bytes("n"), len(sums)).each(func(c cursor) {
		g := c.load(grad)
		p.vadd(g, sums[c.slot], sums[c.slot])
		p.vfmadd231(c.kept(p.sub(c.load(x), centre)), g, moments[c.slot])
	})
	Store(p.across(p.vadd, sums...).AsX(), ReturnIndex(0))
	Store(p.across(p.vadd, moments...).AsX(), ReturnIndex(1))
	finish()

	p.function("tally", "func(n int, sums, moments, grad, x *T, centre, factor T)")
	inEachSet(func() {
		toSums, toMoments, grad, x := integer("sums"), integer("moments"), integer("grad"), integer("x")
		centre, factor := p.number("centre"), p.number("factor")
		singleSweep(p.bytes("n"), 2).each(func(c cursor) {
			g := c.load(grad)
			c.store(toSums, p.add(g, c.load(toSums)))
			c.store(toMoments, p.plusProduct(c.load(toMoments), g, p.mul(p.sub(c.load(x), centre), factor)))
		})
		finish()
	})
}

func (p *precision) rescalings() {
	p.parametric("rescale", 4, func(a vector, centre, factor, shift Op) vector {
		return p.plusProduct(shift, p.sub(a, centre), factor)
	})

	p.function("rescaleEach", "func(n int, out, x, centre, factor, shift *T)")
	inEachSet(func() {
		out, x, centres, factors, shifts := integer("out"), integer("x"), integer("centre"), integer("factor"), integer("shift")
		singleSweep(p.bytes("n"), 2).each(func(c cursor) {
			c.store(out, p.plusProduct(c.load(shifts), p.sub(c.load(x), c.load(centres)), c.load(factors)))
		})
		finish()
	})

	p.function("standardize", "func(n int, out, x, weight, bias *T, next int, centre, factor T)")
	inEachSet(func() {
		out, x, weight, bias := integer("out"), integer("x"), integer("weight"), integer("bias")
		next, centre, factor := p.ahead(x), p.number("centre"), p.number("factor")
		singleSweep(p.bytes("n"), 2).each(func(c cursor) {
			c.prefetch(next)
			c.store(out, p.plusProduct(c.load(bias), p.mul(p.sub(c.load(x), centre), factor), c.load(weight)))
		})
		finish()
	})

	p.function("recentre", "func(n int, out, grad, x *T, gain, centre, slope, shift T)")
	inEachSet(func() {
		out, grad, x := integer("out"), integer("grad"), integer("x")
		gain, centre, slope, shift := p.number("gain"), p.number("centre"), p.number("slope"), p.number("shift")
		singleSweep(p.bytes("n"), 2).each(func(c cursor) {
			c.store(out, p.plusProduct(p.plusProduct(shift, p.sub(c.load(x), centre), slope), gain, c.load(grad)))
		})
		finish()
	})
}

func (p *precision) adam() {
	p.function("adam", "func(n int, parameter, mean, square, grad *T, shrink, share1, beta2, share2, correction, eps, rate T)")
	inEachSet(func() {
		parameters, means, squares, grads := integer("parameter"), integer("mean"), integer("square"), integer("grad")
		shrink, share1, beta2, share2 := p.number("shrink"), p.number("share1"), p.number("beta2"), p.number("share2")
		correction, eps, rate := p.number("correction"), p.number("eps"), p.number("rate")
		singleSweep(p.bytes("n"), 1).each(func(c cursor) {
			grad := c.load(grads)
			mean := p.lerp(c.load(means), grad, share1)
			square := p.plusProduct(p.mul(c.load(squares), beta2), p.mul(share2, grad), grad)
			c.store(means, mean)
			c.store(squares, square)
			spread := p.add(p.div(unaryOf(p.vsqrt, square), correction), eps)
			c.store(parameters, p.add(p.mul(c.load(parameters), shrink), p.div(p.mul(rate, mean), spread)))
		})
		finish()
	})
}
