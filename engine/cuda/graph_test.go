package cuda

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
)

// step changes its first operand with kernels that need scratch memory and cuBLAS.
func step(b device.Backend, c *device.Context, o []device.Operand) {
	total, sorted, indices, in := o[0], o[1], o[2], o[3]
	b.Sort(c, sorted, indices, total, 2, true)
	b.MatMul(c, total, sorted, in, true)
	b.Sort(c, sorted, indices, total, 1, false)
}

func stepArrays() []array {
	const d = dtype.Float64
	gaps := strided(d, small, []int{1, 5, 5}, []int{0, 10, 2})
	return []array{dense(d, small, 1, 5, 5), dense(d, small, 1, 5, 5), dense(dtype.Int64, small, 1, 5, 5), gaps}
}

// replaying runs step once, and then launches its graph on each of the streams in turn.
func replaying(during func(), streams ...Stream) work {
	return func(b device.Backend, c *device.Context, o []device.Operand) {
		step(b, c, o)
		gpu, ok := b.(*Backend)
		if !ok {
			for range streams {
				step(b, c, o)
			}
			return
		}
		g := gpu.Capture(c, func() {
			step(b, c, o)
			during()
		})
		for _, s := range streams {
			g.Launch(contextOn(s))
		}
		g.Free()
		gpu.Synchronize(c)
	}
}

func TestAGraphRunsItsKernelsOncePerLaunch(t *testing.T) {
	home, side := Open(0).DefaultStream(), Open(0).NewStream(0)
	for _, streams := range [][]Stream{{}, {home}, {home, home, home}, {side, home, side}} {
		agree(t, exact, replaying(func() {}, streams...), stepArrays()...)
	}
}

func TestOtherThreadsWorkAndWaitDuringACapture(t *testing.T) {
	b := Open(0)
	var waiters sync.WaitGroup
	run := replaying(func() {
		waiters.Go(func() { b.Synchronize(new(device.Context)) })
		waiters.Go(func() { b.EmptyCache(new(device.Context)) })
		var worker sync.WaitGroup
		worker.Go(func() { agree(t, exact, step, stepArrays()...) })
		worker.Wait()
	}, b.DefaultStream())
	agree(t, exact, run, stepArrays()...)
	waiters.Wait()
}

func TestWorkThatStallsTheHostRunsOutOfMemoryWithoutWaitingForACapture(t *testing.T) {
	b := Open(0)
	agree(t, exact, replaying(func() {
		var worker sync.WaitGroup
		worker.Go(func() {
			err := raised(t, func() { b.Allocate(&device.Context{StallsHost: true}, 2*b.Properties().TotalMemory) })
			assert.Equal(t, errs.OutOfMemory, err.Kind)
		})
		worker.Wait()
	}, b.DefaultStream()), stepArrays()...)
}

func TestForeignMemoryCanBeGivenBackDuringACapture(t *testing.T) {
	b := Open(0)
	for _, s := range []Stream{b.DefaultStream(), b.NewStream(-1)} {
		c := contextOn(s)
		from, to := upload(c, b, []byte("new")), upload(c, b, []byte("old"))
		agree(t, exact, replaying(func() {
			b.Transfer(c, device.Transfer{To: to, From: from, Bytes: 3})
			b.Drain()
			assert.True(t, s.Query())
		}, b.DefaultStream()), stepArrays()...)
		from.Release()
		to.Release()
	}
}

func TestAGraphsScratchIsItsOwnUntilItIsFreedAndDone(t *testing.T) {
	if !inChild(t) {
		return
	}
	b, c := Open(0), new(device.Context)
	var first, second, kept device.Block
	g := b.Capture(c, func() {
		first = b.Allocate(c, 4096)
		b.Free(first)
		second = b.Allocate(c, 1000)
		kept = b.Allocate(c, 1000)
		b.Free(second)
	})
	assert.Equal(t, first.Addr, second.Addr, "the graph's own kernels take turns")
	assert.NotEqual(t, first.Addr, b.Allocate(c, 4096).Addr)

	side, before := b.NewStream(0), b.MemoryStats().Allocated
	g.Launch(contextOn(side))
	g.Free()
	assert.Equal(t, before-4096, b.MemoryStats().Allocated)
	assert.NotEqual(t, first.Addr, b.Allocate(c, 4096).Addr, "the launch has not run")
	side.Synchronize(c)
	assert.Equal(t, first.Addr, b.Allocate(c, 4096).Addr)

	before = b.MemoryStats().Allocated
	b.Free(kept)
	assert.Equal(t, before-1024, b.MemoryStats().Allocated)
}

func TestAFailedCaptureLeavesNothingBehind(t *testing.T) {
	if !inChild(t) {
		return
	}
	b := Open(0)
	home := b.NewStream(0)
	c := contextOn(home)
	data := upload(c, b, []byte("data"))
	before := b.MemoryStats().Allocated
	for _, failure := range []struct {
		message string
		work    func()
	}{
		{"its own", func() { panic(errs.New(errs.Value, "its own")) }},
		{"only kernels", func() { b.Synchronize(c) }},
		{"only kernels", func() { b.EmptyCache(c) }},
		{"only kernels", func() { download(c, data) }},
		{"only kernels", func() { b.Capture(c, func() {}) }},
		{"out of memory", func() { b.Allocate(c, b.Properties().TotalMemory) }},
		{"CAPTURE_INVALIDATED", func() { require.Error(t, b.gpu.Synchronize()) }},
	} {
		err := raised(t, func() {
			b.Capture(c, func() {
				b.Free(b.Allocate(c, 100))
				failure.work()
			})
		})
		assert.Contains(t, err.Message, failure.message)
		assert.Equal(t, home, b.CurrentStream(c))
		assert.Equal(t, before, b.MemoryStats().Allocated)
	}
	agree(t, exact, replaying(func() {}, home), stepArrays()...)
}
