package decompose

import (
	"math"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
)

// secular is the equation 1/strength + Σ z[j]² / (poles[j] - x) = 0, for distinct poles in ascending order. If
// squared, the poles and x enter it as squares. Root i lies above pole i, and below the next.
type secular struct {
	poles, z []float64
	strength float64
	squared  bool
	// A root is held as an offset from the nearer pole, its origin, so that its distance from that is accurate.
	origins []int
	offsets []float64
}

func newSecular(w *Worker, count int, strength float64, squared bool) secular {
	return secular{newVector[float64](w, count), newVector[float64](w, count), strength, squared, newVector[int](w, count), newVector[float64](w, count)}
}

// eachRoot shares the roots among the threads, and gives work a spare number for each pole.
func (e *secular) eachRoot(w *Worker, costForPole int, work func(i int, spare []float64)) {
	pool.For(&w.context, rootsJob{len(e.poles), work}, len(e.poles), costForPole*(len(e.poles)+32))
}

type rootsJob struct {
	count int
	work  func(i int, spare []float64)
}

func (j rootsJob) Run(from, to int) {
	w := NewWorker()
	defer w.Close()
	spare := newVector[float64](w, j.count)
	for i := from; i < to; i++ {
		j.work(i, spare)
	}
}

// gaps sets out to each pole's distance above the point at an offset from an origin.
func (e *secular) gaps(out []float64, origin int, offset float64) {
	scale := 0.0
	if e.squared {
		scale = 1
	}
	simd.FactorsOf[float64]().Gaps(len(out), &out[0], &e.poles[0], e.poles[origin], offset, scale)
}

func (e *secular) root(i int) float64 {
	pole, offset := e.poles[e.origins[i]], e.offsets[i]
	if e.squared {
		return pole + offset/(pole+math.Sqrt(pole*pole+offset))
	}
	return pole + offset
}

// solve finds the roots, for vectors of a precision. Then it replaces z with the one for which they are exact, by
// Löwner's formula, which makes the vectors orthogonal however close the roots are.
func (e *secular) solve(w *Worker, precision float64) {
	n, routines := len(e.poles), simd.MathOf[float64]()
	weights, products, toRoot, toPole := newVector[float64](w, n), newVector[float64](w, n), newVector[float64](w, n), newVector[float64](w, n)
	for j, z := range e.z {
		weights[j], products[j] = z*z, 1
	}
	tolerance := max(precision/16, 4*epsilonOf[float64]())
	e.eachRoot(w, 4*pool.ScalarCost, func(i int, spare []float64) { e.origins[i], e.offsets[i] = e.find(i, weights, spare, tolerance) })
	for i := range n {
		e.gaps(toRoot, e.origins[i], e.offsets[i])
		e.gaps(toPole, i, 0)
		toPole[i] = 1
		routines.Div(n, &toRoot[0], &toRoot[0], &toPole[0], nil, 0)
		routines.Mul(n, &products[0], &products[0], &toRoot[0], nil, 0)
	}
	for j, z := range e.z {
		e.z[j] = math.Copysign(math.Sqrt(math.Abs(products[j])), z)
	}
}

// vector sets out to root i's eigenvector or singular vector, and returns the factor that gives it length 1.
func (e *secular) vector(out []float64, i int, isLeft bool) float64 {
	n, routines := len(out), simd.MathOf[float64]()
	e.gaps(out, e.origins[i], e.offsets[i])
	if routines.Div(n, &out[0], &e.z[0], &out[0], nil, 0); isLeft {
		routines.Mul(n, &out[0], &out[0], &e.poles[0], nil, 0)
		out[0] = -1
	}
	return 1 / math.Sqrt(dotReals(out, out))
}

// find returns root i. Each step solves a model that has only the two nearest poles and a constant, and matches
// the function and its slope (Li, "Solving secular equations stably and efficiently").
func (e *secular) find(i int, weights, gaps []float64, tolerance float64) (origin int, x float64) {
	const modelSteps = 20
	n, sums := len(gaps), simd.FactorsOf[float64]().PoleSums
	if n == 1 {
		return 0, e.strength * weights[0]
	}
	// The model's poles are lower and the one after it. The root lies between low and high.
	lower, isLast := min(i, n-2), i == n-1
	var low, high float64
	if e.gaps(gaps, i, 0); isLast {
		high = e.strength * simd.LinearOf[float64]().Sum(n, &weights[0]) * (1 + 0x1p-40)
	} else {
		high = gaps[i+1]
	}
	origin, x = i, high/2
	fixesWeight, before := true, 0.0
	for step := 0; ; step++ {
		below, belowSlope := sums(lower+1, &weights[0], &gaps[0], x)
		above, aboveSlope := sums(n-lower-1, &weights[lower+1], &gaps[lower+1], x)
		f := 1/e.strength + below + above
		if step == 0 && f < 0 && !isLast {
			e.gaps(gaps, i+1, 0)
			origin, x, high = i+1, -x, 0
		}
		if !(math.Abs(f) > tolerance*(1/e.strength+math.Abs(below)+math.Abs(above))) {
			return origin, x
		} else if f < 0 {
			low = x
		} else {
			high = x
		}
		if f*before > 0 && math.Abs(f) > math.Abs(before)/10 {
			fixesWeight = !fixesWeight
		}
		toLower, toUpper := gaps[lower]-x, gaps[lower+1]-x
		lowerWeight, upperWeight := toLower*toLower*belowSlope, toUpper*toUpper*aboveSlope
		switch {
		case step == 0:
			lowerWeight, upperWeight = weights[lower], weights[lower+1]
		case fixesWeight && origin == lower:
			lowerWeight, upperWeight = weights[lower], toUpper*toUpper*(max(belowSlope-weights[lower]/(toLower*toLower), 0)+aboveSlope)
		case fixesWeight:
			lowerWeight, upperWeight = toLower*toLower*(max(aboveSlope-weights[origin]/(toUpper*toUpper), 0)+belowSlope), weights[origin]
		}
		next := modelRoot(f-lowerWeight/toLower-upperWeight/toUpper, lowerWeight, gaps[lower], upperWeight, gaps[lower+1], isLast)
		if math.Abs(next-x) <= epsilonOf[float64]()*math.Abs(x) {
			return origin, x
		}
		if !(low < next && next < high) || step > modelSteps && step%2 == 0 {
			if next = between(low, high); next <= low || next >= high {
				return origin, x
			}
		}
		x, before = next, f
	}
}

// modelRoot solves constant + s/(p - x) + t/(q - x) = 0, where one of the poles p and q is 0. It returns the
// root between them, or else the one beyond.
func modelRoot(constant, s, p, t, q float64, beyond bool) float64 {
	a, b := constant*(p+q)+s+t, s*q+t*p
	root := math.Sqrt(math.Abs(a*a - 4*b*constant))
	if beyond {
		root = -root
	}
	if (a > 0) == beyond {
		return (a - root) / (2 * constant)
	}
	return 2 * b / (a + root)
}

// between halves an interval on one side of 0, in proportion where its ends are far apart.
func between(low, high float64) float64 {
	near, far := min(math.Abs(low), math.Abs(high)), max(math.Abs(low), math.Abs(high))
	if near == 0 {
		return (low + high) / 16
	}
	return math.Copysign(min(math.Sqrt(near)*math.Sqrt(far), (near+far)/2), low+high)
}
