package cuda

import (
	"fmt"

	"gotensor/engine/cuda/driver"
	"gotensor/engine/errs"
)

// module holds a variant's kernels, by name.
type module map[string]driver.Kernel

func compileOptions(target int) []string {
	return []string{
		fmt.Sprintf("--gpu-architecture=sm_%d", target),
		"--std=c++17",
		// Without this, NVRTC 13.0 takes a generic lambda for a host function.
		"--device-as-default-execution-space",
		// Formulas round where they are written to, whatever a compiler's version would fuse.
		"--fmad=false",
		// NVRTC would raise the process's limit, which children inherit.
		"--modify-stack-limit=false",
	}
}

// loadModule compiles a variant, unless the disk has it, and loads it.
func (b *Backend) loadModule(v variant) module {
	target, err := b.compiler.Target(b.gpu.Properties)
	b.check(err)
	source, options := v.source(), compileOptions(target)
	entry := newCacheEntry(v.family.name(), append([]string{b.compiler.Identity, source}, options...))
	image := entry.read()
	if image == nil {
		var log string
		if image, log, err = b.compiler.Compile(v.family.name()+".cu", source, options); err != nil {
			panic(errs.New(errs.Runtime, "NVRTC %s could not compile the %s kernels: %v\n%s",
				b.compiler.Version, v.family.name(), err, log))
		}
		entry.write(image)
	}

	var loaded driver.Module
	kernels := module{}
	b.check(b.withRoom(func() (err error) {
		if err = b.faults.open(b.gpu); err == nil && loaded == 0 {
			loaded, err = b.gpu.LoadModule(image)
		}
		for _, name := range v.family.kernels {
			if err == nil {
				kernels[name], err = b.gpu.Kernel(loaded, name)
			}
		}
		return err
	}))
	return kernels
}
