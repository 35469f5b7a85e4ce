package cuda

import "gotensor/engine/device"

// Transfer copies bytes to, from or between GPUs, in the order of their current streams.
// A copy that involves the host is complete on return, unless it is Async and either goes to the
// GPU or into pinned memory.
func (b *Backend) Transfer(c *device.Context, t device.Transfer) {
	to, from := t.To.Addr+uintptr(t.ToOffset), t.From.Addr+uintptr(t.FromOffset)
	target, source := b.holder(t.To), b.holder(t.From)
	switch {
	case source == nil && t.Async && !IsPinned(t.From) && t.Bytes <= largestStaged:
		target.stageToDevice(c, to, from, t.Bytes)
	case source == nil:
		s := target.CurrentStream(c)
		queue := func() error { return target.gpu.CopyToDevice(to, from, t.Bytes, s.raw()) }
		s.copyWithHost(c, t.From, t.Async, queue)
	case target == nil:
		s := source.CurrentStream(c)
		queue := func() error { return source.gpu.CopyToHost(to, from, t.Bytes, s.raw()) }
		if waited := s.copyWithHost(c, t.To, t.Async, queue); waited {
			source.faults.raise(source.index)
		}
	case source == target:
		source.check(source.gpu.CopyWithin(to, from, t.Bytes, source.CurrentStream(c).raw()))
	default:
		sender, receiver := source.CurrentStream(c), target.CurrentStream(c)
		sender.WaitStream(receiver)
		source.check(source.gpu.CopyToPeer(target.gpu, to, from, t.Bytes, sender.raw()))
		receiver.WaitStream(sender)
	}
}

// largestStaged bounds the pinned memory that one copy from pageable memory takes.
const largestStaged = 256 << 20

// stageToDevice queues a copy from pageable memory by way of pinned memory. Left to do that itself,
// the driver "may synchronize with the stream".
func (b *Backend) stageToDevice(c *device.Context, to, from uintptr, bytes int) {
	s, stage := b.CurrentStream(c), pinned.Allocate(c, bytes)
	defer pinned.Free(stage)
	c.Long(func() { copy(device.Slice[byte](stage.Addr, bytes), device.Slice[byte](from, bytes)) })
	b.check(b.gpu.CopyToDevice(to, stage.Addr, bytes, s.raw()))
	b.check(pinned.hold(stage.Addr, s))
}

// holder returns the back end of the GPU that a storage is on, or nil for the host.
func (b *Backend) holder(st *device.Storage) *Backend {
	switch {
	case !st.Device.IsCUDA():
		return nil
	case int(st.Device.Index) == b.index:
		return b
	}
	return Open(int(st.Device.Index))
}

func (s Stream) copyWithHost(c *device.Context, host *device.Storage, async bool, queue func() error) (waited bool) {
	b := s.backend
	if async && IsPinned(host) {
		b.check(queue())
		b.check(pinned.hold(host.Addr, s))
		return false
	}
	reportWait(c)
	// With pageable memory the driver may block in either call.
	c.Long(func() {
		b.check(queue())
		b.check(b.gpu.SynchronizeStream(s.raw()))
	})
	return true
}
