package cuda

import (
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gotensor/engine/cuda/driver"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
)

// loadKernel compiles a kernel whose parameter is a, a Global<int>.
func loadKernel(t *testing.T, b *Backend, body string) driver.Kernel {
	source := sourceFile("prelude") + variant{}.heading() + "KERNEL(test, Global<int>) {\n" + body + "\n}"
	image, log, err := b.compiler.Compile("test.cu", source, compileOptions(90))
	require.NoError(t, err, log)
	loaded, err := b.gpu.LoadModule(image)
	require.NoError(t, err)
	kernel, err := b.gpu.Kernel(loaded, "test")
	require.NoError(t, err)
	return kernel
}

func TestTheStandinFailsKernelsThatAGPUWouldNotRun(t *testing.T) {
	const shared = "__shared__ int s[THREADS];\n"
	for name, c := range map[string]struct{ body, message string }{
		"bounds":    {"a[256] = 1;", "ILLEGAL_ADDRESS"},
		"alignment": {"(a + 1).as<double>()[0] = 1;", "MISALIGNED_ADDRESS"},
		// New memory holds -1, so the first thread to run is the one that leaves.
		"exit":    {"if (atomicAdd(&a[0], 1) != -1) __syncthreads();", "waits for one that has finished"},
		"barrier": {"if (threadIdx.x < 32) __syncthreads();\nelse __syncthreads();", "diverge"},
		"shuffle": {"if (threadIdx.x < 16) __shfl_xor_sync(~0u, 1.0f, 1);", "diverge"},
		"writers": {"if (blockIdx.x == 0) a[threadIdx.x / 2] = 1;", "two threads write"},
		"blocks":  {"if (threadIdx.x == 0) a[blockIdx.x] = a[1 - blockIdx.x];", "race"},
		"readers": {"if (blockIdx.x == 0 && a[0] != 5 && threadIdx.x == 9) a[0] = 1;", "race"},
		"reuse":   {shared + "s[threadIdx.x] = 1;\n__syncthreads();\ns[threadIdx.x] = s[threadIdx.x ^ 1];", "race"},
		// Halves are structs, which are passed and returned without a load or store of their own.
		"halves":        {"if (blockIdx.x == 0) a.as<Half>()[threadIdx.x] = to<Half>(a.as<Half>()[threadIdx.x ^ 1]);", "race"},
		"shared halves": {"__shared__ Brain s[THREADS];\ns[threadIdx.x / 2] = to_brain(1);", "two threads write"},
		"unwritten":     {shared + "s[threadIdx.x] += 1;", "has not written"},
	} {
		t.Run(name, func(t *testing.T) {
			if !inChild(t) {
				return
			}
			b := Open(0)
			addr, err := b.gpu.Allocate(1024)
			require.NoError(t, err)
			require.NoError(t, b.gpu.Launch(loadKernel(t, b, c.body), 2, blockThreads, 0, []int{int(addr)}))
			for range 2 {
				assert.Contains(t, raised(t, func() { b.Synchronize(new(device.Context)) }).Message, c.message)
			}
		})
	}
}

func TestTheStandinRunsThreadsInAnotherOrderEachTime(t *testing.T) {
	if !inChild(t) {
		return
	}
	b, c := Open(0), new(device.Context)
	for _, start := range []string{"", "__syncthreads();"} {
		kernel := loadKernel(t, b, start+"a[1 + atomicAdd(&a[0], 1)] = blockIdx.x * THREADS + threadIdx.x;")
		order := func() []byte {
			st := upload(c, b, make([]byte, 4*(1+4*blockThreads)))
			require.NoError(t, b.gpu.Launch(kernel, 4, blockThreads, 0, []int{int(st.Addr)}))
			return download(c, st)
		}
		assert.NotEqual(t, order(), order())
	}
}

func TestTheStandinRuinsACaptureOnAnIllegalCall(t *testing.T) {
	if !inChild(t) {
		return
	}
	gpu := Open(0).gpu
	s, err := gpu.NewStream(0)
	require.NoError(t, err)
	assert.ErrorContains(t, gpu.BeginCapture(0), "CAPTURE_UNSUPPORTED")
	for _, illegal := range []func() error{
		gpu.Synchronize,
		func() error { return gpu.SynchronizeStream(s) },
		func() error { _, err := gpu.StreamDone(s); return err },
		func() error { _, err := gpu.NewBLAS(s); return err },
	} {
		require.NoError(t, gpu.BeginCapture(s))
		assert.ErrorContains(t, gpu.BeginCapture(s), "ILLEGAL_STATE")
		assert.Error(t, illegal())
		_, err = gpu.EndCapture(s)
		assert.ErrorContains(t, err, "CAPTURE_INVALIDATED")
	}
}

func TestTheStandinRefusesBadCalls(t *testing.T) {
	if !inChild(t) {
		return
	}
	gpu, other := Open(0).gpu, Open(1).gpu
	addr, err := gpu.Allocate(1024)
	require.NoError(t, err)
	kernel, words := loadKernel(t, Open(0), "a[0] = 1;"), []int{int(addr)}
	require.NoError(t, gpu.Launch(kernel, 1, 1, 0, words))
	assert.Error(t, gpu.Launch(kernel, 0, 1, 0, words))
	assert.Error(t, gpu.Launch(kernel, 1, 2*blockThreads, 0, words))
	assert.Error(t, gpu.Launch(kernel, 1, 1, 0, append(words, 0)))
	assert.Error(t, other.Launch(kernel, 1, 1, 0, words))
	assert.Error(t, gpu.CopyWithin(addr+1000, addr, 25, 0))
	assert.Error(t, other.CopyWithin(addr+512, addr, 4, 0))

	handle, err := gpu.NewBLAS(0)
	require.NoError(t, err)
	m := driver.Matrices{Addr: addr, Leading: 2}
	p := driver.Product{DType: dtype.Float32, Batch: 1, M: 3, N: 1, K: 1, A: m, B: m, C: m}
	assert.ErrorContains(t, handle.Multiply(p), "INVALID_VALUE")
	p.A.Leading, p.C.Leading = 3, 1<<31
	assert.NoError(t, handle.Multiply(p), "a leading dimension beyond 32 bits")

	debug.SetPanicOnFault(true)
	assert.Panics(t, func() { t.Log(*(*byte)(device.Pointer(addr))) }, "the host read a device address")
}
