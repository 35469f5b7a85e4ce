package pool

import (
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"gotensor/engine/errs"
)

// spinTime spans the usual gap between two kernels of a program, since waking a thread takes about
// as long as a mid-sized kernel.
const spinTime = 300 * time.Microsecond

// maxThreads keeps a mistaken setting from starting goroutines without end.
const maxThreads = 1024

// threads is 0 until it is first needed, which leaves a host time to bring the environment up to date.
var threads atomic.Int64

// defaultThreads reads OpenMP's setting, a list whose first number is for the outermost level.
func defaultThreads(setting string) int {
	outermost, _, _ := strings.Cut(setting, ",")
	if n, err := strconv.Atoi(strings.TrimSpace(outermost)); err == nil && n > 0 {
		return min(n, maxThreads)
	}
	return runtime.GOMAXPROCS(0)
}

// Threads returns how many threads may work on one job, the caller included.
func Threads() int {
	if threads.Load() == 0 {
		threads.CompareAndSwap(0, int64(defaultThreads(os.Getenv("OMP_NUM_THREADS"))))
	}
	return int(threads.Load())
}

// SetThreads sets Threads. It panics unless n is positive.
func SetThreads(n int) {
	if n < 1 {
		panic(errs.New(errs.Runtime, "the number of threads must be positive, got %d", n))
	}
	threads.Store(int64(min(n, maxThreads)))
}

// workers help with one batch at a time. A caller that finds them busy works alone.
var workers crew

type crew struct {
	offered atomic.Pointer[batch]
	// offers counts the batches so far, so that a waiting worker need not keep the last one alive.
	offers atomic.Uint64
	awake  atomic.Int32
	// wakers has a channel for each worker. It belongs to the caller whose batch is on offer.
	wakers []chan struct{}
}

func (w *crew) offer(b *batch) bool {
	if !w.offered.CompareAndSwap(nil, b) {
		return false
	}
	w.offers.Add(1)
	for len(w.wakers) < b.helpers() {
		wake := make(chan struct{}, 1)
		go w.serve(len(w.wakers), wake)
		w.wakers = append(w.wakers, wake)
	}
	for _, wake := range w.wakers[:b.helpers()] {
		select {
		case wake <- struct{}{}:
		default:
		}
	}
	if int(w.awake.Load()) < b.helpers() {
		// Go keeps the goroutine that was woken last for the waker's own thread, and other threads
		// sleep before they take it. This one takes that place, so that the workers start at once.
		go func() {}()
	}
	return true
}

func (w *crew) withdraw(b *batch) { w.offered.CompareAndSwap(b, nil) }

func (w *crew) serve(id int, wake <-chan struct{}) {
	for range wake {
		w.awake.Add(1)
		for {
			seen := w.offers.Load()
			if b := w.offered.Load(); b != nil {
				if id >= b.helpers() {
					break
				}
				b.help(1 + id)
			}
			if !spin(func() bool { return w.offers.Load() != seen }) {
				break
			}
		}
		w.awake.Add(-1)
	}
}

// spin reports whether done comes true within spinTime.
func spin(done func() bool) bool {
	for start := time.Now(); !done(); {
		if time.Since(start) > spinTime {
			return false
		}
	}
	return true
}
