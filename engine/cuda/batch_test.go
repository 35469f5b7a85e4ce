package cuda

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

func storageOn(b *Backend, block device.Block) *device.Storage {
	return &device.Storage{Block: block, Backend: b, Device: device.Device{Kind: device.KindCUDA}}
}

func TestACopyWithinTheGPUFollowsTheLaunchesThatWait(t *testing.T) {
	b := Open(0)
	got := runOn(b, func(_ device.Backend, c *device.Context, o []device.Operand) {
		c.Streams = new([device.MaxDevices]device.Stream)
		InBatches(c, func() {
			b.Map(c, &device.Map{Kernel: device.KernelCopy, Out: o[0], In: []device.Input{{Constant: dtype.Float(7)}}})
			b.Transfer(c, device.Transfer{To: storageOn(b, device.Block{Addr: o[1].Addr}), From: storageOn(b, device.Block{Addr: o[0].Addr}), Bytes: 4})
		})
	}, floats([]int{1}, []int{1})...)
	assert.InDelta(t, 7, got[1].at(0).Float(), 0)
}

// A flush frees what the batch has held back, so none may start under the allocator's lock.
func TestMemoryCanBeLentWhileABatchHoldsSomeBack(t *testing.T) {
	b, c := Open(0), &device.Context{Streams: new([device.MaxDevices]device.Stream)}
	before, guest := b.MemoryStats().Allocated, b.NewStream(0)
	out, held := b.scratch(c, dtype.Float32, 4)
	lent := b.Allocate(c, 16)
	InBatches(c, func() {
		b.Map(c, &device.Map{Kernel: device.KernelCopy, Out: out, In: []device.Input{{Constant: dtype.Float(7)}}})
		b.Free(held)
		RecordStream(storageOn(b, lent), guest)
		// This is a Free by another thread, which had found no launch waiting.
		b.memory.put(lent.Addr)
	})
	assert.Equal(t, before, b.MemoryStats().Allocated)
}
