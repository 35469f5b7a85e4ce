package engine

import (
	"unsafe"

	"gotensor/engine/dtype"
)

// InternalRecycler holds the free lists of dead tensors, small ones with their memory, and a cache of
// recent shapes. With one, a small operator allocates nothing. It is not safe for concurrent use.
type InternalRecycler struct {
	// filled has a free list for each size of CPU storage, whose tensors still have their memory. Those
	// in blank have none.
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

// spares is a free list.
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

// Release is [Tensor.Release], but puts a dead tensor on a free list where it can. That will be reused,
// so no uncounted pointer to t may remain.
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
	case base != nil || st.Shared() || st.Outlived || st.Fixed || st.Seen || st.Watched || st.Source != nil || st.Absent:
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

// spares returns the recycler, or nil while a recorder is active. A recorder identifies tensors by
// their addresses, so none may be reused.
func (s *Scope) spares() *InternalRecycler {
	if s.recorder != nil {
		return nil
	}
	return s.recycler
}

// recycled takes a tensor of that size and device from a free list, or returns nil.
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

// revive resets a tensor from a free list, and gives it to the scope. It still has its storage, and the
// reference counts of both were left at 1.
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
