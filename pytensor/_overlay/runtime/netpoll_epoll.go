//go:build linux

// This file takes the place of the runtime's poller. The extension does no network I/O, so its poller
// only has to sleep until the next timer, which a futex can do. Go's own needs two descriptors. A child
// would share those with its parent, and the runtime ends the process when they are closed, as
// subprocess does after preexec_fn and a daemon does at its start.
//
// netpoll.go, in Go's source, lists what a poller has to define.

package runtime

import "internal/runtime/atomic"

// pollerIsWoken is 1 from a netpollBreak until a netpoll has returned because of it.
var pollerIsWoken uint32

func netpollinit() {}

func netpollIsPollDescriptor(uintptr) bool { return false }

// netpollopen refuses every file, as epoll does a regular one. Package os then makes blocking calls.
func netpollopen(uintptr, *pollDesc) uintptr { return _ENOSYS }

func netpollclose(uintptr) uintptr { return _ENOSYS }

func netpollarm(*pollDesc, int) { throw("runtime: no file is polled") }

func netpollBreak() {
	if atomic.Xchg(&pollerIsWoken, 1) == 0 {
		futexwakeup(&pollerIsWoken, 1)
	}
}

// netpoll sleeps for some nanoseconds, or with a negative number until it is woken.
func netpoll(delay int64) (gList, int32) {
	if delay != 0 {
		futexsleep(&pollerIsWoken, 0, delay)
		atomic.Store(&pollerIsWoken, 0)
	}
	return gList{}, 0
}
