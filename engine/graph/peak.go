package graph

import "slices"

// A fused kernel needs all of its operands at once, where separate kernels would have reused each other's
// memory. So fusing may raise a program's peak, but only by this many of its largest buffer, or these bytes.
const spareBuffers, spareBytes = 3, 32 << 20

// allowedPeak returns the most memory that the fused form of some steps may take.
func allowedPeak(buffers []*Buffer, steps []*Step) int {
	spare := spareBytes
	for _, b := range buffers {
		if !b.Given {
			spare = max(spare, spareBuffers*b.Bytes)
		}
	}
	return peakBytes(buffers, steps) + spare
}

// peakBytes returns the most memory that the steps add at one time, if a new buffer gets its memory at its
// first use, and any that doesn't outlive the run is freed after its last.
func peakBytes(buffers []*Buffer, steps []*Step) (peak int) {
	last, isMet, bytes := lastUses(buffers, steps), make([]bool, len(buffers)), 0
	for i, step := range steps {
		for _, v := range step.Views {
			if b := v.Buffer; !b.Given && !isMet[b.ID] {
				isMet[b.ID], bytes = true, bytes+b.Bytes
			}
		}
		peak = max(peak, bytes)
		for k, v := range step.Views {
			b := v.Buffer
			isRepeated := slices.ContainsFunc(step.Views[:k], func(other View) bool { return other.Buffer == b })
			if last[b.ID] == i && !b.outlives() && !isRepeated {
				bytes -= b.Bytes
			}
		}
	}
	return peak
}
