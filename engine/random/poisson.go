package random

import (
	"math"
	"sync"
)

// Poisson replaces each rate, which must not be negative or NaN, with a draw at that rate.
func (g *Generator) Poisson(loops Loops, rates []float64) {
	stream := g.lockUnits(loops)
	defer g.unlockUnits(stream)
	for i, rate := range rates {
		switch {
		case rate == 0 || math.IsInf(rate, 1):
		case rate < 10:
			rates[i] = stream.poissonByProducts(rate)
		default:
			rates[i] = stream.poissonByRejection(rate)
		}
	}
}

// poissonByProducts counts the uniform factors that keep a product above exp(-rate).
func (s *units) poissonByProducts(rate float64) float64 {
	limit, product := math.Exp(-rate), 1.0
	for count := 0; ; count++ {
		// A call of next would put the product in memory.
		if used := s.used; used+2 <= s.ready {
			product, s.used = product*Unit64(s.words[used], s.words[used+1]), used+2
		} else {
			product *= s.refill()
		}
		if product <= limit {
			return float64(count)
		}
	}
}

// poissonByRejection is transformed rejection with squeeze (Hörmann, 1993, algorithm PTRS).
func (s *units) poissonByRejection(rate float64) float64 {
	b := 0.931 + 2.53*math.Sqrt(rate)
	a, scale, squeeze := -0.059+0.02483*b, 1.1239+1.1328/(b-3.4), 0.9277-3.6224/(b-2)
	for {
		u, v := s.next()-0.5, s.next()
		margin := 0.5 - math.Abs(u)
		count := math.Floor((2*a/margin+b)*u + rate + 0.43)
		if margin >= 0.07 && v <= squeeze {
			return count
		}
		if count < 0 || margin < 0.013 && v > margin {
			continue
		}
		if math.Log(v*scale/(a/(margin*margin)+b)) <= count*math.Log(rate)-rate-logFactorial(count) {
			return count
		}
	}
}

var logFactorials = sync.OnceValue(func() (table []float64) {
	for n := range 1024 {
		value, _ := math.Lgamma(float64(n + 1))
		table = append(table, value)
	}
	return table
})

func logFactorial(n float64) float64 {
	if table := logFactorials(); n >= 0 && n < float64(len(table)) && n == float64(int(n)) {
		return table[int(n)]
	}
	value, _ := math.Lgamma(n + 1)
	return value
}
