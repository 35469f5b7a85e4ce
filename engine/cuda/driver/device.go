package driver

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// ErrOutOfMemory is wrapped by the errors of calls that found too little memory.
var ErrOutOfMemory = errors.New("out of memory")

// result turns the status that a driver function returned into an error.
func result(f *function, status int) error {
	switch status {
	case success:
		return nil
	case errorOutOfMemory:
		return fmt.Errorf("%s: %w", f.name, ErrOutOfMemory)
	}
	var name, text uintptr
	cu.getErrorName.call(uintptr(status), uintptr(unsafe.Pointer(&name)))
	cu.getErrorString.call(uintptr(status), uintptr(unsafe.Pointer(&text)))
	return fmt.Errorf("%s: %s (%s, %d)", f.name, goString(text), goString(name), status)
}

// Properties describes a GPU.
type Properties struct {
	Name string
	// Major and Minor are the compute capability.
	Major, Minor    int
	TotalMemory     int
	Multiprocessors int
	// MultiprocessorThreads is how many threads one holds at once.
	MultiprocessorThreads int
}

// Device is a GPU. Its methods run in its primary context, which the first of them creates, and
// which other CUDA libraries in the process share. They may be called from any goroutine.
type Device struct {
	Properties Properties

	handle   int32
	starting sync.Mutex
	context  atomic.Uintptr
}

func listDevices() ([]*Device, error) {
	var count int32
	if err := result(&cu.deviceGetCount, cu.deviceGetCount.call(uintptr(unsafe.Pointer(&count)))); err != nil {
		return nil, err
	}
	if count == 0 {
		return nil, errNoDevice
	}
	devices := make([]*Device, count)
	for ordinal := range devices {
		devices[ordinal] = new(Device)
		if err := devices[ordinal].describe(ordinal); err != nil {
			return nil, err
		}
	}
	return devices, nil
}

func (d *Device) describe(ordinal int) error {
	err := result(&cu.deviceGet, cu.deviceGet.call(uintptr(unsafe.Pointer(&d.handle)), uintptr(ordinal)))
	if err != nil {
		return err
	}
	note := func(f *function, status int) { err = errors.Join(err, result(f, status)) }
	handle := uintptr(d.handle)
	attribute := func(which uintptr) int {
		var value int32
		note(&cu.deviceGetAttribute, cu.deviceGetAttribute.call(uintptr(unsafe.Pointer(&value)), which, handle))
		return int(value)
	}
	var name [256]byte
	p := &d.Properties
	note(&cu.deviceGetName, cu.deviceGetName.call(uintptr(unsafe.Pointer(&name)), uintptr(len(name)), handle))
	note(&cu.deviceTotalMem, cu.deviceTotalMem.call(uintptr(unsafe.Pointer(&p.TotalMemory)), handle))
	p.Name = unix.ByteSliceToString(name[:])
	p.Major, p.Minor = attribute(attributeMajor), attribute(attributeMinor)
	p.Multiprocessors, p.MultiprocessorThreads = attribute(attributeMultiprocessors), attribute(attributeThreads)
	return err
}

// Started reports whether the device has been used, and so has a context.
func (d *Device) Started() bool { return d.context.Load() != 0 }

func (d *Device) primaryContext() (uintptr, error) {
	if err := Forked(); err != nil {
		return 0, err
	}
	if context := d.context.Load(); context != 0 {
		return context, nil
	}
	d.starting.Lock()
	defer d.starting.Unlock()
	if !d.Started() {
		var context uintptr
		status := cu.primaryCtxRetain.call(uintptr(unsafe.Pointer(&context)), uintptr(d.handle))
		if status != success {
			return 0, result(&cu.primaryCtxRetain, status)
		}
		d.context.Store(context)
	}
	return d.context.Load(), nil
}

// poppedContext receives what cuCtxPopCurrent writes. Nothing reads it.
var poppedContext uintptr

// status calls f in the device's context. A context is current per thread, so the goroutine stays
// on one meanwhile; and the thread gets back the context that another library may have set on it.
//
//go:uintptrescapes
func (d *Device) status(f *function, args ...uintptr) (int, error) {
	context, err := d.primaryContext()
	if err != nil {
		return 0, err
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := result(&cu.ctxPush, cu.ctxPush.call(context)); err != nil {
		return 0, err
	}
	status := f.call(args...)
	cu.ctxPop.call(uintptr(unsafe.Pointer(&poppedContext)))
	return status, nil
}

// call is status for a function of the driver.
//
//go:uintptrescapes
func (d *Device) call(f *function, args ...uintptr) error {
	status, err := d.status(f, args...)
	if err != nil {
		return err
	}
	return result(f, status)
}

// destroy frees a handle. That fails only in a context that is lost, where every other call says so.
func (d *Device) destroy(f *function, handle uintptr) { _ = d.call(f, handle) }

// Synchronize waits for all work on the device.
func (d *Device) Synchronize() error { return d.call(&cu.ctxSynchronize) }
