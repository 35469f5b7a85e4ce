package cuda

import (
	"errors"

	"gotensor/engine/cuda/driver"
	"gotensor/engine/device"
	"gotensor/engine/errs"
)

// Backend runs kernels on one GPU.
type Backend struct {
	index    int
	gpu      *driver.Device
	compiler *driver.Compiler

	memory   allocator
	faults   faultRecord
	streams  streamPool
	recorder recorder
	batch    batch
	modules  onDemand[variant, module]
	blas     onDemand[driver.Stream, *driver.BLAS]
}

var _ interface {
	device.Backend
	device.Fuser
	device.Capturer
	device.Layers
	device.Classifier
	device.Dropper
	device.ListReducer
	device.Convolver
	device.ProductAdder
} = (*Backend)(nil)

func newBackend(index int, gpu *driver.Device, compiler *driver.Compiler) *Backend {
	return &Backend{index: index, gpu: gpu, compiler: compiler}
}

// Properties describes a GPU.
type Properties = driver.Properties

// Index returns the GPU's number.
func (b *Backend) Index() int { return b.index }

// Properties returns the GPU's name and size.
func (b *Backend) Properties() Properties { return b.gpu.Properties }

// Synchronize waits for all work on the device, and raises what its kernels reported.
func (b *Backend) Synchronize(c *device.Context) {
	b.refuseCapture(c.Stream(b.index))
	b.batch.flush(b)
	b.await(c, func() error { return b.betweenCaptures(c, b.gpu.Synchronize) })
}

// await runs a blocking call of the driver, and raises what kernels have reported by its end.
func (b *Backend) await(c *device.Context, wait func() error) {
	c.Long(func() { b.check(wait()) })
	b.faults.raise(b.index)
}

func (b *Backend) stream(c *device.Context) driver.Stream { return driver.Stream(c.Stream(b.index)) }

// check raises an error of the driver.
func (b *Backend) check(err error) {
	if err == nil {
		return
	}
	kind := errs.Runtime
	if errors.Is(err, driver.ErrOutOfMemory) {
		kind = errs.OutOfMemory
	}
	panic(errs.New(kind, "CUDA failed on cuda:%d: %v", b.index, err))
}
