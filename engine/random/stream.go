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

// Loops holds the generator's loops, so that a back end can bring faster ones.
type Loops struct {
	// Twist renews n words of the state, each from itself, the word after it and a distant word.
	// It may read up to eight of each before it writes.
	Twist func(n int, state, distant *uint32)
	// Temper turns n words of the state into draws.
	Temper func(n int, out, state *uint32)
	// Below reports, for n pairs of words of the state, whether the low 53 bits of their draws are below limit.
	Below func(n int, out *bool, state *uint32, limit int64)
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
	Below: func(n int, out *bool, state *uint32, limit int64) {
		hits, words := unsafe.Slice(out, n), unsafe.Slice(state, 2*n)
		for i := range hits {
			hits[i] = low53(temper(words[2*i]), temper(words[2*i+1])) < limit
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

// Bernoulli sets each element to whether a draw of [Unit64] is below p, which is from 0 to 1.
func (s *Stream) Bernoulli(loops Loops, hits []bool, p float64) {
	// A draw is a whole number of 2^-53, so it can be compared as an integer.
	limit := int64(math.Ceil(p * 0x1p53))
	for len(hits) > 0 {
		if s.remaining == 0 {
			s.renew(loops)
		}
		if s.remaining == 1 {
			first := s.word()
			s.renew(loops)
			hits[0], hits = low53(first, s.word()) < limit, hits[1:]
			continue
		}
		n := min(len(hits), s.remaining/2)
		loops.Below(n, &hits[0], &s.state[s.next:][:2*n][0], limit)
		hits, s.next, s.remaining = hits[n:], s.next+2*n, s.remaining-2*n
	}
}

func low53(first, second uint32) int64 { return int64(Join(first, second) & (1<<53 - 1)) }

// Join makes 64 bits of two words, in the order in which they were drawn.
func Join(first, second uint32) uint64 { return uint64(first)<<32 | uint64(second) }

// Unit32 makes a number in [0, 1) of a word's low 24 bits.
func Unit32(word uint32) float32 { return float32(int32(word&(1<<24-1))) * 0x1p-24 }

// Unit64 makes a number in [0, 1) of the low 53 bits of two words.
func Unit64(first, second uint32) float64 { return float64(low53(first, second)) * 0x1p-53 }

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
