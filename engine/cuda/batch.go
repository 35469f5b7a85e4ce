package cuda

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"gotensor/engine/cuda/driver"
	"gotensor/engine/device"
)

// An optimizer runs the same few pointwise kernels on each of many tensors. Within InBatches those launches
// wait, and the ones with one kernel and the same numbers then go as one. Each has a level, above that of any
// earlier launch that it must follow, so the results are those of the original order. Any other use of the
// GPU first flushes the batch.

// mostHeldBytes bounds the freed memory that a batch keeps from reuse, since its launches may need it.
const mostHeldBytes = 256 << 20

// batchingThread identifies the thread that is in InBatches, by its table of streams.
var batchingThread atomic.Pointer[[device.MaxDevices]device.Stream]

// InBatches calls work, and joins the pointwise launches that the same thread makes meanwhile. One thread
// at a time gets that; the others' launches go as usual.
func InBatches(c *device.Context, work func()) {
	if c.Streams != nil && batchingThread.CompareAndSwap(nil, c.Streams) {
		defer func() {
			batchingThread.Store(nil)
			for _, b := range started() {
				b.batch.flush(b)
			}
		}()
	}
	work()
}

type batch struct {
	// isWaiting spares every other call the lock.
	isWaiting atomic.Bool
	mu        sync.Mutex
	stream    driver.Stream
	groups    []*group
	byKey     map[groupKey]*group
	// uses holds disjoint ranges, in order.
	uses      []use
	held      []uintptr
	heldBytes int
}

// groupKey is what the launches of a group share: all of the parameters but the List.
type groupKey struct {
	level  int
	kernel driver.Kernel
	words  [16]int
	length int
}

type group struct {
	groupKey
	items []listItem
}

// use has the highest levels at which waiting launches write a range, and touch it at all.
type use struct {
	byteRange
	written, touched int
}

func (q *batch) isOpen(b *Backend, c *device.Context) bool {
	return c.Streams != nil && batchingThread.Load() == c.Streams && b.capturing(c.Stream(b.index)) == nil
}

// add takes a launch that lacks only its List. Unless the batch is open, it goes at once.
func (q *batch) add(b *Backend, c *device.Context, l *launch, item listItem) {
	if items := []listItem{item}; !q.isOpen(b, c) {
		l.list(items).run(countPieces(items) * blockThreads)
		return
	}
	defer launches.Put(l)
	q.mu.Lock()
	defer q.mu.Unlock()
	level, isKnown := q.levelOf(item)
	if !isKnown || l.stream != q.stream || q.heldBytes > mostHeldBytes {
		q.launchAll(b)
		level, q.stream = 1, l.stream
	}
	key := groupKey{level: level, kernel: l.kernel, length: len(l.words)}
	copy(key.words[:len(l.words)], l.words)
	if q.byKey == nil {
		q.byKey = map[groupKey]*group{}
	}
	if q.byKey[key] == nil {
		q.byKey[key] = &group{groupKey: key}
		q.groups = append(q.groups, q.byKey[key])
	}
	q.byKey[key].items = append(q.byKey[key].items, item)
	q.isWaiting.Store(true)
	if !q.note(item, level) {
		q.launchAll(b)
	}
}

// find returns the place of the first use that overlaps a range, or else where that range belongs.
func (q *batch) find(r byteRange) (at int, overlaps bool) {
	at, _ = slices.BinarySearchFunc(q.uses, r.start+1, func(u use, end uintptr) int { return cmp.Compare(u.end, end) })
	return at, at < len(q.uses) && q.uses[at].start < r.end
}

// levelOf returns an item's lowest level. That isn't known if a range overlaps another without being it.
func (q *batch) levelOf(item listItem) (level int, isKnown bool) {
	for operand, r := range item.ranges {
		switch at, overlaps := q.find(r); {
		case !overlaps:
		case q.uses[at].byteRange != r:
			return 0, false
		case operand < item.written:
			level = max(level, q.uses[at].touched)
		default:
			level = max(level, q.uses[at].written)
		}
	}
	return level + 1, true
}

// note records an item's ranges, and reports whether it could: its own operands may overlap in part.
func (q *batch) note(item listItem, level int) bool {
	for operand, r := range item.ranges {
		if r.start == r.end {
			continue
		}
		at, overlaps := q.find(r)
		if !overlaps {
			q.uses = slices.Insert(q.uses, at, use{byteRange: r})
		}
		u := &q.uses[at]
		if u.byteRange != r {
			return false
		}
		if u.touched = max(u.touched, level); operand < item.written {
			u.written = level
		}
	}
	return true
}

// holdBack reports whether it has kept a block, to free once the waiting launches have gone.
func (q *batch) holdBack(block device.Block) bool {
	if !q.isWaiting.Load() {
		return false
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.groups) > 0 {
		q.held, q.heldBytes = append(q.held, block.Addr), q.heldBytes+block.Bytes
	}
	return len(q.groups) > 0
}

func (q *batch) flush(b *Backend) {
	if q.isWaiting.Load() {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.launchAll(b)
	}
}

func (q *batch) launchAll(b *Backend) {
	defer func() {
		q.isWaiting.Store(false)
		for _, addr := range q.held {
			b.memory.put(addr)
		}
		clear(q.byKey)
		q.groups, q.uses, q.held, q.heldBytes = nil, q.uses[:0], q.held[:0], 0
	}()
	slices.SortStableFunc(q.groups, func(x, y *group) int { return x.level - y.level })
	for _, g := range q.groups {
		for items := range slices.Chunk(g.items, listItems) {
			l := launches.Get().(*launch)
			*l = launch{b: b, kernel: g.kernel, stream: q.stream, threads: blockThreads, words: append(l.words[:0], g.words[:g.length]...)}
			l.list(items).runAhead(l.boundedBlocks(countPieces(items) * blockThreads))
		}
	}
}
