package cuda

import (
	"cmp"
	"os"
	"slices"
	"sync"

	"gotensor/engine/cuda/driver"
)

// Requests are served from larger segments, since asking the driver is slow and freeing waits for
// the device. Small requests have segments of their own, so that they don't pin large ones.
const (
	granule = 512

	smallRequest = 1 << 20
	smallSegment = 2 << 20

	mediumRequest = 10 << 20
	mediumSegment = 20 << 20
)

// separateAllocations gives each block a segment of its own size, so that a checker of memory, such as
// compute-sanitizer, sees an access past a tensor's end.
var separateAllocations = os.Getenv("GOTENSOR_CUDA_SEPARATE_ALLOCATIONS") == "1"

func spanSize(bytes int) int {
	if separateAllocations {
		// An atomic operation on a narrower element touches the whole word that holds it.
		return roundUp(bytes, 4)
	}
	return roundUp(bytes, granule)
}

func segmentSize(size int) int {
	switch {
	case separateAllocations:
		return size
	case size <= smallRequest:
		return smallSegment
	case size < mediumRequest:
		return mediumSegment
	}
	return roundUp(size, smallSegment)
}

// poolKey separates memory by stream: a freed span may still be in use by queued work, and only
// later work of the same stream is sure to run after that.
type poolKey struct {
	stream driver.Stream
	small  bool
}

// pool holds free spans, ordered by size and then address.
type pool struct {
	small bool
	free  []*span
}

// span is a piece of a segment.
type span struct {
	addr uintptr
	size int
	pool *pool
	// before and after are its neighbours in the segment.
	before, after *span
	free          bool
	// guests are the other streams that have used it.
	guests []Stream
	// reserve is set while a graph holds it.
	reserve *reserve
}

func (p *pool) search(size int, addr uintptr) int {
	at, _ := slices.BinarySearchFunc(p.free, size, func(s *span, size int) int {
		return cmp.Or(cmp.Compare(s.size, size), cmp.Compare(s.addr, addr))
	})
	return at
}

func (p *pool) insert(s *span) {
	s.free = true
	p.free = slices.Insert(p.free, p.search(s.size, s.addr), s)
}

func (p *pool) remove(s *span) {
	at := p.search(s.size, s.addr)
	s.free = false
	p.free = slices.Delete(p.free, at, at+1)
}

// release frees a span, joining it with its free neighbours.
func (s *span) release() {
	if before := s.before; before != nil && before.free {
		s.pool.remove(before)
		before.absorbNext()
		s = before
	}
	if s.after != nil && s.after.free {
		s.pool.remove(s.after)
		s.absorbNext()
	}
	s.pool.insert(s)
}

func (s *span) absorbNext() {
	s.size += s.after.size
	if s.after = s.after.after; s.after != nil {
		s.after.before = s
	}
}

// trim cuts a span down to size, if what is left could serve another request of its pool.
func (s *span) trim(size int) {
	if left := s.size - size; left == 0 || !s.pool.small && left <= smallRequest {
		return
	}
	rest := &span{addr: s.addr + uintptr(size), size: s.size - size, pool: s.pool, before: s, after: s.after}
	if s.after != nil {
		s.after.before = rest
	}
	s.size, s.after = size, rest
	s.pool.insert(rest)
}

// lentSpan is a freed span that other streams may be using until their marks pass.
type lentSpan struct {
	span  *span
	marks marks
}

// allocator is the bookkeeping of a device's memory. It never waits for the device.
type allocator struct {
	mu    sync.Mutex
	pools map[poolKey]*pool
	live  map[uintptr]*span
	lent  []lentSpan
	stats MemoryStats
}

func (a *allocator) pool(stream driver.Stream, size int) *pool {
	key := poolKey{stream, size <= smallRequest}
	if a.pools == nil {
		a.pools, a.live = map[poolKey]*pool{}, map[uintptr]*span{}
	}
	if a.pools[key] == nil {
		a.pools[key] = &pool{small: key.small}
	}
	return a.pools[key]
}

// take returns the address of the tightest free span that fits, or 0.
func (a *allocator) take(stream driver.Stream, size int) uintptr {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.reclaim()
	p := a.pool(stream, size)
	at := p.search(size, 0)
	if at == len(p.free) || separateAllocations && p.free[at].size != size {
		return 0
	}
	s := p.free[at]
	p.remove(s)
	a.hand(s, size)
	return s.addr
}

// adopt takes in a new segment, whose start it hands out.
func (a *allocator) adopt(stream driver.Stream, addr uintptr, size int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.stats.Reserved += segmentSize(size)
	a.stats.PeakReserved = max(a.stats.PeakReserved, a.stats.Reserved)
	a.hand(&span{addr: addr, size: segmentSize(size), pool: a.pool(stream, size)}, size)
}

func (a *allocator) hand(s *span, size int) {
	s.trim(size)
	a.live[s.addr] = s
	a.stats.Allocated += s.size
	a.stats.PeakAllocated = max(a.stats.PeakAllocated, a.stats.Allocated)
}

func (a *allocator) put(addr uintptr) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if s := a.live[addr]; s.reserve != nil {
		s.reserve.idle = append(s.reserve.idle, s)
	} else {
		a.retire(s)
	}
}

// retire frees a live span, as soon as its guests are done with it.
func (a *allocator) retire(s *span) {
	delete(a.live, s.addr)
	a.stats.Allocated -= s.size
	if len(s.guests) == 0 {
		s.release()
		return
	}
	lent := lentSpan{span: s}
	for _, guest := range s.guests {
		// Without its mark the span can never be reused safely. The driver's next call will say why.
		if lent.marks.add(guest) != nil {
			return
		}
	}
	s.guests = nil
	a.lent = append(a.lent, lent)
}

// share notes that a stream uses a live span, unless that is the span's own.
func (a *allocator) share(addr uintptr, guest Stream, sameDevice bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	s := a.live[addr]
	own := sameDevice && a.pools[poolKey{driver.Stream(guest.handle), s.pool.small}] == s.pool
	if !own && !slices.Contains(s.guests, guest) {
		s.guests = append(s.guests, guest)
	}
}

// reclaim releases the lent spans that are no longer in use.
func (a *allocator) reclaim() {
	kept := a.lent[:0]
	for _, lent := range a.lent {
		if lent.marks.passed() {
			lent.span.release()
		} else {
			kept = append(kept, lent)
		}
	}
	a.lent = kept
}

// disown forgets the segments that are wholly free, and returns their addresses.
func (a *allocator) disown() (segments []uintptr) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.reclaim()
	for _, p := range a.pools {
		p.free = slices.DeleteFunc(p.free, func(s *span) bool {
			whole := s.before == nil && s.after == nil
			if whole {
				segments = append(segments, s.addr)
				a.stats.Reserved -= s.size
			}
			return whole
		})
	}
	return segments
}
