package memory

import (
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gotensor/engine/device"
)

func TestEachSizeHasTheLeastClassThatHoldsIt(t *testing.T) {
	for class := range allClasses {
		require.Zero(t, sizeOf(class)%Alignment)
		require.Equal(t, class, classOf(sizeOf(class)))
		require.Equal(t, class+1, classOf(sizeOf(class)+1))
	}
	assert.Equal(t, largestSmall, sizeOf(smallClasses-1))
	assert.Equal(t, largestCached, sizeOf(allClasses-1))
}

func TestLiveBlocksAreAlignedAndApart(t *testing.T) {
	var callers sync.WaitGroup
	for seed := range uint64(4) {
		callers.Go(func() {
			r := rand.New(rand.NewPCG(seed, 0))
			type block struct {
				addr  uintptr
				words []uintptr
			}
			live := make([]block, 300)
			release := func(b block) {
				for _, word := range b.words {
					if word != b.addr {
						assert.Fail(t, "a live block was overwritten")
						break
					}
				}
				if b.addr != 0 {
					Free(b.addr, 8*len(b.words))
				}
			}
			for range 5000 {
				slot, words := r.IntN(len(live)), 1+r.IntN(1<<r.IntN(17))
				release(live[slot])
				addr := Allocate(8 * words)
				assert.Zero(t, addr%Alignment)
				live[slot] = block{addr, device.Slice[uintptr](addr, words)}
				for i := range words {
					live[slot].words[i] = addr
				}
			}
			for _, b := range live {
				release(b)
			}
		})
	}
	callers.Wait()
	assert.Zero(t, InUse())
}

func TestFreedMemoryIsKeptOnlyUpToTheLimit(t *testing.T) {
	for _, size := range []int{largestSmall, 5 << 20, largestCached, largestCached + 1} {
		blocks := make([]uintptr, 2*cacheLimit/size)
		for i := range blocks {
			blocks[i] = Allocate(size)
		}
		assert.Equal(t, size*len(blocks), InUse())
		for _, addr := range blocks {
			Free(addr, size)
		}
		assert.LessOrEqual(t, mappings.held, cacheLimit)
		assert.Zero(t, InUse())
	}
	assert.Zero(t, slabAt(shelves[smallClasses-1].first).next, "empty slabs are given back")
}

func TestAFreedBlockIsReused(t *testing.T) {
	for _, size := range []int{1, 1 << 20} {
		addr := Allocate(size)
		Free(addr, size)
		assert.Equal(t, addr, Allocate(size))
		Free(addr, size)
	}
}

func TestRunningOutNamesTheBytes(t *testing.T) {
	assert.PanicsWithError(t, "not enough memory to allocate 1152921504606846976 bytes on the CPU", func() { Allocate(1 << 60) })
	assert.Panics(t, func() { Allocate(1<<63 - 1) })
	assert.Zero(t, InUse())
}

func TestScratchIsBoundedAndNotCountedOnceFreed(t *testing.T) {
	before, sizes := InUse(), slices.Repeat([]int{1, 5000, largestScratch, largestScratch + 1}, 9)
	blocks := make([]uintptr, len(sizes))
	for i, bytes := range sizes {
		blocks[i] = AllocateScratch(bytes)
		*link(blocks[i]) = uintptr(i)
	}
	for i, bytes := range sizes {
		assert.Equal(t, uintptr(i), *link(blocks[i]))
		FreeScratch(blocks[i], bytes)
	}
	assert.Equal(t, before, InUse())
	eachStash(func(s *stash) { assert.LessOrEqual(t, s.held, stashLimit) })
	EmptyCache()
	eachStash(func(s *stash) { assert.Zero(t, s.held) })
	assert.Equal(t, before, InUse())
}
