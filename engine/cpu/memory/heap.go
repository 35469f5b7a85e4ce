package memory

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// RequireHeap is Require for small objects on Go's heap, which can take the place of dead ones.
func RequireHeap(count, size int) {
	if !isLimited() {
		Require(count, size)
		return
	}
	fits := func() bool {
		heap := readHeap()
		// The collector needs some slack, or it would run without a break.
		missing := heap.objects + heap.objects/4 + count*size - heap.mapped
		return missing <= 0 || hasRoom(missing)
	}
	if fits() {
		return
	}
	EmptyCache()
	if runtime.GC(); !fits() {
		panic(exhausted(count * size))
	}
}

// heap is Go's heap in bytes. Objects counts dead ones too, and runtime all that Go has mapped.
type heap struct{ objects, mapped, runtime int }

func readHeap() heap {
	samples := []metrics.Sample{
		{Name: "/memory/classes/heap/objects:bytes"},
		{Name: "/memory/classes/heap/free:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
		{Name: "/memory/classes/total:bytes"},
	}
	metrics.Read(samples)
	value := func(i int) int { return int(samples[i].Value.Uint64()) }
	return heap{value(0), value(0) + value(1) + value(2), value(3)}
}

// ownLimit is the soft limit that the program has given the collector.
var ownLimit = sync.OnceValue(func() int { return int(debug.SetMemoryLimit(-1)) })

// restrainCollector has the collector run before the heap outgrows the process's limits, once some
// more bytes have been taken. Left alone, it lets the heap double first.
func restrainCollector(taken int) {
	heap := readHeap()
	if heap.objects < heapReserve/4 {
		return
	}
	status, _ := os.ReadFile("/proc/self/status")
	spare := math.MaxInt / 2
	for _, l := range limits {
		if most, isSet := l.most(); isSet {
			spare = min(spare, most-figure(string(status), l.usage)<<10-taken-l.reserve)
		}
	}
	debug.SetMemoryLimit(int64(min(ownLimit(), heap.runtime+max(spare, 0))))
}
