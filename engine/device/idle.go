package device

import (
	"slices"
	"sync"
)

// running knows the callers that have let other threads in, and may still hold addresses from before.
var running longWork

type longWork struct {
	mu sync.Mutex
	// tickets rise, and last is the latest that was given out.
	tickets []uint64
	last    uint64
	waiting []retired
}

// retired is memory that the callers up to a ticket may be using.
type retired struct {
	ticket  uint64
	release func()
}

func (w *longWork) begin() (ticket uint64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.last++
	w.tickets = append(w.tickets, w.last)
	return w.last
}

func (w *longWork) end(ticket uint64) {
	w.mu.Lock()
	w.tickets = slices.DeleteFunc(w.tickets, func(held uint64) bool { return held == ticket })
	count := 0
	for count < len(w.waiting) && (len(w.tickets) == 0 || w.waiting[count].ticket < w.tickets[0]) {
		count++
	}
	due := slices.Clone(w.waiting[:count])
	w.waiting = slices.Delete(w.waiting, 0, count)
	w.mu.Unlock()
	for _, r := range due {
		r.release()
	}
}

// WhenIdle calls release once each caller that has been inside Long has come to rest. It frees memory
// that was taken away from a live tensor, which another thread's kernel may still be reading.
func WhenIdle(release func()) {
	ticket := running.begin()
	running.mu.Lock()
	running.waiting = append(running.waiting, retired{running.last, release})
	running.mu.Unlock()
	running.end(ticket)
}
