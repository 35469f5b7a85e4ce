package ops

import (
	"iter"

	"gotensor/engine/dtype"
)

// banding cuts a convolution whose single images are too large to unfold along its first spatial dimension.
type banding struct {
	whole unfolding
	// rows is the number of the output's rows in a band.
	rows int
}

// A band is the convolution that gives some rows of the output. Its input has any padding of those rows written out.
type band struct {
	unfolding
	firstOutput int
	// Its input is some zeros, and then so many rows of the whole input from firstInput on, and then zeros.
	zeros, firstInput, inputRows int
}

// bands returns nil if an image can be unfolded at once.
func (u unfolding) bands(like *Tensor) *banding {
	const mostBytes = 256 << 20
	bytes := float64(u.depth) * float64(u.places) * float64(like.DType().Size())
	if bytes <= mostBytes || onMeta(like) || u.input[0] == 0 {
		return nil
	}
	return &banding{u, max(int(float64(u.output[2])*mostBytes/2/bytes), 1)}
}

// each yields the bands, releasing what each one's turn made.
func (g *banding) each(s *Scope) iter.Seq[band] {
	return func(yield func(band) bool) {
		for first, more := 0, true; first < g.whole.output[2] && more; first += g.rows {
			call := s.Enter("")
			more = yield(g.band(first))
			call.Leave()
		}
	}
}

func (g *banding) band(first int) band {
	u, w := g.whole, *g.whole.window
	axis, rows := 5-len(u.input), min(g.rows, u.output[2]-first)
	top, height := first*w.Stride[axis]-w.Padding[axis], (rows-1)*w.Stride[axis]+w.Dilation[axis]*(w.Size[axis]-1)+1
	start, end := min(max(top, 0), u.input[2]), min(max(top+height, 0), u.input[2])
	w.Padding[axis], w.Places[axis] = 0, rows
	u.window, u.places = &w, u.places/u.output[2]*rows
	u.input, u.output = withSize(u.input, 2, height), withSize(u.output, 2, rows)
	return band{u, first, min(max(-top, 0), height), start, end - start}
}

func (b band) outputOf(s *Scope, output *Tensor) *Tensor {
	return Narrow(s, output, 2, b.firstOutput, b.output[2])
}

func (b band) inputOf(s *Scope, input *Tensor) *Tensor {
	padding := append(make([]int, 2*(input.Rank()-3)), b.zeros, b.input[2]-b.zeros-b.inputRows)
	return s.Contiguous(ConstantPadNd(s, Narrow(s, input, 2, b.firstInput, b.inputRows), padding, dtype.Int(0)))
}

// addToInput is the transpose of inputOf.
func (b band) addToInput(s *Scope, input, part *Tensor) {
	AddInPlace(s, Narrow(s, input, 2, b.firstInput, b.inputRows), Narrow(s, part, 2, b.zeros, b.inputRows), one)
}
