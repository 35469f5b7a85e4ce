package engine

import (
	"sync/atomic"
	"unsafe"

	"gotensor/engine/dtype"
)

// Recycler is internal: it keeps small dead CPU tensors, with their memory, to be the next results
// of their size. That spares a small operator two allocations. It is not safe for concurrent use.
type Recycler struct {
	spare [maxRecycledBytes/recycledUnit + 1]*fresh
}

const (
	maxRecycledBytes = 1024
	recycledUnit     = 4
)

// Release is [Tensor.Release] for a caller that knows of no uncounted pointer to t.
func (r *Recycler) Release(t *Tensor) {
	st := t.storage
	if !t.is(recyclable) || st.Bytes > maxRecycledBytes || t.KeepsOthers() || t.Shared() || st.Shared() || st.Outlived || st.Fixed || st.Source != nil {
		t.Release()
		return
	}
	slot := &r.spare[st.Bytes/recycledUnit]
	if *slot != nil {
		(*slot).tensor.Release()
	}
	*slot = (*fresh)(unsafe.Pointer(t))
}

// Empty frees what the recycler keeps.
func (r *Recycler) Empty() {
	for i, f := range r.spare {
		if r.spare[i] = nil; f != nil {
			f.tensor.Release()
		}
	}
}

// UseRecycler is internal: it makes the scope take new tensors from r.
func (s *Scope) UseRecycler(r *Recycler) { s.recycler = r }

// recycled returns a dead tensor of that size as a new one, or nil. Its counts still stand at 1.
func (s *Scope) recycled(bytes int, d dtype.DType) *Tensor {
	if s.recycler == nil || bytes > maxRecycledBytes {
		return nil
	}
	slot := &s.recycler.spare[bytes/recycledUnit]
	f := *slot
	if f == nil || f.storage.Bytes != bytes {
		return nil
	}
	*slot, f.version = nil, atomic.Uint32{}
	t := &f.tensor
	t.offset, t.history, t.output, t.dtype, t.flags, t.restriction = 0, 0, 0, d, recyclable, unrestricted
	s.tensors = append(s.tensors, t)
	return t
}
