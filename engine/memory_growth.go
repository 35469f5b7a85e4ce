package engine

import (
	"math"
	"math/big"
	"slices"
	"strconv"

	"gotensor/engine/device"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
)

// DefaultGrowth is the percentage by which [Scope.Append] enlarges a tensor that is full.
const DefaultGrowth = 40

// Capacity returns how many rows, along the first dimension, t's memory has room for.
func (t *Tensor) Capacity() int {
	if Require(t); len(t.shape) == 0 {
		panic(errs.New(errs.Runtime, "a 0-dim tensor has no rows"))
	}
	width := strides.Count(t.shape[1:])
	if width == 0 || !t.is(contiguous) {
		return t.shape[0]
	}
	return max(t.shape[0], (t.storage.Bytes/t.dtype.Size()-t.offset)/width)
}

// Reserve makes room for at least the given number of rows, and keeps t's shape and contents.
//
// Like all the calls that change a tensor's rows, it needs t to be contiguous, to have a dimension, and
// not to require grad. If it fails, t stays as it was. If t has to move to new memory, views that were
// taken from it keep the old. It also moves if growing in place could overwrite elements of another
// tensor.
func (s *Scope) Reserve(t *Tensor, rows int) {
	s.requireGrowable(t, rows)
	if rows > t.shape[0] && !t.growsInPlace(rows) {
		defer s.beginGrowth().end()
		t.settle(s.relocate(t, max(rows, t.reserved())), t.shape[0])
	}
}

// Extend adds n rows that are not initialised. If they don't fit, the capacity becomes growth
// percent more than the rows that t has, rounded up, or what it needs if that is more.
func (s *Scope) Extend(t *Tensor, n int, growth float64) {
	s.requireGrowable(t, n)
	if !(growth >= 0) || math.IsInf(growth, 0) {
		panic(errs.New(errs.Runtime, "the growth must be a finite percentage that is not negative, got %g", growth))
	}
	if n > 0 {
		defer s.beginGrowth().end()
		t.settle(s.roomFor(t, n, growth), t.shape[0]+n)
	}
}

// ExtendTo is [Scope.Extend] up to a number of rows, which may not be fewer than t has.
func (s *Scope) ExtendTo(t *Tensor, rows int, growth float64) {
	if s.requireGrowable(t, rows); rows < t.shape[0] {
		panic(errs.New(errs.Runtime, "can't extend %d rows to %d: shrink the tensor instead", t.shape[0], rows))
	}
	s.Extend(t, rows-t.shape[0], growth)
}

// Append copies rows, or one row with a dimension less, to the end of t, which grows as in
// [Scope.Extend] by [DefaultGrowth]. They must have t's dtype and device, and may be t itself.
func (s *Scope) Append(t, rows *Tensor) {
	s.requireGrowable(t, 0)
	n := s.countRows(t, rows)
	if n == 0 {
		return
	}
	t.Internal().RequireValue()
	rows.Internal().RequireValue()
	defer s.beginGrowth().end()
	room := s.roomFor(t, n, DefaultGrowth)
	s.copyAt(room, t.Numel(), rows)
	t.settle(room, t.shape[0]+n)
}

// ShrinkTo keeps the first rows of t. It copies nothing, and the capacity stays.
func (s *Scope) ShrinkTo(t *Tensor, rows int) {
	if s.requireGrowable(t, rows); rows > t.shape[0] {
		panic(errs.New(errs.Runtime, "can't shrink %d rows to %d: extend the tensor instead", t.shape[0], rows))
	}
	if rows < t.shape[0] {
		t.setRows(rows)
		t.set(claimsSpare, t.isAlone())
	}
}

// UsedBytes returns how much of t's storage a copy of it has to hold.
// That is all of it, unless the rest is spare capacity that nothing else refers to.
func (t InternalTensor) UsedBytes() int {
	if t.is(claimsSpare) && t.isAlone() {
		return min(t.storage.Bytes, (t.offset+t.Numel())*t.dtype.Size())
	}
	return t.live().Bytes
}

func (s *Scope) requireGrowable(t *Tensor, rows int) {
	Require(t)
	s.requireMutable(t)
	s.Internal().RefuseTracing("change a tensor's rows or capacity")
	switch {
	case len(t.shape) == 0:
		panic(errs.New(errs.Runtime, "a 0-dim tensor has no rows"))
	case !t.is(contiguous):
		panic(errs.New(errs.Runtime, "the tensor is not contiguous: use contiguous() first"))
	case t.RequiresGrad() || t.base != nil && t.base.is(requiresGrad):
		panic(errs.New(errs.Runtime, "the tensor is part of a graph of gradients: use detach() first"))
	case rows < 0:
		panic(errs.New(errs.Runtime, "a number of rows can't be negative, got %d", rows))
	}
	t.checkedOffset()
}

// countRows returns how many rows there are to append, if they suit t.
func (s *Scope) countRows(t, rows *Tensor) int {
	Require(rows)
	switch {
	case rows.dtype != t.dtype || rows.storage.Device != t.storage.Device:
		panic(errs.New(errs.Runtime, "can't append %s rows on %s to a %s tensor on %s: convert them with to()",
			rows.dtype, rows.Device(), t.dtype, t.Device()))
	case s.Tracks(rows):
		panic(errs.New(errs.Runtime, "the rows require grad, which appending doesn't record: use detach(), or cat()"))
	case slices.Equal(rows.shape, t.shape[1:]):
		return 1
	case len(rows.shape) != len(t.shape) || !slices.Equal(rows.shape[1:], t.shape[1:]):
		panic(errs.New(errs.Runtime, "can't append shape %s to shape %s: a row has shape %s",
			strides.Format(rows.shape), strides.Format(t.shape), strides.Format(t.shape[1:])))
	}
	return rows.shape[0]
}

// growing is a change of rows in progress. No recorder sees it, and the embedder's other threads wait
// for it, so that two of them can't claim the same rows.
type growing struct {
	call     Call
	alone    device.Exclusion
	recorder InternalRecorder
}

func (s *Scope) beginGrowth() growing {
	return growing{s.Enter(""), s.context.Alone(), s.Internal().SetRecorder(nil)}
}

func (g growing) end() {
	g.alone.End()
	g.call.scope.Internal().SetRecorder(g.recorder)
	g.call.Leave()
}

// isAlone reports whether t is the only user of its storage: no other tensor or library can see it.
func (t *Tensor) isAlone() bool {
	t.forgetUnreachableBase()
	return !t.storage.Shared() && !t.storage.IsForeign()
}

// growsInPlace reports whether t can have that many rows without moving, and if so claims the spare
// capacity.
func (t *Tensor) growsInPlace(rows int) bool {
	if rows > t.Capacity() || t.IsLazy() && t.Numel() == 0 || !t.is(claimsSpare) && !t.isAlone() {
		return false
	}
	t.set(claimsSpare, true)
	return true
}

// reserved returns the capacity that t keeps if it moves. A view keeps no spare capacity, since that
// belongs to its base.
func (t *Tensor) reserved() int {
	if t.forgetUnreachableBase(); t.base != nil {
		return t.shape[0]
	}
	return t.Capacity()
}

// roomFor returns t if n more rows fit where it lies, and otherwise a larger copy.
func (s *Scope) roomFor(t *Tensor, n int, growth float64) *Tensor {
	if n > math.MaxInt-t.shape[0] {
		panic(errs.New(errs.Runtime, "%d more rows are too many to address", n))
	}
	rows := t.shape[0] + n
	switch {
	case t.growsInPlace(rows):
		return t
	case rows <= t.reserved():
		return s.relocate(t, t.reserved())
	}
	return s.relocate(t, max(rows, grown(t.shape[0], growth)))
}

// grown returns ceil(rows * (1 + percent/100)). It uses exact fractions: with floats, 10% more than 50
// rows would be 56.
func grown(rows int, percent float64) int {
	size, _ := new(big.Rat).SetString(strconv.FormatFloat(percent, 'g', -1, 64))
	size.Add(size, big.NewRat(100, 1)).Mul(size, big.NewRat(int64(rows), 100))
	whole, rest := new(big.Int).QuoRem(size.Num(), size.Denom(), new(big.Int))
	if whole.Add(whole, big.NewInt(int64(rest.Sign()))); !whole.IsInt64() {
		panic(errs.New(errs.Runtime, "%g%% more than %d rows are too many to address", percent, rows))
	}
	return int(whole.Int64())
}

// relocate returns a new tensor with capacity rows, the first of which are a copy of t's.
func (s *Scope) relocate(t *Tensor, capacity int) *Tensor {
	shape, options := withRows(t.shape, capacity), t.Options()
	if t.IsLazy() && t.Numel() > 0 {
		return s.Lazy(shape, options)
	}
	options.Pinned = t.Internal().IsPinned()
	room := s.Empty(shape, options)
	s.copyAt(room, 0, t)
	return room
}

// directCopyBytes is the size up to which a kernel's launch would cost more than its work.
const directCopyBytes = 16 << 10

// copyAt writes src to the memory of room, from element number start on.
func (s *Scope) copyAt(room *Tensor, start int, src *Tensor) {
	size := src.dtype.Size()
	switch bytes := src.Numel() * size; {
	case bytes == 0:
	case bytes <= directCopyBytes && src.is(contiguous) && src.storage.Device.IsCPU() && (src.flags|room.flags)&pending == 0:
		copy(device.Slice[byte](room.Internal().Address()+uintptr(start*size), bytes), device.Slice[byte](src.Internal().Address(), bytes))
		room.storage.CountWrite()
	default:
		place := s.alias(room, room.version, Geometry{src.shape, strides.Contiguous(src.shape), room.offset + start})
		s.Internal().Copy(place, s.Internal().Apart(src, place), false)
	}
}

// settle makes t the first rows of room, which may be t itself.
func (t *Tensor) settle(room *Tensor, rows int) {
	if room != t {
		t.SetData(room)
		t.set(claimsSpare, true)
	}
	t.setRows(rows)
}

func (t *Tensor) setRows(rows int) {
	g := Geometry{withRows(t.shape, rows), t.strides, t.offset}
	if !t.is(rowMajor) {
		g.Strides = strides.Contiguous(g.Shape)
	}
	t.place(g)
	t.version.Add(1)
}

func withRows(shape []int, rows int) []int {
	shape = slices.Clone(shape)
	shape[0] = rows
	return shape
}
