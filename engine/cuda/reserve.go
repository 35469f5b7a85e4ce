package cuda

import "slices"

// reserve holds the spans that a graph's kernels use. Once freed they serve only the graph's later
// kernels, until the reserve is dissolved. The allocator's lock guards it.
type reserve struct {
	all, idle []*span
}

// reuse returns the address of the tightest idle span that fits, or 0.
func (a *allocator) reuse(r *reserve, size int) uintptr {
	a.mu.Lock()
	defer a.mu.Unlock()
	best := -1
	for i, s := range r.idle {
		if s.size >= size && (best < 0 || s.size < r.idle[best].size) {
			best = i
		}
	}
	if best < 0 {
		return 0
	}
	addr := r.idle[best].addr
	r.idle = slices.Delete(r.idle, best, best+1)
	return addr
}

// keep adds a live span to a reserve.
func (a *allocator) keep(r *reserve, addr uintptr) {
	a.mu.Lock()
	defer a.mu.Unlock()
	s := a.live[addr]
	s.reserve, r.all = r, append(r.all, s)
}

// dissolve frees a reserve's idle spans, and makes the others ordinary. Guests may still use any.
func (a *allocator) dissolve(r *reserve, guests []Stream) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, s := range r.all {
		s.reserve, s.guests = nil, append(s.guests, guests...)
	}
	for _, s := range r.idle {
		a.retire(s)
	}
	*r = reserve{}
}
