package ops

import (
	"math"
	"slices"

	"gotensor/engine"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
)

// A Subscript is one item between the brackets of Python's x[...].
type Subscript struct {
	kind             subscriptKind
	start, end, step int
	tensor           *Tensor
}

type subscriptKind uint8

const (
	atIndex subscriptKind = iota
	inRange
	newAxis
	ellipsis
	byTensor
)

// End is the end of a Range that goes to the end of its dimension.
const End = math.MaxInt

// At picks one position, and drops the dimension.
func At(index int) Subscript { return Subscript{kind: atIndex, start: index} }

// Range picks start:end:step.
func Range(start, end, step int) Subscript {
	return Subscript{kind: inRange, start: start, end: end, step: step}
}

// NewAxis inserts a dimension of size 1, as None does.
func NewAxis() Subscript { return Subscript{kind: newAxis} }

// Ellipsis takes whole as many dimensions as the other subscripts leave.
func Ellipsis() Subscript { return Subscript{kind: ellipsis} }

// By picks with a tensor of indices, or with a mask.
func By(index *Tensor) Subscript { return Subscript{kind: byTensor, tensor: index} }

// width returns how many dimensions the subscript uses up.
func (sub Subscript) width() int {
	switch sub.kind {
	case newAxis, ellipsis:
		return 0
	case byTensor:
		if engine.Require(sub.tensor); isMask(sub.tensor) {
			return sub.tensor.Rank()
		}
	}
	return 1
}

// applyBasic applies the subscripts that give a view, and returns that with the advanced indices
// that are left to apply to it, if any. While tracing, the view is of the last of any picks.
func applyBasic(s *Scope, self *Tensor, subscripts []Subscript) (view *Tensor, indices []*Tensor, picks []pick) {
	engine.Require(self)
	used := 0
	for _, sub := range subscripts {
		used += sub.width()
	}
	requireIndexCount(self, used)
	// covered counts the dimensions of view that indices stands for.
	view, dim, covered, spare := self, 0, 0, self.Rank()-used
	record := func(index *Tensor, width int) {
		indices = append(append(indices, make([]*Tensor, dim-covered)...), index)
		dim += width
		covered = dim
	}
	for _, sub := range subscripts {
		switch index := sub.tensor; {
		case sub.kind == atIndex:
			view = Select(s, view, dim, sub.start)
		case sub.kind == inRange:
			if sub != Range(0, End, 1) || len(subscripts) == 1 {
				view = Slice(s, view, dim, sub.start, sub.end, sub.step)
			}
			dim++
		case sub.kind == newAxis:
			view = Unsqueeze(s, view, dim)
			dim++
		case sub.kind == ellipsis:
			dim, spare = dim+spare, 0
		case index.Rank() > 0 || index.Internal().IsBatched() && !isMask(index):
			record(index, sub.width())
		case isMask(index):
			// A single truth value picks all or nothing of a new dimension.
			view = Unsqueeze(s, view, dim)
			record(s.Zeros([]int{int(s.Item(index).As(dtype.Bool).Int())}, indexOptions(view)), 1)
		case index.DType().IsInteger() && s.IsTracing():
			picks = append(picks, newPick(s, view, dim, index))
			view = Select(s, picks[len(picks)-1].copy, dim, 0)
		case index.DType().IsInteger():
			view = Select(s, view, dim, int(s.Item(index).Int()))
		default:
			panic(errs.New(errs.Index, "an index must be an integer or bool tensor, got %s", index.DType()))
		}
	}
	return view, indices, picks
}

// viewAtOnce is applyBasic for the commonest subscripts, positions and ranges, where no step needs a node or
// is watched. It returns nil for any others.
func viewAtOnce(s *Scope, self *Tensor, subscripts []Subscript) *Tensor {
	var shapeRoom, stepRoom [8]int
	sizes, steps := self.Shape(), self.Strides()
	if len(subscripts) > len(sizes) || len(sizes) > len(shapeRoom) {
		return nil
	}
	for i := range subscripts {
		if kind := subscripts[i].kind; kind != atIndex && kind != inRange {
			return nil
		}
	}
	rank, offset := 0, self.Offset()
	for dim, size := range sizes {
		count, gap := size, 1
		if dim < len(subscripts) {
			sub := &subscripts[dim]
			if sub.kind == atIndex {
				offset += positionIn(size, rank, sub.start) * steps[dim]
				continue
			}
			var first int
			first, count, gap = rangeIn(size, sub.start, sub.end, sub.step)
			offset += first * steps[dim]
		}
		shapeRoom[rank], stepRoom[rank] = count, steps[dim]*gap
		rank++
	}
	return s.Internal().View(self, engine.Geometry{Shape: shapeRoom[:rank], Strides: stepRoom[:rank], Offset: offset})
}

// Get returns self[subscripts]: a view, unless a subscript is a tensor.
func Get(s *Scope, self *Tensor, subscripts ...Subscript) *Tensor {
	call := s.Enter("indexing")
	if self.IsSparse() {
		result := getSparse(s, self, subscripts)
		call.Leave(result)
		return result
	}
	if !s.Tracks(self) && !engine.InternalWatching() {
		if result := viewAtOnce(s, self, subscripts); result != nil {
			call.Leave(result)
			return result
		}
	}
	result, indices, picks := applyBasic(s, self, subscripts)
	if indices != nil {
		result = Index(s, result, indices)
	} else if picks != nil {
		s.Internal().Pick(result, self, picks[len(picks)-1].index)
	} else if result == self {
		result = Alias(s, self)
	}
	call.Leave(result)
	return result
}

// Set does self[subscripts] = value, where value may be a number.
func Set(s *Scope, self, value *Tensor, subscripts ...Subscript) {
	call := s.Enter("index assignment")
	if engine.Require(self, value); engine.InternalWatching() {
		s.Internal().WillWritePartOf(self)
	}
	if d := self.DType(); value.IsNumber() && d.IsFloat() && d != halfWidened(d) && !value.DType().IsComplex() {
		// Here, unlike in fill_, a number beyond a half type's range becomes infinite.
		value = s.Number(s.Item(value).As(d))
	}
	view, indices, picks := applyBasic(s, self, subscripts)
	switch {
	case indices == nil && value.Rank() == 0:
		FillInPlace(s, view, value)
	case indices == nil:
		s.CopyFrom(view, withoutSpareDims(s, value, view.Rank()), false)
	case value.IsNumber() && masksWhole(indices, view):
		// This needs no list of positions, so a GPU isn't waited for.
		MaskedFillInPlace(s, view, indices[0], value)
	case s.IsTracing() && blends(s, view, indices, value):
	default:
		IndexPutInPlace(s, view, indices, value, false)
	}
	putBack(s, picks, self, value)
	call.Leave()
}

func masksWhole(indices []*Tensor, t *Tensor) bool {
	mask := indices[0]
	return len(indices) == 1 && mask.DType() == dtype.Bool && mask.Device() == t.Device() &&
		slices.Equal(mask.Shape(), t.Shape())
}
