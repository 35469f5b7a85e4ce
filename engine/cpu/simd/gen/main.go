// Command gen writes package simd's assembly. It is a module of its own, so that the engine
// doesn't depend on avo.
package main

import (
	"log"

	. "github.com/mmcloughlin/avo/build"
)

func main() {
	ConstraintExpr("!noasm")
	for _, p := range []*precision{single(), double()} {
		p.arithmetic()
		p.selections()
		p.transcendentals()
		p.activations()
		p.layers()
		p.comparisons()
		p.folds()
		p.rowRoutines()
		p.transposeSquares()
		p.contests()
		p.products()
		p.fourier()
		p.factors()
		p.distances()
		p.findOffsets()
		p.picks()
	}
	single().converters()
	single().boxMuller()
	thinProducts()
	pairedProducts()
	twister()
	logic()
	prefetch()
	binaries()
	integerRows()
	moves()
	tapMixers()
	countLess()
	leaves()
	indexers()
	Generate()
	if err := encodePairProducts(); err != nil {
		log.Fatal(err)
	}
}
