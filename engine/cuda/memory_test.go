package cuda

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gotensor/engine/cpu"
	"gotensor/engine/device"
	"gotensor/engine/errs"
)

const mebibyte = 1 << 20

// emptied returns the first GPU with nothing allocated or cached.
func emptied(t *testing.T) (*Backend, *device.Context) {
	b, c := Open(0), new(device.Context)
	b.EmptyCache(c)
	b.ResetPeaks()
	require.Equal(t, MemoryStats{}, b.MemoryStats())
	return b, c
}

func contextOn(streams ...Stream) *device.Context {
	c := &device.Context{Streams: new([device.MaxDevices]device.Stream)}
	for _, s := range streams {
		c.Streams[s.Backend().Index()] = s.Handle()
	}
	return c
}

func TestRequestsAreRoundedAndShareSegments(t *testing.T) {
	b, c := emptied(t)
	first, second := b.Allocate(c, 1), b.Allocate(c, 513)
	assert.Equal(t, device.Block{Addr: first.Addr + 512, Bytes: 513, Owner: b}, second)
	assert.Equal(t, MemoryStats{1536, 2 * mebibyte, 1536, 2 * mebibyte}, b.MemoryStats())

	medium, large := b.Allocate(c, 3*mebibyte), b.Allocate(c, 31*mebibyte)
	assert.Equal(t, (2+20+32)*mebibyte, b.MemoryStats().Reserved)
	for _, block := range []device.Block{first, medium, large} {
		b.Free(block)
	}
	b.EmptyCache(c)
	assert.Equal(t, MemoryStats{1024, 2 * mebibyte, 1536 + 35*mebibyte, 54 * mebibyte}, b.MemoryStats())
	b.Free(second)
}

func TestLiveBlocksNeverOverlapAndAllMemoryComesBack(t *testing.T) {
	b, c := emptied(t)
	var live []device.Block
	for range 3000 {
		if len(live) > source.IntN(60) {
			at := source.IntN(len(live))
			b.Free(live[at])
			live = slices.Delete(live, at, at+1)
			continue
		}
		block := b.Allocate(c, 1+source.IntN(1<<source.IntN(24)))
		require.Zero(t, block.Addr%256)
		for _, other := range live {
			require.True(t, block.Addr >= other.Addr+uintptr(other.Bytes) || other.Addr >= block.Addr+uintptr(block.Bytes))
		}
		live = append(live, block)
	}
	for _, block := range live {
		b.Free(block)
	}
	emptied(t)
}

func TestRunningOutEmptiesTheCacheAndThenReportsTheFigures(t *testing.T) {
	if !inChild(t) {
		return
	}
	b, c := emptied(t)
	b.Free(b.Allocate(c, 2<<30))
	held := b.Allocate(c, 3<<30)
	assert.Equal(t, 3<<30, b.MemoryStats().Reserved)
	free, total := b.MemoryInfo()
	assert.Equal(t, []int{1 << 30, 4 << 30}, []int{free, total})

	err := raised(t, func() { b.Allocate(c, 2<<30) })
	assert.Equal(t, errs.OutOfMemory, err.Kind)
	assert.Contains(t, err.Message, "can't provide 2.00 GiB. Of its 4.00 GiB, 1.00 GiB is free; tensors hold 3.00 GiB")
	assert.Equal(t, errs.OutOfMemory, raised(t, func() { b.Allocate(c, 1<<62) }).Kind)
	assert.Equal(t, errs.OutOfMemory, raised(t, func() { Pinned().Allocate(c, 1<<62) }).Kind)
	b.Free(held)
	b.Free(b.Allocate(c, 2<<30))
}

func TestFreedMemoryStaysWithItsStream(t *testing.T) {
	b, c := emptied(t)
	block := b.Allocate(c, 100)
	b.Free(block)
	elsewhere, again := b.Allocate(contextOn(b.NewStream(0)), 100), b.Allocate(c, 100)
	assert.NotEqual(t, block.Addr, elsewhere.Addr)
	assert.Equal(t, block.Addr, again.Addr)
	b.Free(elsewhere)
	b.Free(again)
}

func TestRecordStreamDelaysReuse(t *testing.T) {
	b, c := emptied(t)
	side := b.NewStream(0)
	onSide, data := contextOn(side), bytes.Repeat([]byte{7}, 4096)
	shared, result := upload(c, b, data), newStorage(onSide, b, len(data))
	defer result.Release()
	addr := shared.Addr

	b.Transfer(onSide, device.Transfer{To: result, From: shared, Bytes: len(data)})
	RecordStream(shared, side)
	RecordStream(shared, b.DefaultStream())
	shared.Release()
	next := upload(c, b, make([]byte, len(data)))
	if onStandin() {
		assert.NotEqual(t, addr, next.Addr, "the copy had not run yet")
	}
	next.Release()
	assert.Equal(t, data, download(onSide, result))

	side.Synchronize(c)
	reused := b.Allocate(c, len(data))
	assert.Equal(t, addr, reused.Addr)
	b.Free(reused)
}

func pinnedStorage(c *device.Context, data []byte) *device.Storage {
	st := new(device.Storage)
	st.Init(Pinned().Allocate(c, len(data)), cpu.Backend, device.CPU)
	copy(device.Slice[byte](st.Addr, len(data)), data)
	return st
}

func TestPinnedMemoryIsNotReusedWhileItIsCopied(t *testing.T) {
	b, c := emptied(t)
	pinned.releaseCache()
	data := bytes.Repeat([]byte{9}, 5000)
	host, onGPU := pinnedStorage(c, data), newStorage(c, b, len(data))
	defer onGPU.Release()
	assert.True(t, IsPinned(host))
	assert.False(t, IsPinned(onGPU))
	addr := host.Addr

	b.Transfer(c, device.Transfer{To: onGPU, From: host, Bytes: len(data), Async: true})
	host.Release()
	next := pinnedStorage(c, make([]byte, len(data)))
	if onStandin() {
		assert.NotEqual(t, addr, next.Addr, "the copy had not run yet")
	}
	b.Transfer(c, device.Transfer{To: next, From: onGPU, Bytes: len(data), Async: true})
	b.Synchronize(c)
	assert.Equal(t, data, device.Slice[byte](next.Addr, len(data)))
	next.Release()

	reused := pinnedStorage(c, data)
	assert.Equal(t, addr, reused.Addr)
	reused.Release()
	pinned.releaseCache()
	assert.Empty(t, pinned.idle)
}

func TestAPinnedCopyThatIsNotAsyncIsCompleteOnReturn(t *testing.T) {
	b, c := emptied(t)
	host, onGPU := pinnedStorage(c, []byte("abcdef")), upload(c, b, []byte("------"))
	defer host.Release()
	defer onGPU.Release()
	b.Transfer(c, device.Transfer{To: onGPU, From: host, ToOffset: 1, FromOffset: 2, Bytes: 3})
	clear(device.Slice[byte](host.Addr, 6))
	b.Transfer(c, device.Transfer{To: host, From: onGPU, Bytes: 6})
	assert.Equal(t, "-cde--", string(device.Slice[byte](host.Addr, 6)))
}

func TestACopyBetweenGPUsIsOrderedWithBothStreams(t *testing.T) {
	if Count() < 2 && !inChild(t) {
		return
	}
	first, second := Open(0), Open(1)
	c := contextOn(first.NewStream(0), second.NewStream(0))
	from, to, stale := upload(c, first, []byte("sent")), newStorage(c, second, 4), upload(c, second, []byte("lost"))
	for _, caller := range []*Backend{first, second} {
		second.Transfer(c, device.Transfer{To: to, From: stale, Bytes: 4})
		caller.Transfer(c, device.Transfer{To: to, From: from, Bytes: 4})
		assert.Equal(t, "sent", string(download(c, to)))
	}
	for _, st := range []*device.Storage{from, to, stale} {
		st.Release()
	}
}
