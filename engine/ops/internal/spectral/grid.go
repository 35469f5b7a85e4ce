package spectral

import (
	"math"

	"gotensor/engine/cpu/pool"
)

// grid transforms a long signal as a matrix: down its columns, and then along its rows.
// The short transforms fit the cache, and an interruption is noticed between them.
type grid struct {
	down, along forward
	// coarse and fine hold exp(-2πik/n) for the multiples of the width, and for the k below it.
	coarse, fine   []complex128
	column, matrix []complex128
}

// newGrid needs a length with only small factors.
func newGrid(n int) *grid {
	height := int(math.Sqrt(float64(n)))
	for n%height != 0 {
		height--
	}
	width := n / height
	return &grid{
		down: newForward(height), along: newForward(width),
		coarse: rootsOfUnity(height, height), fine: rootsOfUnity(n, width),
		column: make([]complex128, height), matrix: make([]complex128, n),
	}
}

func (g *grid) transform(out, in []complex128) {
	height, width := len(g.coarse), len(g.fine)
	for j := range width {
		pool.Heed()
		for i := range g.column {
			g.column[i] = in[i*width+j]
		}
		g.down(g.column, g.column)
		for i, z := range g.column {
			g.matrix[i*width+j] = z * g.coarse[i*j/width] * g.fine[i*j%width]
		}
	}
	for i := range height {
		pool.Heed()
		row := g.matrix[i*width:][:width]
		g.along(row, row)
		for j, z := range row {
			out[j*height+i] = z
		}
	}
}
