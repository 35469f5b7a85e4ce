// Package device defines devices, storage and the contract that a back end fulfils.
//
// Start at [Backend], whose arguments are in launch.go. A [Context] is what a kernel knows of its
// caller. The optional interfaces are in shortcuts.go, convolution.go, layers.go and chain.go.
//
// It is not a promised package: use the aliases in package engine.
package device

import (
	"slices"
	"strconv"
	"strings"

	"gotensor/engine/errs"
)

// Kind is a kind of device.
type Kind uint8

// The kinds that have a back end.
const (
	KindCPU Kind = iota + 1
	KindCUDA
	KindMeta
)

// kindNames goes past the kinds with a back end, since programs name devices that they never use.
var kindNames = []string{"", "cpu", "cuda", "meta", "mps", "xpu", "xla", "hip", "hpu", "mtia"}

func (k Kind) String() string { return kindNames[k] }

// MaxDevices bounds the index of a device that can be opened.
const MaxDevices = 16

// Device says where a tensor lives. The zero Device stands for "not given".
type Device struct {
	Kind Kind
	// Index is -1 for the CPU, and for "whichever GPU is current".
	Index int8
}

// CPU is the host.
var CPU = Device{KindCPU, -1}

// Given reports whether d names a device.
func (d Device) Given() bool { return d.Kind != 0 }

// Or returns d, or fallback if d is not given.
func (d Device) Or(fallback Device) Device {
	if d.Given() {
		return d
	}
	return fallback
}

// IsCPU reports whether d is the host.
func (d Device) IsCPU() bool { return d.Kind == KindCPU }

// IsCUDA reports whether d is an NVIDIA GPU.
func (d Device) IsCUDA() bool { return d.Kind == KindCUDA }

func (d Device) String() string {
	if d.Index < 0 {
		return d.Kind.String()
	}
	return d.Kind.String() + ":" + strconv.Itoa(int(d.Index))
}

// Indexed returns the device of a kind with the given index. It panics if the index is out of range.
func Indexed(kind Kind, index int) Device {
	if index < 0 || index > 127 {
		panic(errs.New(errs.Runtime, "a device index must be from 0 to 127, got %d", index))
	}
	return Device{kind, int8(index)}
}

// Parse reads a name such as "cpu", "cuda" or "cuda:1". It panics on any other text.
func Parse(text string) Device {
	name, digits, hasIndex := strings.Cut(text, ":")
	kind := slices.Index(kindNames, name)
	if kind <= 0 {
		panic(errs.New(errs.Runtime, "unknown device %q: expected cpu, cuda, cuda:N or meta", text))
	}
	if !hasIndex {
		return Device{Kind(kind), -1}
	}
	index, err := strconv.Atoi(digits)
	if err != nil || strconv.Itoa(index) != digits {
		panic(errs.New(errs.Runtime, "the index in device %q is not a plain number", text))
	}
	return Indexed(Kind(kind), index)
}
