package main

import (
	"slices"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	streamCount = 6
	streamAhead = 512
)

// streams emits a routine that adds up several rows at once, each times x if weighted is set.
func (p *precision) streams(name string, weighted bool) {
	var x reg.Register
	if weighted {
		p.function(name, "func(n int, rows *T, step int, x *T) [6]T")
		x = integer("x")
	} else {
		p.function(name, "func(n int, rows *T, step int) [6]T")
	}
	rows, totals, step := []reg.Register{integer("rows")}, [streamCount][]vector{}, p.bytes("step")
	for r := range totals {
		if totals[r] = []vector{zero(), zero()}; r > 0 {
			rows = append(rows, clone(rows[r-1]))
			ADDQ(step, rows[r])
		}
	}
	// add takes one vector of each row.
	add := func(c cursor, prefetches bool, totalOf func(row int) vector) {
		var weights vector
		if weighted {
			weights = c.load(x)
		}
		for r, row := range rows {
			if prefetches {
				PREFETCHT0(c.at(row).Offset(streamAhead))
			}
			if total := totalOf(r); weighted {
				p.vfmadd231(c.load(row), weights, total)
			} else {
				p.vadd(c.load(row), total, total)
			}
		}
	}
	singleSweep(p.bytes("n"), 2).after(func(walk func(body func(cursor))) {
		inPairs(slices.Concat(totals[:]...), func(pairs []vector) {
			walk(func(c cursor) { add(c, true, func(row int) vector { return pairs[row] }) })
		})
	}).each(func(c cursor) { add(c, c.slot == 1, func(row int) vector { return totals[row][c.slot] }) })
	for r := range totals {
		p.storeResult(p.across(p.vadd, totals[r]...), ReturnIndex(0).Index(r))
	}
	finish()
}

func prefetch() {
	const line = 64
	begin("prefetch", "func(addr uintptr, bytes int)")
	addr := integer("addr")
	repeat(integer("bytes"), line, func() {
		PREFETCHT0(Mem{Base: addr})
		ADDQ(U8(line), addr)
	})
	RET()
}

// find emits the search for the first element that a threshold doesn't rule out.
func (p *precision) find(name string, predicate uint8) {
	p.function(name, "func(n int, x *T, bound T) int")
	bound := unaryOf(p.vbroadcast, Load(Param("bound"), XMM()))
	p.search(func(x vector) vector { return p.compare(x, predicate, bound) })
}

// search emits the body of a routine that returns the index of the first hit among the n elements of x.
func (p *precision) search(test func(vector) vector) {
	x, found, bits := integer("x"), newLabel("found"), GP64()
	var offset reg.Register
	singleSweep(p.bytes("n"), 1).each(func(c cursor) {
		hits := test(c.load(x))
		if offset = c.offset; c.mask != nil {
			hits = and(hits, c.mask)
		}
		VPMOVMSKB(hits, bits.As32())
		TESTL(bits.As32(), bits.As32())
		JNZ(LabelRef(found))
	})
	Store(integer("n"), ReturnIndex(0))
	finish()
	Label(found)
	BSFL(bits.As32(), bits.As32())
	ADDQ(offset, bits)
	SHRQ(U8(choose(p, 2, 3)), bits)
	Store(bits, ReturnIndex(0))
	finish()
}

// The predicates of VCMPPS that hold for NaN too.
const (
	notLessEqual    = 0x16
	notGreaterEqual = 0x19
)

func (p *precision) products() {
	p.strip("strip", p.vfmadd231)
	p.strip("negatedStrip", p.vfnmadd231)
	p.gatheredProducts()
	p.depthwise()
	p.streams("sums", false)
	p.streams("dots", true)
	p.find("findAbove", notLessEqual)
	p.find("findBelow", notGreaterEqual)
	p.find("findEqual", equal)
}
