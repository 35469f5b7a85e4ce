package device_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"gotensor/engine/cpu"
	"gotensor/engine/device"
)

func TestADeviceReadsBackFromItsName(t *testing.T) {
	for _, name := range []string{"cpu", "cuda", "cuda:0", "cuda:127", "mps"} {
		assert.Equal(t, name, device.Parse(name).String())
	}
	assert.Equal(t, device.CPU, device.Device{}.Or(device.Parse("cpu")))
}

func TestABadNameIsRefusedWithItsCause(t *testing.T) {
	for name, message := range map[string]string{
		"":         `unknown device "": expected cpu, cuda, cuda:N or meta`,
		"gpu":      `unknown device "gpu": expected cpu, cuda, cuda:N or meta`,
		"cuda:":    `the index in device "cuda:" is not a plain number`,
		"cuda:01":  `the index in device "cuda:01" is not a plain number`,
		"cuda:-1":  "a device index must be from 0 to 127, got -1",
		"cuda:128": "a device index must be from 0 to 127, got 128",
	} {
		assert.PanicsWithError(t, message, func() { device.Parse(name) })
	}
}

// foreign returns a storage of three bytes, and the count of the times that they were let go.
func foreign() (*device.Storage, *int) {
	block, frees, st := cpu.Backend.Allocate(&device.Context{}, 3), 0, new(device.Storage)
	copy(device.Slice[byte](block.Addr, 3), "abc")
	st.Init(device.Block{Addr: block.Addr, Bytes: 3, Owner: device.Foreign(func() {
		frees++
		block.Owner.Free(block)
	})}, cpu.Backend, device.CPU)
	return st, &frees
}

func TestTheLastReferenceFreesAStorage(t *testing.T) {
	st, frees := foreign()
	st.Retain().Release()
	assert.Zero(t, *frees)
	st.Release()
	assert.Equal(t, 1, *frees)
}

func TestResizingKeepsTheBytesThatFit(t *testing.T) {
	before := cpu.BytesInUse()
	st, _ := foreign()
	st.Resize(&device.Context{}, 2)
	st.Resize(&device.Context{}, 100)
	assert.Equal(t, "ab", string(device.Slice[byte](st.Addr, 2)))
	st.Fixed = true
	assert.Panics(t, func() { st.Resize(&device.Context{}, 200) })
	st.Release()
	assert.Equal(t, before, cpu.BytesInUse())
}

func TestWritingReadOnlyMemoryLeavesTheOriginalAlone(t *testing.T) {
	st, frees := foreign()
	original := device.Slice[byte](st.Addr, 3)
	st.MakeWritable(&device.Context{})
	device.Slice[byte](st.Addr, 3)[0] = 'x'
	assert.Equal(t, "xbc", string(device.Slice[byte](st.Addr, 3)))
	assert.Equal(t, "abc", string(original))
	st.Release()
	assert.Equal(t, 1, *frees)
}

type diary []string

func (d *diary) Leave()              { *d = append(*d, "leave") }
func (d *diary) Return()             { *d = append(*d, "return") }
func (d *diary) Warn(message string) { *d = append(*d, message) }
func (*diary) Interruption() error   { return assert.AnError }

func TestLongWorkLeavesTheHostOnceAndDelaysFreeingEvenIfItFails(t *testing.T) {
	var host diary
	c := device.Context{Host: &host}
	assert.NoError(t, c.Interruption())
	assert.PanicsWithError(t, assert.AnError.Error(), func() {
		c.Long(func() {
			device.WhenIdle(func() { host.Warn("free") })
			c.Long(func() { panic(c.Interruption()) })
		})
	})
	assert.Equal(t, diary{"leave", "return"}, host, "the caller's next kernel may use the same addresses")
	c.Rest()
	assert.Equal(t, diary{"leave", "return", "free"}, host)
}

func TestLaterWorkDoesNotDelayFreeing(t *testing.T) {
	earlier, later, freed := device.Context{Host: new(diary)}, device.Context{Host: new(diary)}, false
	earlier.Long(func() {})
	device.WhenIdle(func() { freed = true })
	later.Long(func() {})
	defer later.Rest()
	assert.False(t, freed)
	earlier.Rest()
	assert.True(t, freed)
}

func TestMuchSmallWorkGivesTheHostATurn(t *testing.T) {
	c := device.Context{Host: new(diary)}
	defer c.Rest()
	assert.PanicsWithError(t, assert.AnError.Error(), func() {
		for range 1 << 20 {
			c.Spend(1 << 10)
		}
	})
}

func TestALockIsFreeAgainAfterUnlockOrInAForkedChild(t *testing.T) {
	var lock device.Lock
	for _, free := range []func(){lock.Unlock, device.BreakLocks, lock.Unlock} {
		assert.True(t, lock.TryLock())
		assert.False(t, lock.TryLock())
		free()
	}
}

func TestWaitForTriesUntilItSucceeds(t *testing.T) {
	tries := 0
	new(device.Context).WaitFor(func() bool {
		tries++
		return tries == 20
	})
	assert.Equal(t, 20, tries)
}
