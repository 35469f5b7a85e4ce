package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The fields of a simd.RowTerms, and their count.
const (
	centreTerm = iota
	gainTerm
	slopeTerm
	shiftTerm
	sumTerm
	momentTerm
	termCount
)

// shortRows walks over rows without gaps, and over their terms.
type shortRows struct {
	*precision
	sweep
	terms reg.Register
}

// newShortRows starts a routine. Its terms are declared as bytes.
func (p *precision) newShortRows(name, arrays string) shortRows {
	p.function(name, "func(rows, n int, terms *byte, "+arrays+" *T)")
	return shortRows{p, newSweep(p.bytes("n"), 2), integer("terms")}
}

func (r shortRows) field(i int) Mem   { return Mem{Base: r.terms, Disp: i * r.size} }
func (r shortRows) term(i int) vector { return unaryOf(r.vbroadcast, r.field(i)) }

func (r shortRows) storeTotal(i int, totals []vector) {
	choose[instruction](r.precision, VMOVSS, VMOVSD)(r.across(r.vadd, totals...).AsX(), r.field(i))
}

func (r shortRows) eachRow(body func(), arrays ...reg.Register) {
	repeat(integer("rows"), 1, func() {
		body()
		for _, array := range arrays {
			ADDQ(r.length, array)
		}
		if r.terms != nil {
			ADDQ(U8(termCount*r.size), r.terms)
		}
	})
}

// withOrWithoutWeight emits a routine's body twice. The second time the weight is nil.
func withOrWithoutWeight(body func(weight reg.Register)) {
	weight, without := integer("weight"), newLabel("unweighted")
	TESTQ(weight, weight)
	JZ(LabelRef(without))
	body(weight)
	finish()
	Label(without)
	body(nil)
	finish()
}

func (p *precision) weighed(c cursor, grad, weight reg.Register) vector {
	if weight == nil {
		return c.load(grad)
	}
	return p.mul(c.load(grad), c.load(weight))
}

func twoZeros() []vector { return []vector{zero(), zero()} }

// shortRowRoutines emits simd.ShortRows.
func (p *precision) shortRowRoutines() {
	p.shortNormalisation()
	p.shortNormalisationGradient()
	p.shortTally()
	p.shortSoftmaxGradient("shortThroughSoftmax",
		func(c cursor, grad, result reg.Register, total vector) {
			p.vfmadd231(c.load(grad), c.load(result), total)
		},
		func(grad, result, total vector) vector { return p.mul(result, p.sub(grad, total)) })
	p.shortSoftmaxGradient("shortThroughLogSoftmax",
		func(c cursor, grad, _ reg.Register, total vector) { p.vadd(c.load(grad), total, total) },
		func(grad, result, total vector) vector { return p.minusProduct(grad, p.exp(result), total) })
}

func (p *precision) shortNormalisation() {
	r, x := p.newShortRows("shortSum", "x"), integer("x")
	r.eachRow(func() {
		totals := twoZeros()
		r.each(func(c cursor) { p.vadd(c.load(x), totals[c.slot], totals[c.slot]) })
		r.storeTotal(sumTerm, totals)
	}, x)
	finish()

	r, x = p.newShortRows("shortSpread", "x"), integer("x")
	r.eachRow(func() {
		totals, centre := twoZeros(), r.term(centreTerm)
		r.each(func(c cursor) {
			gap := c.kept(p.sub(c.load(x), centre))
			p.vfmadd231(gap, gap, totals[c.slot])
		})
		r.storeTotal(momentTerm, totals)
	}, x)
	finish()

	r, x = p.newShortRows("shortRescale", "out, x, weight, bias"), integer("x")
	out, bias := integer("out"), integer("bias")
	withOrWithoutWeight(func(weight reg.Register) {
		r.eachRow(func() {
			centre, gain, shift := r.term(centreTerm), r.term(gainTerm), r.term(shiftTerm)
			r.each(func(c cursor) {
				// The next tile is fetched meanwhile.
				c.prefetchTile(p, x)
				if gap := p.sub(c.load(x), centre); weight == nil {
					c.store(out, p.plusProduct(shift, gap, gain))
				} else {
					c.store(out, p.plusProduct(c.load(bias), p.mul(gap, gain), c.load(weight)))
				}
			})
		}, out, x)
	})
}

// prefetchTile asks for the memory that lies a tile's length ahead.
func (c cursor) prefetchTile(p *precision, bases ...reg.Register) {
	const tileArea = 2048
	for _, base := range bases {
		if c.slot == 0 {
			PREFETCHT0(c.at(base).Offset(tileArea * p.size))
		}
	}
}

func (p *precision) shortNormalisationGradient() {
	r, grad, x := p.newShortRows("shortMoments", "grad, x, weight"), integer("grad"), integer("x")
	withOrWithoutWeight(func(weight reg.Register) {
		r.eachRow(func() {
			sums, moments, centre := twoZeros(), twoZeros(), r.term(centreTerm)
			r.each(func(c cursor) {
				g := p.weighed(c, grad, weight)
				p.vadd(g, sums[c.slot], sums[c.slot])
				p.vfmadd231(c.kept(p.sub(c.load(x), centre)), g, moments[c.slot])
			})
			r.storeTotal(sumTerm, sums)
			r.storeTotal(momentTerm, moments)
		}, grad, x)
	})

	r, grad, x = p.newShortRows("shortRecentre", "out, grad, x, weight"), integer("grad"), integer("x")
	out := integer("out")
	withOrWithoutWeight(func(weight reg.Register) {
		r.eachRow(func() {
			centre, gain, slope, shift := r.term(centreTerm), r.term(gainTerm), r.term(slopeTerm), r.term(shiftTerm)
			r.each(func(c cursor) {
				c.prefetchTile(p, x, grad)
				c.store(out, p.plusProduct(p.plusProduct(shift, p.sub(c.load(x), centre), slope), gain, p.weighed(c, grad, weight)))
			})
		}, out, grad, x)
	})
}

// shortTally goes down the columns, so that their totals stay in registers.
func (p *precision) shortTally() {
	r := p.newShortRows("shortTally", "sums, moments, grad, x")
	toSums, toMoments := integer("sums"), integer("moments")
	r.steps(func(step []cursor) {
		sums, moments := make([]vector, len(step)), make([]vector, len(step))
		for i, c := range step {
			sums[i], moments[i] = c.load(toSums), c.load(toMoments)
		}
		grad, x := integer("grad"), integer("x")
		r.terms = integer("terms")
		r.eachRow(func() {
			centre, gain := r.term(centreTerm), r.term(gainTerm)
			for i, c := range step {
				g := c.load(grad)
				p.vadd(g, sums[i], sums[i])
				p.vfmadd231(p.mul(p.sub(c.load(x), centre), gain), g, moments[i])
			}
		}, grad, x)
		for i, c := range step {
			c.store(toSums, sums[i])
			c.store(toMoments, moments[i])
		}
	})
	finish()
}

func (p *precision) shortSoftmaxGradient(name string, add func(c cursor, grad, result reg.Register, total vector), formula func(grad, result, total vector) vector) {
	p.function(name, "func(rows, n int, out, grad, result *T)")
	r, out, grad, result := shortRows{p, newSweep(p.bytes("n"), 2), nil}, integer("out"), integer("grad"), integer("result")
	r.eachRow(func() {
		totals := twoZeros()
		r.each(func(c cursor) { add(c, grad, result, totals[c.slot]) })
		total := unaryOf(p.vbroadcast, p.across(p.vadd, totals...).AsX())
		r.each(func(c cursor) { c.store(out, formula(c.load(grad), c.load(result), total)) })
	}, out, grad, result)
	finish()
}
