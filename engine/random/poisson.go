package random

import "math"

// Poisson replaces each rate, which must not be negative or NaN, with a draw at that rate.
func (g *Generator) Poisson(rates []float64) {
	stream := g.Lock()
	defer g.Unlock()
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

func (s *Stream) unit() float64 { return Unit64(s.word(), s.word()) }

// poissonByProducts counts the uniform factors that keep a product above exp(-rate).
func (s *Stream) poissonByProducts(rate float64) (count float64) {
	for product, limit := s.unit(), math.Exp(-rate); product > limit; product *= s.unit() {
		count++
	}
	return count
}

// poissonByRejection is transformed rejection with squeeze (Hörmann, 1993, algorithm PTRS).
func (s *Stream) poissonByRejection(rate float64) float64 {
	b := 0.931 + 2.53*math.Sqrt(rate)
	a, scale, squeeze := -0.059+0.02483*b, 1.1239+1.1328/(b-3.4), 0.9277-3.6224/(b-2)
	for {
		u, v := s.unit()-0.5, s.unit()
		margin := 0.5 - math.Abs(u)
		count := math.Floor((2*a/margin+b)*u + rate + 0.43)
		if margin >= 0.07 && v <= squeeze {
			return count
		}
		if count < 0 || margin < 0.013 && v > margin {
			continue
		}
		logFactorial, _ := math.Lgamma(count + 1)
		if math.Log(v*scale/(a/(margin*margin)+b)) <= count*math.Log(rate)-rate-logFactorial {
			return count
		}
	}
}
