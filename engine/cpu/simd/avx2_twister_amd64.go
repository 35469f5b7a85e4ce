//go:build !noasm

package simd

import "gotensor/engine/random"

func installTwister() { Twister = random.Loops{Twist: twist32, Temper: temper32, Below: below} }

// below leaves the pairs' second words alone, unless a first word can't decide. That is one in two million.
func below(n int, out *bool, state *uint32, limit int64) {
	if n < 8 || firstWordsBelow(n, out, state, uint32(limit>>32)) {
		random.Portable.Below(n, out, state, limit)
	}
}
