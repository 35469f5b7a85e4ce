package ops

import (
	"math"
	"slices"

	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

func cloneImpl(s *Scope, self *Tensor, format engine.MemoryFormat) *Tensor {
	return s.Clone(self, format)
}

func contiguousImpl(s *Scope, self *Tensor, format engine.MemoryFormat) *Tensor {
	if self.HasFormat(format) {
		return self
	}
	if format == engine.PreserveFormat {
		panic(errs.New(errs.Runtime, "preserve_format doesn't name a layout to make contiguous in"))
	}
	return s.Clone(self, format)
}

func fillImpl(s *Scope, self, value *Tensor) {
	requireRank("value", value, 0)
	if value.IsNumber() {
		requireFits(s.Item(value), self.DType())
	} else {
		value = apartFrom(s, value, self)
	}
	s.Internal().Copy(self, value, false)
}

func zeroImpl(s *Scope, self *Tensor) { s.Internal().Fill(self, dtype.Int(0)) }

// isLegacyEmpty reports whether t has shape [0], which joins with tensors of any shape.
func isLegacyEmpty(t *Tensor) bool { return t.Rank() == 1 && t.Size(0) == 0 }

func allChannelsLast(tensors []*Tensor) bool {
	return !slices.ContainsFunc(tensors, func(t *Tensor) bool { return t == nil || !suggestsChannelsLast(t) })
}

func catImpl(s *Scope, tensors []*Tensor, dim int) *Tensor {
	return join(s, tensors, dim, allChannelsLast(tensors))
}

// join is cat, with the result's channels last or not.
func join(s *Scope, tensors []*Tensor, dim int, last bool) *Tensor {
	model, length, options, dim := joinedShape(tensors, dim)
	result := emptyImage(s, withSize(model, dim, length), options, last)
	if (last || !s.Internal().JoinSmall(result, tensors, dim)) && !s.Internal().JoinByRows(result, tensors, dim) {
		start := 0
		for _, t := range tensors {
			if !isLegacyEmpty(t) {
				call := s.Enter("")
				s.Internal().Copy(sliceImpl(s, result, dim, start, start+t.Size(dim), 1), t, false)
				call.Leave()
				start += t.Size(dim)
			}
		}
	}
	if s.Tracks(tensors...) {
		catNode(s, tensors, dim).Attach(result)
	}
	return result
}

func recordCat(s *Scope, tensors []*Tensor, given int) *engine.Node {
	_, _, _, dim := joinedShape(tensors, given)
	return catNode(s, tensors, dim)
}

func catNode(s *Scope, tensors []*Tensor, dim int) *engine.Node {
	node, skipped, starts := s.NewNode("CatBackward0", tensors...), make([]bool, len(tensors)), make([]int, len(tensors)+1)
	for i, t := range tensors {
		if starts[i+1], skipped[i] = starts[i], isLegacyEmpty(t); !skipped[i] {
			starts[i+1] += t.Size(dim)
		}
	}
	node.Backward = func(s *Scope, b *engine.Backward) {
		for i := range skipped {
			if b.Needs(i) && skipped[i] {
				b.Set(i, s.Zeros([]int{0}, b.Grad(0).Options()))
			} else if b.Needs(i) {
				b.Set(i, Slice(s, b.Grad(0), dim, starts[i], starts[i+1], 1))
			}
		}
	}
	return node
}

// joinedShape checks the tensors that cat joins, and returns a shape that is the result's but for
// its length along dim, that length, the result's options, and dim resolved.
func joinedShape(tensors []*Tensor, dim int) ([]int, int, engine.Options, int) {
	if len(tensors) == 0 {
		panic(errs.New(errs.Value, "expected at least one tensor"))
	}
	engine.Require(tensors...)
	requireSameDevice(tensors[0], tensors...)
	var shape []int
	options, length := tensors[0].Options(), 0
	for i, t := range tensors {
		options.DType = dtype.Promote(options.DType, t.DType())
		switch {
		case t.Rank() == 0:
			panic(errs.New(errs.Runtime, "tensor %d is 0-dim, so it has no dimension to join along: use stack()", i).
				With(errs.ScalarAsVector))
		case isLegacyEmpty(t):
		case shape == nil:
			shape, dim = t.Shape(), strides.Dim(dim, t.Rank())
			length = shape[dim]
		case t.Rank() == len(shape) && slices.Equal(t.Shape()[:dim], shape[:dim]) && slices.Equal(t.Shape()[dim+1:], shape[dim+1:]):
			length = min(length+t.Size(dim), math.MaxInt/2)
		default:
			panic(errs.New(errs.Runtime, "shapes may differ only in dimension %d, but tensor %d has shape %s after %s",
				dim, i, shapeOf(t), strides.Format(shape)))
		}
	}
	if shape == nil {
		return tensors[0].Shape(), 0, options, 0
	}
	return shape, length, options, dim
}

func stackImpl(s *Scope, tensors []*Tensor, dim int) *Tensor {
	if len(tensors) == 0 {
		panic(errs.New(errs.Runtime, "expected at least one tensor"))
	}
	raised := make([]*Tensor, len(tensors))
	for i, t := range tensors {
		if engine.Require(t); !slices.Equal(t.Shape(), tensors[0].Shape()) {
			panic(errs.New(errs.Runtime, "expected tensors of one shape, but tensor 0 has %s and tensor %d has %s",
				shapeOf(tensors[0]), i, shapeOf(t)))
		}
		s.Internal().Context().Spend(pieceCost)
		raised[i] = Unsqueeze(s, t, dim)
	}
	switch dim = strides.Dim(dim, raised[0].Rank()); {
	case dim == tensors[0].Rank() || wrapped(tensors...):
		return Cat(s, raised, dim)
	case allChannelsLast(tensors):
		return View(s, Cat(s, tensors, dim), inserted(tensors[0].Shape(), dim, len(tensors)))
	}
	return join(s, raised, dim, false)
}

func repeatImpl(s *Scope, self *Tensor, repeats []int) *Tensor {
	if len(repeats) < self.Rank() {
		panic(errs.New(errs.Runtime, "got %d repeats for shape %s", len(repeats), shapeOf(self)))
	}
	// Each dimension that repeats gets a broadcast one in front of it, and the two are then merged.
	var spaced, tiled, merged []int
	for dim, size := range withLeadingOnes(self.Shape(), len(repeats)) {
		if repeats[dim] != 1 {
			spaced, tiled = append(spaced, 1), append(tiled, repeats[dim])
		}
		spaced, tiled, merged = append(spaced, size), append(tiled, size), append(merged, size*repeats[dim])
	}
	return View(s, packedCopy(s, s.Expand(View(s, self, spaced), tiled)), merged)
}

func flipImpl(s *Scope, self *Tensor, dims []int) *Tensor {
	// The kernel is quickest with the dimensions in the order of memory.
	flipped, order, result := dimsOf(dims, self.Rank()), strides.Order(self.Shape(), self.Strides()), self
	if result := flipRows(s, self, flipped, order); result != nil {
		return result
	}
	for place, dim := range order {
		if size := self.Size(dim); flipped.has(dim) && size > 1 {
			reversed := sequence(s, size, dtype.Int(size-1), dtype.Int(-1), indexOptions(self))
			source := placesOfSlices(s, Permute(s, result, order), place, reversed)
			result = s.EmptyLike(self, engine.Options{}, engine.PreserveFormat)
			source.readInto(s, Permute(s, result, order))
		}
	}
	if result == self {
		return s.Clone(self, engine.PreserveFormat)
	}
	return result
}

func diagImpl(s *Scope, self *Tensor, diagonal int) *Tensor {
	switch self.Rank() {
	case 1:
		return DiagEmbed(s, self, diagonal, 0, 1)
	case 2:
		return packedCopy(s, Diagonal(s, self, diagonal, 0, 1))
	}
	panic(errs.New(errs.Runtime, "expected a vector or a matrix, got shape %s", shapeOf(self)))
}

func constantPadNdImpl(s *Scope, self *Tensor, pad []int, value dtype.Scalar) *Tensor {
	if len(pad)%2 != 0 || len(pad) > 2*self.Rank() {
		panic(errs.New(errs.Runtime, "pad must hold a pair for some of the dimensions of shape %s, got %s",
			shapeOf(self), strides.Format(pad)))
	}
	kept, shape := self, slices.Clone(self.Shape())
	for i := 0; i < len(pad); i += 2 {
		// Negative padding crops.
		dim, cropped := len(shape)-1-i/2, max(-pad[i], 0)
		kept = Narrow(s, kept, dim, cropped, self.Size(dim)-cropped-max(-pad[i+1], 0))
		shape[dim] += pad[i] + pad[i+1]
	}
	requireFits(value, self.DType())
	if !slices.ContainsFunc(pad, func(amount int) bool { return amount > 0 }) {
		return s.Clone(kept, engine.PreserveFormat)
	}
	result := emptyImage(s, shape, self.Options(), suggestsChannelsLast(self))
	// Filling just the borders saves a pass over a large tensor, unless its rows are short.
	const large, longRow = 1 << 17, 128
	inner, byBorders := result, result.Device().OnHost() && kept.Numel() >= large && kept.Size(-1) >= longRow
	if !byBorders {
		filled(s, result, value)
	}
	for i := 0; i < len(pad); i += 2 {
		dim, before := len(shape)-1-i/2, max(pad[i], 0)
		if after := before + kept.Size(dim); byBorders {
			filled(s, Narrow(s, inner, dim, 0, before), value)
			filled(s, Narrow(s, inner, dim, after, shape[dim]-after), value)
		}
		inner = Narrow(s, inner, dim, before, kept.Size(dim))
	}
	s.Internal().Copy(inner, kept, false)
	return result
}

func negated(_ *Scope, values []int) []int {
	opposites := make([]int, len(values))
	for i, value := range values {
		opposites[i] = -value
	}
	return opposites
}
