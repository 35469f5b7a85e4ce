package simd

import "gotensor/engine/random"

// Twister holds the fastest loops of MT19937.
var Twister = random.Portable

// Hits reports, for n pairs of words, whether the low 53 bits of the pair are below limit.
var Hits = hits

func hits(n int, out *bool, words *uint32, limit int64) {
	for i := range n {
		*Offset(out, i) = int64(random.Join(*Offset(words, 2*i), *Offset(words, 2*i+1))&(1<<53-1)) < limit
	}
}
