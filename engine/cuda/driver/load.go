package driver

import (
	"errors"
	"fmt"
	"unsafe"
)

// The major versions of CUDA that are supported.
const (
	oldestMajor = 12
	newestMajor = 13
)

var (
	driverLibrary   = library{name: "libcuda"}
	compilerLibrary = library{name: "libnvrtc", wheel: "cuda_nvrtc", companion: "libnvrtc-builtins"}
	blasLibrary     = library{name: "libcublas", wheel: "cublas", companion: "libcublasLt"}
)

// Version is a version of CUDA.
type Version struct{ Major, Minor int }

func (v Version) String() string { return fmt.Sprintf("%d.%d", v.Major, v.Minor) }

// System is a working installation.
type System struct {
	Compiler *Compiler
	Devices  []*Device
}

// Load finds the three libraries in dirs or on the system, and starts the driver. It creates no
// context. Its error says what is missing and how to get it. Once it succeeds, don't call it again.
func Load(dirs []string) (*System, error) {
	version, err := loadDriver(dirs)
	if err != nil {
		return nil, err
	}
	system := new(System)
	if system.Devices, err = listDevices(); err != nil {
		return nil, err
	}
	// A driver runs code from any release of its own major version, or of an older one.
	var majors []int
	for major := min(version.Major, newestMajor); major >= oldestMajor; major-- {
		majors = append(majors, major)
	}
	if system.Compiler, err = LoadCompiler(dirs, majors); err != nil {
		return nil, missing("NVRTC", compilerLibrary, majors[0], version, err)
	}
	if _, err := system.Compiler.Target(system.Devices[0].Properties); err != nil {
		// CUDA 13 dropped GPUs that its driver, and CUDA 12, still serve.
		older, absent := LoadCompiler(dirs, []int{oldestMajor})
		if absent != nil {
			return nil, err
		}
		if _, unfit := older.Target(system.Devices[0].Properties); unfit != nil {
			return nil, err
		}
		system.Compiler, majors = older, []int{oldestMajor}
	}
	if _, err := blasLibrary.open(dirs, majors, functions(&blas)); err != nil {
		return nil, missing("cuBLAS", blasLibrary, majors[0], version, err)
	}
	return system, nil
}

func loadDriver(dirs []string) (Version, error) {
	if _, err := driverLibrary.open(dirs, []int{1}, functions(&cu)); errors.Is(err, errAbsent) {
		return Version{}, errNoDriver
	} else if err != nil {
		return Version{}, fmt.Errorf("the NVIDIA driver's libcuda.so.1 can't be used (%w): reinstall the driver", err)
	}
	var number int32
	if err := result(&cu.driverGetVersion, cu.driverGetVersion.call(uintptr(unsafe.Pointer(&number)))); err != nil {
		return Version{}, err
	}
	version := Version{int(number / 1000), int(number % 1000 / 10)}
	if version.Major < oldestMajor {
		return version, fmt.Errorf("the NVIDIA driver supports CUDA %s, and %d.0 is needed: update the driver",
			version, oldestMajor)
	}
	switch status := cu.init.call(0); status {
	case success:
		return version, nil
	case errorNoDevice:
		return version, errNoDevice
	default:
		return version, fmt.Errorf("the NVIDIA driver did not start (%w): check it with nvidia-smi", result(&cu.init, status))
	}
}

var (
	errNoDriver = errors.New("the NVIDIA driver's libcuda.so.1 was not found: " +
		"install the driver, or in a container pass the GPU through")
	errNoDevice = errors.New("the NVIDIA driver sees no GPU: check nvidia-smi and CUDA_VISIBLE_DEVICES")
)

// MeansNoGPU tells the errors of Load on a machine without a GPU from those of a faulty installation.
func MeansNoGPU(err error) bool { return errors.Is(err, errNoDriver) || errors.Is(err, errNoDevice) }

const installExtra = `install gotensor's cuda extra (pip install ".[cuda]" in its source folder)`

func missing(title string, l library, major int, driver Version, cause error) error {
	return fmt.Errorf("%s (%s.so.%d, for a driver of CUDA %s) can't be loaded: %w; %s",
		title, l.name, major, driver, cause, installExtra)
}
