package random

import "math"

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
}

func (s *Stream) seed(seed uint32) {
	*s = Stream{}
	for i := range s.state {
		s.state[i] = seed
		seed = 1812433253*(seed^seed>>30) + uint32(i+1)
	}
}

func twist(word, following, distant uint32) uint32 {
	joined := word&(1<<31) | following&(1<<31-1)
	return distant ^ joined>>1 ^ -(joined&1)&0x9908b0df
}

func (s *Stream) renew() {
	const last, rest = stateWords - 1, stateWords - middleWord
	w := &s.state
	for i := range rest {
		w[i] = twist(w[i], w[i+1], w[i+middleWord])
	}
	for i := rest; i < last; i++ {
		w[i] = twist(w[i], w[i+1], w[i-rest])
	}
	w[last] = twist(w[last], w[0], w[last-rest])
	s.next, s.remaining = 0, stateWords
}

func temper(word uint32) uint32 {
	word ^= word >> 11
	word ^= word << 7 & 0x9d2c5680
	word ^= word << 15 & 0xefc60000
	return word ^ word>>18
}

// Fill draws a word for each element.
func (s *Stream) Fill(words []uint32) {
	for len(words) > 0 {
		if s.remaining == 0 {
			s.renew()
		}
		n := min(len(words), s.remaining)
		for i, word := range s.state[s.next:][:n] {
			words[i] = temper(word)
		}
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
	var words [4]uint32
	s.Fill(words[:])
	sin, cos := math.Sincos(2 * math.Pi * Unit64(words[0], words[1]))
	radius := math.Sqrt(-2 * math.Log1p(-Unit64(words[2], words[3])))
	s.spareNormal, s.hasSpare = radius*sin, true
	return radius * cos
}
