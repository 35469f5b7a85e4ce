package engine

import (
	"gotensor/engine/cpu"
	"gotensor/engine/cuda"
	"gotensor/engine/device"
	"gotensor/engine/errs"
)

// Resolve returns the device that tensors asked for on d end up on. It panics if there is none.
func (s *Scope) Resolve(d Device) Device {
	switch d = d.Or(s.DefaultDevice).Or(device.CPU); {
	case d.IsCPU():
		return device.CPU
	case d.IsMeta():
		return device.Meta
	case !d.IsCUDA():
		panic(errs.New(errs.Runtime, "there is no back end for device %s: use cpu, cuda or meta", d))
	case d.Index < 0:
		d.Index = s.CurrentGPU
	}
	return d
}

// backendOf returns the back end of a resolved device, opening it on first use.
func backendOf(d Device) device.Backend {
	switch {
	case d.IsCPU():
		return cpu.Backend
	case d.IsMeta():
		return device.Null{}
	case d.OnHost():
		return cpu.HostedGPU(int(d.Index))
	}
	return cuda.Open(int(d.Index))
}

// Backend returns the back end of a device, opening it on first use.
func (s InternalScope) Backend(d Device) device.Backend { return backendOf(s.Resolve(d)) }

func pinnedAllocator() device.Allocator {
	if device.CUDAOnCPU() {
		return cpu.HostedPinned
	}
	return cuda.Pinned()
}

// IsPinned reports whether t's storage was made with Options.Pinned.
func (t InternalTensor) IsPinned() bool { return t.live().Owner == pinnedAllocator() }

// Device says where a tensor lives. The zero Device stands for "not given".
type Device = device.Device

// CPU returns the host device.
func CPU() Device { return device.CPU }

// Meta returns the device whose tensors have no elements. Operators there only work out their results'
// shapes and dtypes.
func Meta() Device { return device.Meta }

func (t *Tensor) isMeta() bool { return t.storage.Device.IsMeta() }

// CUDA returns the GPU with the given index.
func CUDA(index int) Device { return device.Indexed(device.KindCUDA, index) }
