package random

import (
	"math"
	"unsafe"
)

const (
	stateWords = 624
	middleWord = 397
)

// Stream is the Mersenne Twister MT19937, with the normal deviate that it may have left over.
type Stream struct {
	state [stateWords]uint32
	// The next word to hand out is state[next]. The state is renewed when none remain.
	next, remaining int
	spareNormal     float64
	hasSpare        bool
	// scratch takes Normal's words, which would otherwise escape to the heap.
	scratch [4]uint32
}

func (s *Stream) seed(seed uint32) {
	*s = Stream{}
	for i := range s.state {
		s.state[i] = seed
		seed = 1812433253*(seed^seed>>30) + uint32(i+1)
	}
}

// Loops holds the generator's two loops, so that a back end can bring faster ones.
type Loops struct {
	// Twist renews n words of the state, each from itself, the word after it and a distant word.
	// It may read up to eight of each before it writes.
	Twist func(n int, state, distant *uint32)
	// Temper turns n words of the state into draws.
	Temper func(n int, out, state *uint32)
}

// Portable holds the loops in plain Go.
var Portable = Loops{
	Twist: func(n int, state, distant *uint32) {
		words := unsafe.Slice(state, n+1)
		for i, far := range unsafe.Slice(distant, n) {
			words[i] = twist(words[i], words[i+1], far)
		}
	},
	Temper: func(n int, out, state *uint32) {
		draws := unsafe.Slice(out, n)
		for i, word := range unsafe.Slice(state, n) {
			draws[i] = temper(word)
		}
	},
}

func temper(word uint32) uint32 {
	word ^= word >> 11
	word ^= word << 7 & 0x9d2c5680
	word ^= word << 15 & 0xefc60000
	return word ^ word>>18
}

// word is Fill for one word.
func (s *Stream) word() uint32 {
	if s.remaining == 0 {
		s.renew(Portable)
	}
	s.next, s.remaining = s.next+1, s.remaining-1
	return temper(s.state[s.next-1])
}

func twist(word, following, distant uint32) uint32 {
	joined := word&(1<<31) | following&(1<<31-1)
	return distant ^ joined>>1 ^ -(joined&1)&0x9908b0df
}

func (s *Stream) renew(loops Loops) {
	const last, rest = stateWords - 1, stateWords - middleWord
	w := &s.state
	loops.Twist(rest, &w[0], &w[middleWord])
	loops.Twist(last-rest, &w[rest], &w[0])
	w[last] = twist(w[last], w[0], w[last-rest])
	s.next, s.remaining = 0, stateWords
}

// Fill draws a word for each element.
func (s *Stream) Fill(words []uint32) { s.FillBy(Portable, words) }

// FillBy is Fill with a choice of loops.
func (s *Stream) FillBy(loops Loops, words []uint32) {
	for len(words) > 0 {
		if s.remaining == 0 {
			s.renew(loops)
		}
		n := min(len(words), s.remaining)
		loops.Temper(n, &words[0], &s.state[s.next:][:n][0])
		words, s.next, s.remaining = words[n:], s.next+n, s.remaining-n
	}
}

// Join makes 64 bits of two words, in the order in which they were drawn.
func Join(first, second uint32) uint64 { return uint64(first)<<32 | uint64(second) }

// Unit32 makes a number in [0, 1) of a word's low 24 bits.
func Unit32(word uint32) float32 { return float32(int32(word&(1<<24-1))) * 0x1p-24 }

// Unit64 makes a number in [0, 1) of the low 53 bits of two words.
func Unit64(first, second uint32) float64 {
	return float64(int64(Join(first, second)&(1<<53-1))) * 0x1p-53
}

// Normal draws a standard normal deviate. They come in pairs, so every other call draws nothing.
func (s *Stream) Normal() float64 {
	if s.hasSpare {
		spare := s.spareNormal
		s.spareNormal, s.hasSpare = 0, false
		return spare
	}
	words := s.scratch[:]
	s.Fill(words)
	sin, cos := math.Sincos(2 * math.Pi * Unit64(words[0], words[1]))
	radius := math.Sqrt(-2 * math.Log1p(-Unit64(words[2], words[3])))
	s.spareNormal, s.hasSpare = radius*sin, true
	return radius * cos
}
