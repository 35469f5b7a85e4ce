package cpu

import (
	"math"

	"gotensor/engine/cpu/pool"
	"gotensor/engine/cpu/simd"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/random"
	"gotensor/engine/strides"
)

// Random turns the generator's words into elements by the same rules as PyTorch, so that a seeded
// program prints the same figures.
func (backend) Random(c *device.Context, out device.Operand, draw device.Draw, g *random.Generator) {
	const drawCost = 4 * pool.ScalarCost
	j := sampling{draw, packed(out.Addr, out.DType, 0), strides.Count(out.Shape), g}
	if draw.Distribution == device.Permutation {
		pool.For(c, integerProgression{j.out, 0, 1}, j.count, pool.ScalarCost)
	}
	pool.InOrder(c, j, strides.CeilDiv(j.count, drawBatch), min(j.count, drawBatch)*drawCost)
}

// drawBatch is how many elements are drawn at a time. It is a multiple of simd.NormalBlock.
const drawBatch = 1024

// sampling is Random's job. An item is a batch of elements.
type sampling struct {
	device.Draw
	out       grid
	count     int
	generator *random.Generator
}

// sampler is a sampling with the stream to draw from, and with buffers for a batch.
type sampler struct {
	sampling
	stream        *random.Stream
	words, values uintptr
}

// Run holds the generator for one range only: the host may run other code between two.
func (j sampling) Run(from, to int) {
	memory := newScratch(2 * 8 * drawBatch)
	defer memory.free()
	s := sampler{j, j.generator.Lock(), memory.addr, memory.part(1, 2)}
	defer j.generator.Unlock()
	for start := from * drawBatch; start < min(to*drawBatch, j.count); start += drawBatch {
		s.sample(start, min(drawBatch, j.count-start))
	}
}

func (s *sampler) sample(start, n int) {
	wide := s.out.dtype == dtype.Float64
	switch d := s.Distribution; {
	case d == device.Uniform && wide:
		uniforms[float64](s, start, n)
	case d == device.Uniform:
		uniforms[float32](s, start, n)
	case d == device.Normal && (s.Sequential || s.count < simd.NormalBlock):
		s.singleNormals(start, n)
	case d == device.Normal && wide:
		blockNormals[float64](s, start, n)
	case d == device.Normal:
		blockNormals[float32](s, start, n)
	case d == device.Exponential:
		s.exponentials(start, n)
	case d == device.Bernoulli:
		s.bernoullis(start, n)
	case d == device.Integers:
		s.integers(start, n)
	case s.count >= longPermutation:
		s.shuffleInsideOut(start, n)
	default:
		s.shuffle(start, n)
	}
}

func (s *sampler) draw(n int) []uint32 {
	words := device.Slice[uint32](s.words, n)
	s.stream.FillBy(simd.Twister, words)
	return words
}

// units draws n numbers in [0, 1): from one word each for float32, and from two for float64.
func units[T floating](s *sampler, n int) []T {
	values := device.Slice[T](s.values, n)
	if dtype.Of[T]() == dtype.Float32 {
		for i, word := range s.draw(n) {
			values[i] = T(random.Unit32(word))
		}
		return values
	}
	words := s.draw(2 * n)
	for i := range values {
		values[i] = T(random.Unit64(words[2*i], words[2*i+1]))
	}
	return values
}

// emit writes the first n values, which are of dtype d, to the output.
func (s *sampler) emit(d dtype.DType, start, n int) {
	move(s.out.from(start, 0), packed(s.values, d, 0), extent{n, 1})
}

// affine sets each value to offset + scale*value, with one rounding where the processor can.
func affine[T floating](s *sampler, values []T, offset, scale T) {
	offsets := device.Slice[T](s.words, len(values))
	fill(offsets, offset)
	simd.MathOf[T]().Add(len(values), &values[0], &offsets[0], &values[0], nil, scale)
}

func uniforms[T floating](s *sampler, start, n int) {
	d, values := s.out.dtype, units[T](s, n)
	low, high := T(s.A), T(s.B)
	affine(s, values, low, high-low)
	// Rounding may reach the upper bound, which then stands for the lower.
	if d == d.Compute() {
		for i, v := range values {
			if v == high {
				values[i] = low
			}
		}
	} else {
		// Nothing below near rounds up that far.
		bound, near := dtype.Float(s.B).As(d), T(s.B-math.Ldexp(math.Abs(s.B)+1, 2-d.Digits()))
		for i, v := range values {
			if v >= near && dtype.Float(float64(v)).As(d).Float() == bound.Float() {
				values[i] = low
			}
		}
	}
	s.emit(d.Compute(), start, n)
}

func (s *sampler) singleNormals(start, n int) {
	values := device.Slice[float64](s.values, n)
	for i := range values {
		values[i] = math.FMA(s.stream.Normal(), s.B, s.A)
	}
	s.emit(dtype.Float64, start, n)
}

// blockNormals covers a remainder by drawing the last block again.
func blockNormals[T floating](s *sampler, start, n int) {
	rest := n % simd.NormalBlock
	if n > rest {
		boxMuller[T](s, start, n-rest)
	}
	if rest > 0 {
		if d := s.out.dtype; d == d.Compute() {
			// PyTorch fills these dtypes with uniform numbers first, the remainder too.
			units[T](s, rest)
		}
		boxMuller[T](s, s.count-simd.NormalBlock, simd.NormalBlock)
	}
}

func boxMuller[T floating](s *sampler, start, n int) {
	values := units[T](s, n)
	simd.MathOf[T]().BoxMuller(n, &values[0])
	affine(s, values, T(s.A), T(s.B))
	s.emit(dtype.Of[T](), start, n)
}

func (s *sampler) exponentials(start, n int) {
	values := units[float64](s, n)
	for i, u := range values {
		values[i] = -1 / s.A * math.Log1p(-u)
	}
	s.emit(dtype.Float64, start, n)
}

func (s *sampler) bernoullis(start, n int) {
	s.stream.Bernoulli(simd.Twister, device.Slice[bool](s.values, n), s.A)
	s.emit(dtype.Bool, start, n)
}

func (s *sampler) integers(start, n int) {
	// From this span on, one word would favour the low numbers too much.
	const wideSpan = 1 << 28
	values := device.Slice[int64](s.values, n)
	if s.OneWord || s.Span != 0 && s.Span < wideSpan {
		for i, word := range s.draw(n) {
			values[i] = s.Low + int64(word%uint32(s.Span))
		}
	} else {
		words := s.draw(2 * n)
		for i := range values {
			bits := random.Join(words[2*i], words[2*i+1])
			if s.Span != 0 {
				bits = uint64(s.Low) + bits%s.Span
			}
			values[i] = int64(bits)
		}
	}
	s.emit(dtype.Int64, start, n)
}

// shuffle does n steps of a Fisher-Yates shuffle, whose last step draws nothing.
func (s *sampler) shuffle(start, n int) {
	places := device.Slice[int64](s.out.addr, s.count)
	for i, word := range s.draw(min(n, s.count-1-start)) {
		here := start + i
		there := here + int(word)%(s.count-here)
		places[here], places[there] = places[there], places[here]
	}
}

// longPermutation is the length from which one word would favour the near places too much.
const longPermutation = math.MaxUint32 / 20

// shuffleInsideOut swaps each of n elements with one at or before it.
func (s *sampler) shuffleInsideOut(start, n int) {
	places, words := device.Slice[int64](s.out.addr, s.count), s.draw(2*n)
	for i := range n {
		here := start + i
		there := random.Join(words[2*i], words[2*i+1]) % uint64(here+1)
		places[here], places[there] = places[there], places[here]
	}
}
