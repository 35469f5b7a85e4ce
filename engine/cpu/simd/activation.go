package simd

import "math"

// Activations holds activation functions and their gradients. In the gradients, a is the upstream one.
type Activations[T Float] struct {
	LeakyGate    Pointwise[T] // a if b > 0, otherwise a * s
	SoftGate     Pointwise[T] // a * sigmoid(b)
	OppositeGate Pointwise[T] // a * sigmoid(-b)
	GateBackward Pointwise[T] // a * b * sigmoid(c) * sigmoid(-c)

	Softplus Parametric[T] // a if a*s > t, otherwise log(1 + exp(a*s)) / s
	Elu      Parametric[T] // a*t if a > 0, otherwise (exp(a*u) - 1) * s

	SoftplusSlope Parametric[T] // 1 if a*s > t, otherwise sigmoid(a*s)
	EluSlope      Parametric[T] // t if a > 0, otherwise exp(a*u) * s

	// These are functions of a.
	HardSigmoid, HardSwish, LogSigmoid, Gelu, GeluTanh Pointwise[T]
	// In these, b is the function's result.
	SigmoidBackward, TanhBackward Pointwise[T]
	// In these, b is the function's argument.
	SiluBackward, GeluBackward, GeluTanhBackward Pointwise[T]
}

// The tanh form of GELU is x * sigmoid(geluSlope * (x + geluCubic * x³)).
const geluSlope, geluCubic = 2 * math.Sqrt2 / math.SqrtPi, 0.044715

func portableActivations[T Float]() Activations[T] {
	ramp := func(x T) T { return minimum(maximum(x+3, 0), 6) }
	backward := func(slope func(x float64) float64) Pointwise[T] {
		return binary(func(a, b, _ T) T { return T(float64(a) * slope(float64(b))) })
	}
	return Activations[T]{
		LeakyGate:    binary(func(a, b, s T) T { return where(b > 0, a, a*s) }),
		OppositeGate: binary(func(a, b, _ T) T { return a / (1 + T(Exp(float64(b)))) }),
		GateBackward: func(n int, out, a, b, c *T, _ T) {
			for i := range n {
				e := T(Exp(-math.Abs(float64(*Offset(c, i)))))
				major := 1 / (1 + e)
				*Offset(out, i) = *Offset(a, i) * *Offset(b, i) * (e * major * major)
			}
		},
		SoftGate: binary(func(a, b, _ T) T { return a / (1 + T(Exp(float64(-b)))) }),
		Softplus: parametric(func(a, s, t, _ T) T {
			return where(a*s > t, a, (maximum(a*s, 0)+T(math.Log1p(Exp(-math.Abs(float64(a*s))))))/s)
		}),
		Elu:         parametric(func(a, s, t, u T) T { return where(a > 0, a*t, T(math.Expm1(float64(a*u)))*s) }),
		HardSigmoid: unary(func(a, _ T) T { return ramp(a) / 6 }),
		HardSwish:   unary(func(a, _ T) T { return a * ramp(a) / 6 }),
		LogSigmoid:  each[T](func(x float64) float64 { return minimum(x, 0) - math.Log1p(Exp(-math.Abs(x))) }),
		Gelu:        each[T](func(x float64) float64 { return x * normalCDF(x) }),
		GeluTanh:    each[T](func(x float64) float64 { return x * sigmoid(geluLogit(x)) }),

		SoftplusSlope:   parametric(func(a, s, t, _ T) T { return where(a*s > t, 1, T(sigmoid(float64(a*s)))) }),
		EluSlope:        parametric(func(a, s, t, u T) T { return where(a > 0, t, T(Exp(float64(a*u)))*s) }),
		SigmoidBackward: binary(func(a, b, _ T) T { return a * (1 - b) * b }),
		TanhBackward:    binary(func(a, b, _ T) T { return a * T(math.FMA(float64(-b), float64(b), 1)) }),
		SiluBackward:    backward(func(x float64) float64 { return sigmoid(x) * (1 + x*sigmoid(-x)) }),
		GeluBackward: backward(func(x float64) float64 {
			return normalCDF(x) + x*Exp(-0.5*x*x)/(math.Sqrt2*math.SqrtPi)
		}),
		GeluTanhBackward: backward(func(x float64) float64 {
			logit := geluLogit(x)
			return sigmoid(logit) * (1 + x*sigmoid(-logit)*geluSlope*(1+3*geluCubic*x*x))
		}),
	}
}

func normalCDF(x float64) float64 { return 0.5 * (1 + math.Erf(x/math.Sqrt2)) }

func geluLogit(x float64) float64 { return geluSlope * x * (1 + geluCubic*x*x) }
