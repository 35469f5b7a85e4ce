package spectral

import (
	"math"

	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/strides"
)

// longPlan transforms one signal as a matrix, in the four steps of Gentleman and Sande: transform the columns,
// multiply element (k, j) by the root to the power of kj, transpose, and transform the columns again.
type longPlan[T simd.Float] struct {
	n             int
	first, second *tilePlan[T]
	// The powers for a tile of width columns are the products of fine, which is those for the first tile,
	// and a row of coarse, which is those for the tile's first column.
	width        int
	fine, coarse []simd.Complex[T]
	// These take the others' place for a length that splits badly.
	chirp              *chirp[T]
	padded, paddedBack *longPlan[T]
}

// heightFor returns the rows of the matrix for a length, or 0 if there is no good one.
func heightFor(n, lanes int) int {
	const longestChirp = 2048
	best := 0
	for height := int(math.Sqrt(float64(n))); height >= max(lanes, best/4); height-- {
		switch {
		case n%height != 0 || n/height > longestChirp && radicesOf(n/height) == nil:
		case height%lanes == 0 && n/height%lanes == 0:
			return height
		case best == 0:
			best = height
		}
	}
	return best
}

func longPlanFor[T simd.Float](c *device.Context, n int, inverse bool) *longPlan[T] {
	return planned(n, inverse, func() *longPlan[T] {
		p, height := &longPlan[T]{n: n}, heightFor(n, simd.ComplexLanes[T]())
		if height == 0 {
			p.padded, p.paddedBack = longPlanFor[T](c, paddedLength(n), false), longPlanFor[T](c, paddedLength(n), true)
			p.chirp = newChirp[T](c, n, inverse)
			return p
		}
		p.first, p.second = tilePlanFor[T](c, height, inverse), tilePlanFor[T](c, n/height, inverse)
		p.width = p.first.widthFor(n/height, columnsWidth)
		p.fine = table[T](height*p.width, func(i int) complex128 { return root(i/p.width*(i%p.width), n, inverse) })
		p.coarse = table[T](strides.CeilDiv(n/height, p.width)*height, func(i int) complex128 {
			if i%height == 0 {
				c.Spend(height * rootCost)
			}
			return root(i/height*p.width*(i%height), n, inverse)
		})
		return p
	})
}

// transform stores the scaled transform of in in out, which may be in.
func (p *longPlan[T]) transform(c *device.Context, out, in []simd.Complex[T], scale T) {
	if p.chirp != nil {
		p.convolve(c, out, in, scale)
		return
	}
	turned, height, columns := out[:p.n], p.first.n, p.second.n
	if &out[0] == &in[0] {
		turned = borrow[T](p.n)
		defer giveBack(turned)
	}
	p.first.eachTile(c, 1, columns, p.width, func(t *tiles[T], _, first int) {
		t.loadColumns(in[first:], columns, height)
		p.first.transform(t.out, t.in, t.width, 1)
		if p.first.Multiply(len(p.fine), &t.out[0], &t.out[0], &p.fine[0]); first > 0 {
			p.first.Weigh(height, t.width, &t.out[0], &t.out[0], &p.coarse[first/t.width*height])
		}
		t.storeRows(turned[first*height:], height)
	})
	transformColumns(c, p.second, out, turned, height, scale)
}
