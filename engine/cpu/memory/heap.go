package memory

import (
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

// restrainCollector has the collector run before the heap takes more than the spare bytes. Left alone,
// it lets the heap double first.
func restrainCollector(spare int) {
	if heap := readHeap(); heap.objects >= heapReserve/4 {
		debug.SetMemoryLimit(int64(min(ownLimit(), heap.runtime+spare)))
	}
}
