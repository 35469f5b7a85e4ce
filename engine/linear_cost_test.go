package engine

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

func TestAChainOfDropsChecksEachLinkOnce(t *testing.T) {
	var s Scope
	defer s.Close()
	copyOf := func(t *Tensor) (copied *Tensor) {
		s.Recompute(func() { copied = s.Clone(t, ContiguousFormat) })
		return copied
	}
	first := copyOf(s.Zeros([]int{3}, Options{DType: dtype.Float32}))
	root, value := first.storage.Source.(*origin), copyOf(first)
	s.Drop(first)
	epoch := device.WatchEpoch.Load()
	for i := range 100 {
		next := copyOf(value)
		s.Drop(value)
		if value = next; i == 0 {
			// A check that came this far again would fail.
			root.needed[0].writes++
		}
	}
	assert.Equal(t, epoch, device.WatchEpoch.Load())
}

func TestRemovingHooksMovesEachOfTheOthersAFewTimes(t *testing.T) {
	const count = 1000
	n, handles := new(Node), make([]*HookHandle, count)
	for i := range handles {
		handles[i] = n.addHook(HookFunc(nil), 0)
	}
	moved := 0
	for i, handle := range handles {
		before := len(n.hooks)
		if handle.Remove(); len(n.hooks) != before {
			moved += before
		}
		handle.Remove()
		assert.Equal(t, handles[i+1:], append([]*HookHandle{}, n.hookHandles()...))
	}
	assert.LessOrEqual(t, moved, 2*count)
	assert.Empty(t, n.hooks)
}
