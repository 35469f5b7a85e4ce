//go:build go1.26 && !go1.28

// This file joins package runtime, and lets the runtime go on in the child of a fork. The child keeps
// the heap and the goroutines; only the threads are lost, and are started again.
//
// It uses the runtime's private names. Before it serves another Go release, read that release's
// changes to proc.go, and run the fork stress test at its full size.

package runtime

import (
	"internal/abi"
	"unsafe"
)

var (
	// threadsLeftBehind counts the runtime's threads that are in allm, but ran in an ancestor process.
	threadsLeftBehind int32
	childTemplate     cgothreadstart
)

// AroundFork stops the world, calls a C function that forks and returns 1 in the child, and starts the
// world again. No other thread may be about to enter Go from C.
//
// In the child it returns a C function, with its argument, that starts the runtime's threads. That must be
// called before Go is entered again, and at once if isNested: then a C call is going to return into Go.
func AroundFork(fork unsafe.Pointer) (startThreads, argument unsafe.Pointer, isNested bool) {
	stop := stopForFork()
	// A thread that exits gives its M back, and needs no P for that.
	extra := lockextra(true)
	isChild := asmcgocall(fork, nil) == 1
	unlockextra(extra, 0)
	if isChild {
		forgetOtherThreads()
	}
	unlock(&sched.lock)
	unlock(&sched.sysmonlock)
	if !isChild {
		startTheWorldGC(stop)
		return nil, nil, false
	}
	startWithoutThreads(stop)
	return _cgo_thread_start, unsafe.Pointer(&childTemplate), getg().m.ncgo > 0
}

// stopForFork returns with the world stopped, the other threads at rest, and the scheduler's locks held.
func stopForFork() worldStop {
	for {
		stop := stopTheWorldGC(stwUnknown)
		for range 50 {
			lock(&sched.sysmonlock)
			lock(&sched.lock)
			if othersAreAtRest() {
				return stop
			}
			unlock(&sched.lock)
			unlock(&sched.sysmonlock)
			netpollBreak()
			usleep(20)
		}
		// A goroutine that is locked to its thread has to run before that thread can rest.
		startTheWorldGC(stop)
		timeSleep(200e3)
	}
}

// othersAreAtRest reports whether the other threads can vanish without taking a goroutine that will
// be scheduled with them: the runtime's own are idle, and those that C started are in C.
func othersAreAtRest() bool {
	own := int32(0)
	for mp := allm; mp != nil; mp = mp.alllink {
		if !mp.isextra {
			own++
		} else if status := readgstatus(mp.lockedg.ptr()); mp != getg().m && status != _Gsyscall && status != _Gdeadextra {
			return false
		}
	}
	return own == sched.nmidle+sched.nmsys+threadsLeftBehind
}

// forgetOtherThreads takes the threads that the child lacks out of the scheduler and of the locks' queues.
func forgetOtherThreads() {
	sched.lock.key, sched.sysmonlock.key = mutexLocked, mutexLocked
	newmHandoff.lock, newmHandoff.waiting = mutex{}, false
	execLock, allocmLock = rwmutex{}, rwmutex{}

	lost := sched.nmidle + sched.nmsys
	threadsLeftBehind += lost
	sched.nmfreed += int64(lost)
	// A P remembers its last M, and takes it for idle while that has links. So each is unlinked.
	for mget() != nil {
	}
	sched.nmsys = 0
	sched.needspinning.Store(0)
	sched.sysmonwait.Store(false)
	noteclear(&sched.sysmonnote)

	gp := getg()
	gp.m.procid = uint64(gettid())
	gp.m.signalPending.Store(0)
	// There is no thread to hand the P to, so a request to yield is dropped.
	gp.preempt, gp.stackguard0 = false, gp.stack.lo+stackGuard
}

// startWithoutThreads starts the world, and leaves each thread that it wants in the queue of the
// template thread. So a child that never uses Go stays single-threaded, as unshare(2) requires.
func startWithoutThreads(stop worldStop) {
	mp := getg().m
	mp.lockedExt++ // newm queues the threads that a locked thread asks for.
	systemstack(func() {
		template := allocm(nil, templateThread, -1)
		template.sigmask = initSigmask
		childTemplate.g.set(template.g0)
		childTemplate.tls = (*uint64)(unsafe.Pointer(&template.tls[0]))
		childTemplate.fn = unsafe.Pointer(abi.FuncPCABI0(mstart))
		newm(sysmon, nil, -1)
		newextram()
	})
	startTheWorldGC(stop)
	mp.lockedExt--
}
