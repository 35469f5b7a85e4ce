package engine

// InternalProduct is a kind of product, by the name that PyTorch counts its operations under.
type InternalProduct uint8

// The kinds, in the order of _OPERATORS in python/gotensor/utils/flop_counter.py.
const (
	InternalMm InternalProduct = iota
	InternalBmm
	InternalAddmm
	InternalBaddbmm
	InternalConvolution
	convolutionBackward
)

// InternalFlops holds a running count of floating-point operations for each kind of product.
type InternalFlops = [convolutionBackward + 1]int

// SetFlops has the scope's products add to counts, unless that is nil.
func (s InternalScope) SetFlops(counts *InternalFlops) { s.flops = counts }

// CountsFlops reports whether products are counted. Layers then avoid fused kernels, which hide theirs.
func (s InternalScope) CountsFlops() bool { return s.flops != nil }

// CountProduct notes a product with so many sums of so many terms, at two operations a term.
func (s InternalScope) CountProduct(kind InternalProduct, sums, terms int) {
	if s.flops == nil {
		return
	}
	if kind == InternalConvolution && s.pass != nil {
		kind = convolutionBackward
	}
	s.flops[kind] += 2 * sums * terms
}
