package cuda

import (
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
)

func TestStreamsComeFromABoundedPool(t *testing.T) {
	b, distinct := Open(0), map[Stream]bool{}
	for range 3 * streamsPerPriority {
		distinct[b.NewStream(0)] = true
	}
	assert.Len(t, distinct, streamsPerPriority)

	urgent := b.NewStream(-1)
	assert.Equal(t, -1, urgent.Priority())
	assert.Equal(t, 0, b.NewStream(100).Priority())
	assert.Equal(t, urgent, b.CurrentStream(contextOn(urgent)))
	assert.Equal(t, b.DefaultStream(), b.CurrentStream(new(device.Context)))
	assert.Equal(t, errs.Value, raised(t, func() { b.Stream(12345) }).Kind)
}

func TestAStreamWaitsForAnotherOrForAnEvent(t *testing.T) {
	b := Open(0)
	producer, consumer := b.NewStream(0), b.NewStream(0)
	for _, wait := range []func(){
		func() { consumer.WaitStream(producer) },
		func() {
			e := NewEvent(false, true)
			e.Record(producer)
			consumer.WaitEvent(e)
		},
	} {
		c := contextOn(producer)
		from, to := upload(c, b, []byte("new")), upload(c, b, []byte("old"))
		b.Transfer(c, device.Transfer{To: to, From: from, Bytes: 3})
		wait()
		runtime.GC()
		assert.Equal(t, "new", string(download(contextOn(consumer), to)))
		assert.True(t, consumer.Query())
		from.Release()
		to.Release()
	}
}

func TestKernelsAreQueuedWithoutWaiting(t *testing.T) {
	if !inChild(t) {
		return
	}
	side := Open(0).NewStream(0)
	const d = dtype.Float32
	runOn(Open(0), func(b device.Backend, _ *device.Context, o []device.Operand) {
		c, before := contextOn(side), NewEvent(false, false)
		before.Record(side)
		b.Sort(c, o[0], o[2], o[1], 2, false)
		b.Scan(c, device.Sum, o[0], o[1], 2)
		b.MatMul(c, o[0], o[3], o[1], false)
		assert.True(t, Open(0).DefaultStream().Query())
		assert.False(t, before.Query())
		assert.False(t, side.Query())
		side.Synchronize(c)
		assert.True(t, side.Query())
	}, dense(d, small, 1, 1, 9000), dense(d, small, 1, 1, 9000), dense(dtype.Int64, small, 1, 1, 9000), dense(d, small, 1, 1, 1))
}

func TestEventsMeasureTimeOnceTheyHaveHappened(t *testing.T) {
	b, c := Open(0), new(device.Context)
	start, end, untimed := NewEvent(true, false), NewEvent(true, false), NewEvent(false, false)
	assert.True(t, start.Query())
	assert.Nil(t, start.Backend())
	assert.Contains(t, raised(t, func() { start.Elapsed(end) }).Message, "recorded")
	for _, e := range []*Event{start, untimed, end} {
		e.Record(b.DefaultStream())
	}
	if onStandin() {
		assert.Contains(t, raised(t, func() { start.Elapsed(end) }).Message, "synchronize first")
	}
	end.Synchronize(c)
	assert.True(t, start.Query())
	assert.GreaterOrEqual(t, start.Elapsed(end), 0.0)
	assert.Contains(t, raised(t, func() { start.Elapsed(untimed) }).Message, "timing")
	if Count() > 1 {
		assert.Contains(t, raised(t, func() { start.Record(Open(1).DefaultStream()) }).Message, "event of cuda:0")
	}
}

func TestGoroutinesShareTheGPUs(t *testing.T) {
	const d = dtype.Int64
	in := dense(d, among(1), 9000)
	var group sync.WaitGroup
	for worker := range 8 {
		group.Go(func() {
			for range 5 {
				out := runOn(Open(worker%Count()), func(b device.Backend, c *device.Context, o []device.Operand) {
					runtime.Gosched()
					b.Scan(c, device.Sum, o[0], o[1], 0)
				}, in, in)[0]
				assert.EqualValues(t, 9000, out.at(8999).Int())
			}
		})
	}
	group.Wait()
}

// countingHost counts how often the back end lets the host's other threads run.
type countingHost struct{ left, returned int }

func (h *countingHost) Leave()              { h.left++ }
func (h *countingHost) Return()             { h.returned++ }
func (h *countingHost) Interruption() error { return nil }
func (h *countingHost) Warn(string)         {}

func TestOnlyCompilingAndWaitingLeaveTheHost(t *testing.T) {
	if !inChild(t) {
		return
	}
	runOn(Open(0), func(b device.Backend, _ *device.Context, o []device.Operand) {
		host := new(countingHost)
		c := &device.Context{Host: host}
		defer c.Rest()
		for _, shape := range [][]int{{50}, {7}} {
			o[0].Shape = shape
			b.Iota(c, o[0], dtype.Int(0), dtype.Int(1))
			assert.Equal(t, countingHost{1, 1}, *host)
		}
		b.Synchronize(c)
		assert.Equal(t, countingHost{2, 2}, *host)
	}, dense(dtype.Float32, small, 50))
}
