package random

import "math"

// Gamma replaces each shape with a draw from the gamma distribution of that shape and rate 1.
// A shape that is negative or NaN gives NaN.
func (g *Generator) Gamma(shapes []float64) {
	stream := g.Lock()
	defer g.Unlock()
	for i, shape := range shapes {
		switch {
		case !(shape >= 0):
			shapes[i] = math.NaN()
		case shape == 0 || math.IsInf(shape, 1):
		case shape < 1:
			shrink := math.Pow(1-stream.unit(), 1/shape)
			shapes[i] = shrink * stream.gammaByRejection(shape+1)
		default:
			shapes[i] = stream.gammaByRejection(shape)
		}
	}
}

// gammaByRejection is the method of Marsaglia and Tsang (2000), for shapes from 1 up.
func (s *Stream) gammaByRejection(shape float64) float64 {
	// With a third in single precision, float64 draws are PyTorch's to the last digits.
	d := shape - float64(float32(1.0/3))
	step := 1 / math.Sqrt(9*d)
	for {
		x := s.Normal()
		root := 1 + step*x
		if root <= 0 {
			continue
		}
		cube, square, u := root*root*root, x*x, 1-s.unit()
		if u < 1-0.0331*square*square || math.Log(u) < square/2+d*(1-cube+math.Log(cube)) {
			return d * cube
		}
	}
}

func (s *Stream) unit() float64 { return Unit64(s.word(), s.word()) }
