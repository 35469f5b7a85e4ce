package memory

import (
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestThreadsThatAskForRoomDontTakeEachOthers(t *testing.T) {
	const spare = 150 << 20
	status, err := os.ReadFile("/proc/self/status")
	require.NoError(t, err)
	var before unix.Rlimit
	require.NoError(t, unix.Getrlimit(unix.RLIMIT_DATA, &before))
	most := figure(string(status), "VmData:")<<10 + heapReserve + spare
	require.NoError(t, unix.Setrlimit(unix.RLIMIT_DATA, &unix.Rlimit{Cur: uint64(most), Max: before.Max}))
	defer func() { assert.NoError(t, unix.Setrlimit(unix.RLIMIT_DATA, &before)) }()

	var refusals atomic.Int32
	var askers sync.WaitGroup
	for range 2 {
		askers.Go(func() {
			for range 2000 {
				if !hasRoom(spare / 3) {
					refusals.Add(1)
				}
			}
		})
	}
	askers.Wait()
	assert.Zero(t, refusals.Load())
	assert.False(t, hasRoom(2*spare))
}
