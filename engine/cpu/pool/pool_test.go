package pool

import (
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gotensor/engine/device"
)

type eachItem func(item int)

func (f eachItem) Run(from, to int) {
	for item := from; item < to; item++ {
		f(item)
	}
}

func useThreads(t *testing.T, n int) {
	before := Threads()
	SetThreads(n)
	t.Cleanup(func() { SetThreads(before) })
}

// host records its calls without a lock, so the race detector catches a call from a worker.
type host struct {
	left, returned int
	interruption   error
}

func (h *host) Leave()              { h.left++ }
func (h *host) Return()             { h.returned++ }
func (h *host) Interruption() error { return h.interruption }
func (h *host) Warn(string)         {}

func TestConcurrentAndNestedJobsRunEachItemOnce(t *testing.T) {
	useThreads(t, 4)
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			for range 50 {
				runs := make([]int, 20*30)
				For(new(device.Context), eachItem(func(outer int) {
					For(new(device.Context), eachItem(func(inner int) { runs[outer*30+inner]++ }), 30, SharedCost)
				}), 20, SharedCost)
				assert.Equal(t, []int{1}, slices.Compact(runs))
			}
		})
	}
	callers.Wait()
}

func TestAsManyThreadsTakePartAsAreSet(t *testing.T) {
	for _, n := range []int{3, 1, 2} {
		useThreads(t, n)
		var inside, arrived atomic.Int32
		For(new(device.Context), eachItem(func(int) {
			assert.LessOrEqual(t, int(inside.Add(1)), n)
			for arrived.Add(1); int(arrived.Load()) < n; {
				time.Sleep(time.Millisecond)
			}
			time.Sleep(time.Millisecond)
			inside.Add(-1)
		}), 12, greatestChunk)
	}
}

func TestInOrderKeepsTheOrder(t *testing.T) {
	useThreads(t, 4)
	var order []int
	InOrder(new(device.Context), eachItem(func(item int) { order = append(order, item) }), 100, greatestChunk)
	assert.True(t, slices.IsSorted(order))
	assert.Len(t, order, 100)
}

func TestTheFirstPanicReachesTheCaller(t *testing.T) {
	useThreads(t, 4)
	for range 200 {
		h := new(host)
		require.PanicsWithValue(t, 40, func() {
			For(&device.Context{Host: h}, eachItem(func(item int) {
				if item >= 40 {
					panic(item)
				}
			}), 100, greatestChunk)
		})
		require.Equal(t, &host{left: 1, returned: 1}, h)
	}
}

func TestASmallJobStaysWithTheHost(t *testing.T) {
	h, runs := new(host), 0
	c, job := &device.Context{Host: h}, eachItem(func(int) { runs++ })
	assert.Zero(t, testing.AllocsPerRun(9, func() { For(c, job, 10, 1) }))
	assert.Equal(t, 100, runs)
	assert.Zero(t, h.left)
}

func TestAnInterruptionStopsAllThreads(t *testing.T) {
	useThreads(t, 3)
	h := &host{interruption: errors.New("stop")}
	var inside atomic.Int32
	assert.PanicsWithError(t, "stop", func() {
		For(&device.Context{Host: h}, eachItem(func(int) {
			inside.Add(1)
			time.Sleep(time.Millisecond)
			inside.Add(-1)
		}), 1<<40, greatestChunk)
	})
	assert.Zero(t, inside.Load())
	assert.Equal(t, 1, h.returned)
}

func TestAnInterruptionStopsLongItemsOfItsOwnJobOnly(t *testing.T) {
	useThreads(t, 3)
	var over atomic.Bool
	spinning := eachItem(func(int) {
		for !over.Load() {
			Heed()
			runtime.Gosched()
		}
	})
	var other sync.WaitGroup
	other.Go(func() {
		assert.NotPanics(t, func() { For(&device.Context{Host: new(host)}, spinning, 1, watchedCost) })
	})
	assert.PanicsWithError(t, "stop", func() {
		For(&device.Context{Host: &host{interruption: errors.New("stop")}}, spinning, 5, watchedCost)
	})
	over.Store(true)
	other.Wait()
}

func TestIdleWorkersPark(t *testing.T) {
	useThreads(t, 2)
	For(new(device.Context), eachItem(func(int) {}), 100, SharedCost)
	used := func() int64 {
		var usage syscall.Rusage
		require.NoError(t, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return usage.Utime.Nano()
	}
	assert.Eventually(t, func() bool {
		const nap = 50 * time.Millisecond
		before := used()
		time.Sleep(nap)
		return time.Duration(used()-before) < nap/10
	}, 10*time.Second, time.Millisecond)
}

func TestThreadSettings(t *testing.T) {
	assert.Equal(t, 3, defaultThreads("3"))
	assert.Equal(t, 5, defaultThreads(" 5,2"))
	assert.Equal(t, defaultThreads(""), defaultThreads("0"))
	assert.Equal(t, defaultThreads(""), defaultThreads("many"))
	assert.PanicsWithError(t, "the number of threads must be positive, got 0", func() { SetThreads(0) })
}

func TestEachThreadStartsOnItsOwnStretch(t *testing.T) {
	b := newBatch(new(device.Context), eachItem(func(int) {}), 12, greatestChunk, 3)
	for thread, want := range []int{0, 4, 8} {
		for chunk := range b.unclaimed(thread) {
			assert.Equal(t, want, chunk)
			break
		}
	}
	assert.Equal(t, []int{5, 6, 7, 9, 10, 11, 1, 2, 3}, slices.Collect(b.unclaimed(1)))
}

// The leader often ends such a short batch just as a helper claims its last chunk.
func TestAClaimedChunkRunsThoughTheLeaderIsDone(t *testing.T) {
	useThreads(t, 2)
	c, lost := new(device.Context), 0
	for range 300_000 {
		var runs atomic.Int32
		For(c, eachItem(func(int) { runs.Add(1) }), 8, SharedCost/8)
		lost += 8 - int(runs.Load())
	}
	assert.Zero(t, lost)
}
