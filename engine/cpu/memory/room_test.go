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
	assert.Equal(t, unlimited, survey(root))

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

func TestAControlGroupLimitsTheMachinesSwap(t *testing.T) {
	for name, c := range map[string]struct {
		files map[string]string
		want  room
	}{
		"none": {map[string]string{"job/memory.max": "5000", "job/memory.swap.max": "0"}, room{5000, 5000}},
		"some, from a parent": {
			map[string]string{"job/memory.max": "5000", "memory.swap.max": "300", "memory.swap.current": "100"}, room{5200, 5300},
		},
		"unlimited": {map[string]string{"job/memory.max": "5000", "job/memory.swap.max": "max"}, room{5000 + 8192, 5000 + 9216}},
		"with memory, in version 1": {map[string]string{
			"memory/job/memory.limit_in_bytes":       "5000",
			"memory/job/memory.memsw.limit_in_bytes": "6000",
			"memory/job/memory.memsw.usage_in_bytes": "400",
		}, room{5600, 6000}},
	} {
		root := fstest.MapFS{
			"proc/meminfo":     {Data: []byte("MemTotal: 100 kB\nMemAvailable: 60 kB\nSwapTotal: 9 kB\nSwapFree: 8 kB\n")},
			"proc/self/cgroup": {Data: []byte("4:memory:/job\n0::/job\n")},
		}
		for file, text := range c.files {
			root["sys/fs/cgroup/"+file] = &fstest.MapFile{Data: []byte(text + "\n")}
		}
		assert.Equal(t, c.want, survey(root), name)
	}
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
