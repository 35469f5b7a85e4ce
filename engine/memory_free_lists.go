package engine

import (
	"unsafe"

	"gotensor/engine/dtype"
)

// InternalRecycler keeps dead tensors, small ones with their memory, and the shapes that
// were used lately. A small operator then allocates nothing. It is not safe for concurrent use.
type InternalRecycler struct {
	// filled holds tensors with host memory, by its size, and blank those without.
	filled  [maxRecycledBytes/recycledUnit + 1]spares[fresh]
	blank   spares[fresh]
	views   spares[Tensor]
	numbers spares[number]
	layouts layoutCache
}

const (
	maxRecycledBytes = 1024
	recycledUnit     = 4
	mostFilled       = 4
	mostSpares       = 256
)

type spares[T any] []*T

func (s *spares[T]) put(spare *T, most int) bool {
	if len(*s) == most {
		return false
	}
	*s = append(*s, spare)
	return true
}

func (s *spares[T]) take() *T {
	last := len(*s) - 1
	if last < 0 {
		return nil
	}
	spare := (*s)[last]
	*s = (*s)[:last]
	return spare
}

// Release is [Tensor.Release] for a caller that knows of no uncounted pointer to t.
func (r *InternalRecycler) Release(t *Tensor) {
	if t.refs.Load() != 1 || t.extras != nil || t.flags&(recyclable|standsAlone) == 0 || t.node != nil && t.node.leaf == t {
		t.Release()
		return
	}
	if t.node != nil {
		t.setNode(nil, 0)
	}
	t.dismissFollower()
	st, base := t.storage, t.base
	switch f := (*fresh)(unsafe.Pointer(t)); {
	case t.is(standsAlone):
		t.storage, t.base, t.version = nil, nil, nil
		r.views.put(t, mostSpares)
		if st.Release(); base != nil {
			r.Release(base)
		}
	case base != nil || st.Shared() || st.Outlived || st.Fixed || st.Source != nil || st.Absent:
		t.Release()
	case t.is(isNumber):
		r.numbers.put((*number)(unsafe.Pointer(t)), mostSpares)
	case st.Bytes > maxRecycledBytes || st.Bytes%recycledUnit != 0 || !r.filled[st.Bytes/recycledUnit].put(f, mostFilled):
		t.Release()
		r.blank.put(f, mostSpares)
	}
}

// Empty frees the memory that the recycler keeps.
func (r *InternalRecycler) Empty() {
	for i := range r.filled {
		for f := r.filled[i].take(); f != nil; f = r.filled[i].take() {
			f.tensor.Release()
		}
	}
}

// UseRecycler makes the scope take new tensors from r, and give dead ones to it.
func (s InternalScope) UseRecycler(r *InternalRecycler) { s.recycler = r }

// spares returns the recycler, unless a recorder, which tells tensors by their addresses, is at work.
func (s *Scope) spares() *InternalRecycler {
	if s.recorder != nil {
		return nil
	}
	return s.recycler
}

// recycled returns a dead tensor of that size and device as a new one, or nil.
func (s *Scope) recycled(bytes int, d dtype.DType, on Device) *Tensor {
	if s.recycler == nil || bytes > maxRecycledBytes || bytes%recycledUnit != 0 {
		return nil
	}
	f := s.recycler.filled[bytes/recycledUnit].take()
	if f == nil {
		return nil
	}
	if f.storage.Device != on {
		f.tensor.Release()
		return nil
	}
	return s.revive(f, d, recyclable)
}

// revive returns a dead tensor that still has its storage, and whose counts still stand at 1.
func (s *Scope) revive(f *fresh, d dtype.DType, with flags) *Tensor {
	t := &f.tensor
	if f.version.Load() != 0 {
		f.version.Store(0)
	}
	t.offset, t.history, t.output, t.dtype, t.flags, t.restriction = 0, 0, 0, d, with, unrestricted
	s.tensors = append(s.tensors, t)
	return t
}

func (s *Scope) newFresh() *fresh {
	if r := s.spares(); r != nil {
		if f := r.blank.take(); f != nil {
			*f = fresh{}
			return f
		}
	}
	return new(fresh)
}

// newView returns a tensor with one reference, that has yet to be given a storage and a layout.
func (s *Scope) newView() *Tensor {
	if r := s.spares(); r != nil {
		if t := r.views.take(); t != nil {
			t.history, t.output, t.restriction = 0, 0, unrestricted
			return t
		}
	}
	t := new(Tensor)
	t.refs.Store(1)
	return t
}
