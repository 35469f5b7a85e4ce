package memory

import (
	"io/fs"
	"math"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

const (
	// runtimeReserve is the address space that is left to Go, which ends the process if it can't
	// have another arena or thread.
	runtimeReserve = 192 << 20
	// heapReserve is the same for writable memory, which Go takes in smaller steps.
	heapReserve = 96 << 20
	// surveyInterval is how many new bytes go between two looks at the system's memory.
	surveyInterval = 64 << 20
)

var (
	mayOvercommit = os.Getenv("GOTENSOR_OVERCOMMIT") == "1"
	unsurveyed    atomic.Int64
)

// hasRoom reports whether the process can take more bytes and use them. Linux grants more than it
// has, and kills the process that then touches it.
func hasRoom(bytes int) bool {
	if isLimited() {
		spare := spareUnderLimits() - bytes
		if spare < 0 {
			return false
		}
		restrainCollector(spare)
	}
	if mayOvercommit || unsurveyed.Add(int64(min(bytes, surveyInterval))) < surveyInterval {
		return true
	}
	// Blocks that nothing has touched yet count as free, so the total must hold them too.
	room := survey(os.DirFS("/"))
	if bytes > min(room.free-surveyInterval, room.total-int(mappings.inUse.Load())) {
		return false
	}
	unsurveyed.Store(0)
	return true
}

// limit is one of the process's limits on memory.
type limit struct {
	resource, reserve int
	// usage is the line of /proc/self/status that counts against it.
	usage string
}

var limits = []limit{{unix.RLIMIT_AS, runtimeReserve, "VmSize:"}, {unix.RLIMIT_DATA, heapReserve, "VmData:"}}

func (l limit) most() (bytes int, isSet bool) {
	var value unix.Rlimit
	err := unix.Getrlimit(l.resource, &value)
	return int(value.Cur), err == nil && value.Cur < math.MaxInt/2
}

func (l limit) isSet() bool {
	_, isSet := l.most()
	return isSet
}

func isLimited() bool { return slices.ContainsFunc(limits, limit.isSet) }

// spareUnderLimits returns the bytes that can be mapped without eating into Go's reserve. A trial mapping
// would tell too, but would itself take the room that another thread is asking about.
func spareUnderLimits() int {
	status, _ := os.ReadFile("/proc/self/status")
	spare := math.MaxInt / 2
	for _, l := range limits {
		if most, isSet := l.most(); isSet {
			spare = min(spare, most-figure(string(status), l.usage)<<10-l.reserve)
		}
	}
	return spare
}

// room is memory, swap or both, in bytes.
type room struct{ free, total int }

// unlimited is small enough to be added to.
var unlimited = room{math.MaxInt / 4, math.MaxInt / 4}

func (r room) within(limit room) room {
	return room{min(r.free, limit.free), min(r.total, limit.total)}
}

// controller names the files of a version of control groups.
type controller struct {
	mount, limit, usage, statPrefix string
	swapLimit, swapUsage            string
	// swapIncludesMemory means that the last two count memory and swap together.
	swapIncludesMemory bool
}

// controllers goes by the second field of a line of /proc/self/cgroup.
var controllers = map[string]controller{
	"": {
		mount: "sys/fs/cgroup", limit: "memory.max", usage: "memory.current",
		swapLimit: "memory.swap.max", swapUsage: "memory.swap.current",
	},
	"memory": {
		mount: "sys/fs/cgroup/memory", limit: "memory.limit_in_bytes", usage: "memory.usage_in_bytes", statPrefix: "total_",
		swapLimit: "memory.memsw.limit_in_bytes", swapUsage: "memory.memsw.usage_in_bytes", swapIncludesMemory: true,
	},
}

// survey returns the least room that the machine and the process's control groups leave.
func survey(root fs.FS) room {
	read := func(name ...string) string {
		text, _ := fs.ReadFile(root, path.Join(name...)) // What can't be read sets no limit.
		return string(text)
	}
	memory, both, machine := unlimited, unlimited, read("proc/meminfo")
	swap := room{figure(machine, "SwapFree:") << 10, figure(machine, "SwapTotal:") << 10}
	if strings.Contains(machine, "MemAvailable:") {
		memory = room{figure(machine, "MemAvailable:") << 10, figure(machine, "MemTotal:") << 10}
	}
	for line := range strings.Lines(read("proc/self/cgroup")) {
		_, line, _ = strings.Cut(strings.TrimSpace(line), ":")
		kind, group, _ := strings.Cut(line, ":")
		c, known := controllers[kind]
		for dir := path.Join(c.mount, group); known && strings.HasPrefix(dir, c.mount); dir = path.Dir(dir) {
			left := func(limitFile, usageFile string, countsFiles bool) room {
				limit, err := strconv.Atoi(strings.TrimSpace(read(dir, limitFile)))
				if err != nil || limit > unlimited.total { // No limit is "max", or a huge number.
					return unlimited
				}
				free := limit - figure(read(dir, usageFile), "")
				if countsFiles { // The kernel drops cached files to make room.
					stat := read(dir, "memory.stat")
					free += figure(stat, c.statPrefix+"active_file ") + figure(stat, c.statPrefix+"inactive_file ")
				}
				return room{max(free, 0), limit}
			}
			memory = memory.within(left(c.limit, c.usage, true))
			if c.swapIncludesMemory {
				both = both.within(left(c.swapLimit, c.swapUsage, true))
			} else {
				swap = swap.within(left(c.swapLimit, c.swapUsage, false))
			}
		}
	}
	return both.within(room{memory.free + swap.free, memory.total + swap.total})
}

// figure returns the number after the label that a line begins with, or 0.
func figure(text, label string) int {
	for line := range strings.Lines(text) {
		if rest, found := strings.CutPrefix(line, label); found {
			digits, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
			number, _ := strconv.Atoi(digits)
			return number
		}
	}
	return 0
}
