package spectral

import (
	"math/bits"

	"gotensor/engine/cpu/pool"
)

// inPlace does the arithmetic of [stockham] on a long signal, with no scratch array and a quarter of the roots.
type inPlace struct {
	roots rootTable
	// leaf transforms the blocks that fit the cache.
	leaf *stockham
}

func newInPlace(n int) *inPlace {
	const longestLeaf = 1 << 13
	leaf := n
	for leaf > longestLeaf {
		leaf /= 4
	}
	return &inPlace{newRootTable(n), newStockham(leaf)}
}

func (t *inPlace) transform(out, in []complex128) {
	copy(out, in)
	t.split(out, 1)
	reverseBits(out)
}

// split leaves a block's transform in bit-reversed order. Its roots lie step apart in the table.
func (t *inPlace) split(block []complex128, step int) {
	if len(block) == len(t.leaf.roots) {
		t.leaf.transform(block, block)
		reverseBits(block)
		return
	}
	quarter := len(block) / 4
	for i := range quarter {
		pool.Heed()
		a, b, c, d := block[i], block[i+quarter], block[i+2*quarter], block[i+3*quarter]
		evenSum, evenGap, oddSum, oddGap := a+c, a-c, b+d, b-d
		turned := complex(imag(oddGap), -real(oddGap))
		block[i], block[i+quarter] = evenSum+oddSum, t.roots.at(2*i*step)*(evenSum-oddSum)
		block[i+2*quarter], block[i+3*quarter] = t.roots.at(i*step)*(evenGap+turned), t.roots.at(3*i*step)*(evenGap-turned)
	}
	for start := 0; start < len(block); start += quarter {
		t.split(block[start:start+quarter], 4*step)
	}
}

// reverseBits swaps each element with the one whose position has the same bits in reverse order.
// It goes by tiles, in which both ends of a position vary, so that it uses whole cache lines.
func reverseBits(z []complex128) {
	const side = 4
	shift, far := bits.LeadingZeros(uint(len(z)))+1, len(z)/side
	for middle := 0; middle < far; middle += side {
		pool.Heed()
		for start := middle; start < len(z); start += far {
			for i := start; i < start+side; i++ {
				if j := int(bits.Reverse(uint(i)) >> shift); i < j {
					z[i], z[j] = z[j], z[i]
				}
			}
		}
	}
}

// rootTable holds exp(-2πik/n) for the first quarter of the k, or for half if there is no quarter.
type rootTable []complex128

func newRootTable(n int) rootTable {
	if n%4 != 0 {
		return rootsOfUnity(n, n/2)
	}
	return rootsOfUnity(n, n/4)
}

func (r rootTable) at(k int) complex128 {
	switch {
	case k < len(r):
		return r[k]
	case k < 2*len(r):
		z := r[k-len(r)]
		return complex(imag(z), -real(z))
	}
	return -r[k-2*len(r)]
}
