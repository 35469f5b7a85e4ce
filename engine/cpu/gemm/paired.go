package gemm

import (
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
)

// ComputePaired is Compute for factors whose elements are pairs of bfloat16, as [simd.Paired] takes them. K counts pairs.
func ComputePaired(c *device.Context, p *Product[float32]) {
	// With more rows, packing B pays.
	const mostThinRows = 24
	if p.B.BatchStep == 0 && p.Batch > 1 {
		p.stackBatch()
	}
	if p.M <= mostThinRows && p.A.ColumnStep == 1 && p.suitsThinDots() {
		p.thin(c, simd.Paired.Thin)
		return
	}
	p.inBlocks(c, simd.Paired.Strip)
}
