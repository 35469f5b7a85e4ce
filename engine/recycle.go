package engine

import "unsafe"

// Recycler is internal: it keeps the Go memory of dead tensors for new ones, which on small
// tensors saves a fifth of an operator's time. It is not safe for concurrent use.
type Recycler struct{ spare []*fresh }

const maxSpares = 128

// Release is [Tensor.Release] for a caller that knows of no uncounted pointer to t.
func (r *Recycler) Release(t *Tensor) {
	simple := t.is(ownsStorage) && !t.KeepsOthers() && !t.Shared() && !t.storage.Shared() && !t.storage.Outlived
	if !simple || len(r.spare) == maxSpares {
		t.Release()
		return
	}
	t.storage.Release()
	r.spare = append(r.spare, (*fresh)(unsafe.Pointer(t)))
}

// UseRecycler is internal: it makes the scope take new tensors from r.
func (s *Scope) UseRecycler(r *Recycler) { s.recycler = r }

func (s *Scope) newFresh() *fresh {
	if s.recycler == nil || len(s.recycler.spare) == 0 {
		return new(fresh)
	}
	last := len(s.recycler.spare) - 1
	f := s.recycler.spare[last]
	s.recycler.spare, *f = s.recycler.spare[:last], fresh{}
	return f
}
