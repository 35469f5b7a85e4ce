package ops

import (
	"iter"
	"slices"

	"gotensor/engine"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/graph"
	"gotensor/engine/strides"
)

// unfolding turns a convolution into matrix products. It takes the batch a chunk at a time, and
// lays each out as a matrix per group, with a column for each place of the window in each image.
type unfolding struct {
	window *device.Window
	// input and output are the shapes of the whole batch.
	input, output []int
	// depth is the length of a column, over all groups, and places their number per image.
	depth, places, groups int
}

func newUnfolding(input, weight, stride, padding, dilation []int, groups int) unfolding {
	window, places := slide(input[2:], weight[2:], stride, padding, dilation, false)
	return unfolding{
		window: window, input: input, output: slices.Concat([]int{input[0], weight[0]}, places),
		depth: input[1] * strides.Count(weight[2:]), places: strides.Count(places), groups: groups,
	}
}

// count notes one pass's operations. All three passes have the same number.
func (u unfolding) count(s *Scope) {
	s.Internal().CountProduct(engine.InternalConvolution, strides.Count(u.output), u.depth/u.groups)
}

// directly has the back end calculate a result of a shape without unfolding. It returns nil if that wouldn't.
// The factors are the operands of the next two passes, in the circle of output, image and weight.
func (u unfolding) directly(s *Scope, pass device.Pass, shape []int, first, second, bias *Tensor, last bool) *Tensor {
	convolver, able := operandOf(first).Storage.Backend.(device.Convolver)
	if !able || strides.Count(shape) == 0 || first.Numel() == 0 || second.Numel() == 0 {
		return nil
	}
	v := &device.Convolution{
		Window: *u.window, Pass: pass, DType: first.DType(), Image: [3]int(volume(u.input[2:])),
		Batch: u.input[0], Groups: u.groups, Channels: u.input[1] / u.groups, Filters: u.output[1] / u.groups,
		ChannelsLast: last,
	}
	if !convolver.Convolves(v) {
		return nil
	}
	laidOut := func(t *Tensor, made device.Pass) engine.InternalOperand {
		if v.ChannelsLast && made != device.ToWeight {
			return operandOf(packedImage(s, t, true))
		}
		return operandOf(s.Contiguous(t))
	}
	result := emptyImage(s, shape, first.Options(), v.ChannelsLast && pass != device.ToWeight)
	operands := []engine.InternalOperand{operandOf(result), laidOut(first, (pass+1)%3), laidOut(second, (pass+2)%3)}
	if bias != nil {
		operands = append(operands, operandOf(s.Contiguous(bias)))
	}
	s.Internal().Launch("convolve", 1, func(l *graph.Launch) {
		var bias uintptr
		if len(l.Operands) > 3 {
			bias = l.Operands[3].Addr
		}
		of := func(made device.Pass) uintptr { return l.Operands[(made+3-pass)%3].Addr }
		convolver.Convolve(l.Context, v, of(device.ToImage), of(device.ToWeight), of(device.ToOutput), bias)
	}, operands...)
	return packedImage(s, result, last)
}

// chunks yields the start and the size of each chunk, releasing what its turn made.
func (u unfolding) chunks(s *Scope, like *Tensor) iter.Seq2[int, int] {
	most := itemsPerChunk(like, u.depth*u.places)
	return func(yield func(start, count int) bool) {
		for start, more := 0, true; start < u.input[0] && more; start += most {
			call := s.Enter("")
			more = yield(start, min(most, u.input[0]-start))
			call.Leave()
		}
	}
}

// matrices returns room for a chunk's matrices, with the given rows in all.
func (u unfolding) matrices(s *Scope, like *Tensor, rows, count int) *Tensor {
	return s.Empty([]int{u.groups, rows / u.groups, count * u.places}, like.Options())
}

// byImage shows a chunk's matrices as (image, row, place).
func (u unfolding) byImage(s *Scope, matrices *Tensor) *Tensor {
	width := matrices.Size(2)
	return restrided(s, matrices, []int{width / u.places, u.groups * matrices.Size(1), u.places}, []int{u.places, width, 1})
}

// images returns a chunk of a contiguous batch of inputs as a kernel's operand.
func (u unfolding) images(s *Scope, batch *Tensor, start, count int) engine.InternalOperand {
	return reshaped(sliceImpl(s, batch, 0, start, start+count, 1), volume(u.input[2:], count, u.input[1]))
}

// outputs shows a chunk of a batch of outputs as (image, filter, place).
func (u unfolding) outputs(s *Scope, batch *Tensor, start, count int) *Tensor {
	return Reshape(s, sliceImpl(s, batch, 0, start, start+count, 1), []int{count, u.output[1], u.places})
}

func (u unfolding) columnsOf(s *Scope, input *Tensor, start, count int) *Tensor {
	columns := u.matrices(s, input, u.depth, count)
	if u.depth > 0 {
		launchUnfold(s, u.window, u.byImage(s, columns).Internal().Operand(), u.images(s, input, start, count))
	}
	return columns
}

func (u unfolding) rowsOf(s *Scope, output *Tensor, start, count int) *Tensor {
	rows := u.matrices(s, output, u.output[1], count)
	s.Internal().Copy(u.byImage(s, rows), u.outputs(s, output, start, count), false)
	return rows
}

// filters shows a weight as a matrix per group.
func (u unfolding) filters(s *Scope, weight *Tensor) *Tensor {
	return Reshape(s, weight, []int{u.groups, u.output[1] / u.groups, u.depth / u.groups})
}

// forUnfolding widens an operand of a half type on the CPU, so that the steps round only once. It may be nil.
func forUnfolding(s *Scope, t *Tensor) *Tensor {
	if t == nil || !t.Device().OnHost() {
		return t
	}
	return s.Cast(t, halfWidened(t.DType()))
}

func correlationImpl(s *Scope, self, weight, bias *Tensor, stride, padding, dilation []int, groups int, last bool) *Tensor {
	u := newUnfolding(self.Shape(), weight.Shape(), stride, padding, dilation, groups)
	u.count(s)
	if u.isProduct(self, last) {
		return u.asProduct(s, device.ToOutput, self, weight, bias, last)
	}
	if result := u.directly(s, device.ToOutput, u.output, self, weight, bias, last); result != nil {
		return result
	}
	d := self.DType()
	self, weight, bias = forUnfolding(s, self), forUnfolding(s, weight), forUnfolding(s, bias)
	self, result := s.Contiguous(self), s.Empty(u.output, self.Options())
	if bands := u.bands(self); bands != nil {
		for b := range bands.each(s) {
			part := s.Empty(b.output, self.Options())
			b.toOutput(s, part, b.inputOf(s, self), weight, bias)
			s.Internal().Copy(b.outputOf(s, result), part, false)
		}
	} else {
		u.toOutput(s, result, self, weight, bias)
	}
	return packedImage(s, s.Cast(result, d), last)
}

func (u unfolding) toOutput(s *Scope, result, self, weight, bias *Tensor) {
	filters := u.filters(s, weight)
	for start, count := range u.chunks(s, self) {
		rows := u.matrices(s, self, u.output[1], count)
		multiplyInto(s, rows, filters, u.columnsOf(s, self, start, count), false)
		if out := u.outputs(s, result, start, count); bias == nil {
			s.Internal().Copy(out, u.byImage(s, rows), false)
		} else {
			add := device.Pointwise{ID: device.KernelAdd, Common: self.DType()}
			s.Internal().Map(add, out, []*Tensor{u.byImage(s, rows), Unsqueeze(s, bias, 1)}, one)
		}
	}
}

func convolutionInputImpl(s *Scope, upstream, weight, bias *Tensor, shape, stride, padding, dilation []int, groups int, last bool) *Tensor {
	u := newUnfolding(shape, weight.Shape(), stride, padding, dilation, groups)
	u.count(s)
	if u.isProduct(upstream, last) {
		return u.asProduct(s, device.ToImage, upstream, weight, bias, last)
	}
	if result := u.directly(s, device.ToImage, shape, weight, upstream, bias, last); result != nil {
		return result
	}
	if strides.Count(shape) == 0 {
		return packedImage(s, s.Empty(shape, upstream.Options()), last)
	}
	d := upstream.DType()
	upstream, weight, bias = forUnfolding(s, upstream), forUnfolding(s, weight), forUnfolding(s, bias)
	result := s.Empty(shape, upstream.Options())
	if bands := u.bands(upstream); bands != nil {
		zeroed(s, result)
		for b := range bands.each(s) {
			part := s.Empty(b.input, upstream.Options())
			b.toImage(s, part, b.outputOf(s, upstream), weight)
			b.addToInput(s, result, part)
		}
	} else {
		u.toImage(s, result, upstream, weight)
	}
	if bias != nil {
		AddInPlace(s, result, Reshape(s, bias, channelShape(result)), one)
	}
	return packedImage(s, s.Cast(result, d), last)
}

func (u unfolding) toImage(s *Scope, result, upstream, weight *Tensor) {
	filters := MT(s, u.filters(s, weight))
	for start, count := range u.chunks(s, upstream) {
		columns := u.matrices(s, upstream, u.depth, count)
		multiplyInto(s, columns, filters, u.rowsOf(s, upstream, start, count), false)
		launchFold(s, u.window, u.images(s, result, start, count), u.byImage(s, columns).Internal().Operand())
	}
}

func convolutionWeightImpl(s *Scope, upstream, self *Tensor, shape, stride, padding, dilation []int, groups int, last bool) *Tensor {
	u := newUnfolding(self.Shape(), shape, stride, padding, dilation, groups)
	u.count(s)
	if result := u.directly(s, device.ToWeight, shape, upstream, self, nil, last); result != nil {
		return result
	}
	if self.Numel() == 0 {
		return packedImage(s, s.Zeros(shape, upstream.Options()), last)
	}
	d := upstream.DType()
	self, upstream = s.Contiguous(forUnfolding(s, self)), forUnfolding(s, upstream)
	result := s.Empty(shape, upstream.Options())
	if bands := u.bands(self); bands != nil {
		sums := s.Zeros(shape, engine.Options{DType: halfWidened(result.DType()), Device: result.Device()})
		for b := range bands.each(s) {
			b.toWeight(s, result, b.outputOf(s, upstream), b.inputOf(s, self))
			AddInPlace(s, sums, result, one)
		}
		s.Internal().Copy(result, sums, false)
	} else {
		u.toWeight(s, result, upstream, self)
	}
	return packedImage(s, s.Cast(result, d), last)
}

func (u unfolding) toWeight(s *Scope, result, upstream, self *Tensor) {
	sums := u.filters(s, result)
	for start, count := range u.chunks(s, self) {
		multiplyInto(s, sums, u.rowsOf(s, upstream, start, count), MT(s, u.columnsOf(s, self, start, count)), start > 0)
	}
}

func sumPerChannel(s *Scope, t *Tensor) *Tensor {
	return SumDim(s, t, without(upTo(t.Rank()), 1), false, dtype.None)
}
