package simd

import "gotensor/engine/random"

// Twister holds the fastest loops of MT19937.
var Twister = random.Portable
