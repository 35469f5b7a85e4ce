package driver

import "unsafe"

// Allocate returns device memory, aligned to at least 256 bytes.
func (d *Device) Allocate(bytes int) (addr uintptr, err error) {
	err = d.call(&cu.memAlloc, uintptr(unsafe.Pointer(&addr)), uintptr(bytes))
	return addr, err
}

// Free returns device memory. Work that uses it must be complete.
func (d *Device) Free(addr uintptr) error { return d.call(&cu.memFree, addr) }

// MemoryInfo returns the device's free and total bytes.
func (d *Device) MemoryInfo() (free, total int, err error) {
	err = d.call(&cu.memGetInfo, uintptr(unsafe.Pointer(&free)), uintptr(unsafe.Pointer(&total)))
	return free, total, err
}

// AllocatePinned returns host memory that is page-locked for every device.
func (d *Device) AllocatePinned(bytes int) (addr uintptr, err error) {
	err = d.call(&cu.memHostAlloc, uintptr(unsafe.Pointer(&addr)), uintptr(bytes), hostPortable|hostDeviceMap)
	return addr, err
}

// FreePinned returns page-locked memory.
func (d *Device) FreePinned(addr uintptr) error { return d.call(&cu.memFreeHost, addr) }

// MapPinned returns the address at which kernels see page-locked memory.
func (d *Device) MapPinned(host uintptr) (addr uintptr, err error) {
	err = d.call(&cu.memHostGetDevicePtr, uintptr(unsafe.Pointer(&addr)), host, 0)
	return addr, err
}

// CopyToDevice queues a copy from the host.
func (d *Device) CopyToDevice(to, from uintptr, bytes int, s Stream) error {
	return d.call(&cu.memcpyHtoD, to, from, uintptr(bytes), uintptr(s))
}

// CopyToHost queues a copy to the host.
func (d *Device) CopyToHost(to, from uintptr, bytes int, s Stream) error {
	return d.call(&cu.memcpyDtoH, to, from, uintptr(bytes), uintptr(s))
}

// CopyWithin queues a copy within the device.
func (d *Device) CopyWithin(to, from uintptr, bytes int, s Stream) error {
	return d.call(&cu.memcpyDtoD, to, from, uintptr(bytes), uintptr(s))
}

// CopyToPeer queues a copy to another device, on a stream of this one.
func (d *Device) CopyToPeer(peer *Device, to, from uintptr, bytes int, s Stream) error {
	target, err := peer.primaryContext()
	if err != nil {
		return err
	}
	source, err := d.primaryContext()
	if err != nil {
		return err
	}
	return d.call(&cu.memcpyPeer, to, target, from, source, uintptr(bytes), uintptr(s))
}
