package memory

import (
	"math"
	"os"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
)

func TestRoomIsTheLeastThatTheMachineAndEachControlGroupLeave(t *testing.T) {
	root := fstest.MapFS{}
	write := func(name, text string) { root[name] = &fstest.MapFile{Data: []byte(text)} }
	assert.Equal(t, room{math.MaxInt, math.MaxInt}, survey(root))

	write("proc/meminfo", "MemTotal:   100 kB\nMemFree: 1 kB\nMemAvailable:  60 kB\nSwapTotal: 2 kB\nSwapFree: 1 kB\n")
	assert.Equal(t, room{61 << 10, 102 << 10}, survey(root))

	write("proc/self/cgroup", "4:memory:/old\n0::/job/step\n")
	write("sys/fs/cgroup/job/step/memory.max", "max\n")
	write("sys/fs/cgroup/job/memory.max", "50000\n")
	write("sys/fs/cgroup/job/memory.current", "40000\n")
	write("sys/fs/cgroup/job/memory.stat", "anon 9\ninactive_file 300\nactive_file 20\n")
	write("sys/fs/cgroup/memory/old/memory.limit_in_bytes", "9223372036854771712\n")
	assert.Equal(t, room{10320 + 1024, 50000 + 2048}, survey(root))

	write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9000\n")
	write("sys/fs/cgroup/memory/memory.usage_in_bytes", "8000\n")
	write("sys/fs/cgroup/memory/memory.stat", "active_file 1\ntotal_active_file 500\n")
	assert.Equal(t, room{1500 + 1024, 9000 + 2048}, survey(root))
}

func TestUntouchedBlocksCannotAddUpToMoreThanThereIs(t *testing.T) {
	there := survey(os.DirFS("/"))
	size := there.free / 4
	assert.PanicsWithError(t, exhausted(size).Error(), func() {
		for range there.total/size + 1 {
			defer Free(Allocate(size), size)
		}
	})
	assert.Panics(t, func() { Require(math.MaxInt, 8) })
	assert.NotPanics(t, func() { Require(1<<20, 8) })
}
