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
		if slices.ContainsFunc(limits, func(l limit) bool { return l.refuses(bytes) }) {
			return false
		}
		restrainCollector(bytes)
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
	// protection is that of a mapping that counts, and usage the line of /proc/self/status that does.
	protection int
	usage      string
}

var limits = []limit{
	{unix.RLIMIT_AS, runtimeReserve, unix.PROT_NONE, "VmSize:"},
	{unix.RLIMIT_DATA, heapReserve, unix.PROT_WRITE, "VmData:"},
}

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

// refuses reports whether a mapping of some bytes would eat into Go's reserve.
func (l limit) refuses(bytes int) bool {
	if !l.isSet() {
		return false
	}
	size := uintptr(bytes + l.reserve)
	probe, err := unix.MmapPtr(-1, 0, nil, size, l.protection, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	return err != nil || unix.MunmapPtr(probe, size) != nil
}

// room is memory in bytes, with swap.
type room struct{ free, total int }

// controller names the files of a version of control groups.
type controller struct{ mount, limit, usage, statPrefix string }

// controllers goes by the second field of a line of /proc/self/cgroup.
var controllers = map[string]controller{
	"":       {"sys/fs/cgroup", "memory.max", "memory.current", ""},
	"memory": {"sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"},
}

// survey returns the least room that the machine and the process's control groups leave.
func survey(root fs.FS) room {
	read := func(name ...string) string {
		text, _ := fs.ReadFile(root, path.Join(name...)) // What can't be read sets no limit.
		return string(text)
	}
	least, machine := room{math.MaxInt, math.MaxInt}, read("proc/meminfo")
	swap := room{figure(machine, "SwapFree:") << 10, figure(machine, "SwapTotal:") << 10}
	if strings.Contains(machine, "MemAvailable:") {
		least = room{figure(machine, "MemAvailable:")<<10 + swap.free, figure(machine, "MemTotal:")<<10 + swap.total}
	}
	for line := range strings.Lines(read("proc/self/cgroup")) {
		_, line, _ = strings.Cut(strings.TrimSpace(line), ":")
		kind, group, _ := strings.Cut(line, ":")
		c, known := controllers[kind]
		for dir := path.Join(c.mount, group); known && strings.HasPrefix(dir, c.mount); dir = path.Dir(dir) {
			limit := figure(read(dir, c.limit), "")
			if limit == 0 || limit > math.MaxInt/2 {
				continue
			}
			stat := read(dir, "memory.stat")
			files := figure(stat, c.statPrefix+"active_file ") + figure(stat, c.statPrefix+"inactive_file ")
			free := limit - figure(read(dir, c.usage), "") + files
			least = room{min(least.free, free+swap.free), min(least.total, limit+swap.total)}
		}
	}
	return least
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
