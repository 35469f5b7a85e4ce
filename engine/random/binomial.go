package random

import "math"

// Binomial replaces each number of trials with a draw of how many succeed at the matching chance.
func (g *Generator) Binomial(loops Loops, trials, chances []float64) {
	stream := g.lockUnits(loops)
	defer g.unlockUnits(stream)
	for i, n := range trials {
		switch p := chances[i]; {
		case n <= 0 || p <= 0:
			trials[i] = 0
		case p >= 1 || math.IsInf(n, 1):
		case math.IsNaN(n + p):
			trials[i] = math.NaN()
		case p <= 0.5:
			trials[i] = stream.binomial(n, p)
		default:
			trials[i] = n - stream.binomial(n, 1-p)
		}
	}
}

// binomial takes a chance of at most a half. For few successes, it adds up the waits between them.
func (s *units) binomial(n, p float64) (successes float64) {
	if n*p >= 10 {
		return s.binomialByRejection(n, p)
	}
	logFailure := math.Log1p(-p)
	for used := 0.0; ; successes++ {
		if used += math.Ceil(math.Log(s.next()) / logFailure); used > n {
			return successes
		}
	}
}

// binomialByRejection is transformed rejection with squeeze (Hörmann, 1993, algorithm BTRS).
func (s *units) binomialByRejection(n, p float64) float64 {
	spread := math.Sqrt(n * p * (1 - p))
	b := 1.15 + 2.53*spread
	a, scale, squeeze := -0.0873+0.0248*b+0.01*p, (2.83+5.1/b)*spread, 0.92-4.2/b
	for {
		u, v := s.next()-0.5, s.next()
		margin := 0.5 - math.Abs(u)
		k := math.Floor((2*a/margin+b)*u + n*p + 0.5)
		if k < 0 || k > n {
			continue
		}
		if margin >= 0.07 && v <= squeeze {
			return k
		}
		logOdds := math.Log(p / (1 - p))
		logWeight := func(k float64) float64 { return k*logOdds - logFactorial(k) - logFactorial(n-k) }
		if math.Log(v*scale/(a/(margin*margin)+b)) <= logWeight(k)-logWeight(math.Floor((n+1)*p)) {
			return k
		}
	}
}
