package driver

import (
	"errors"
	"fmt"
	"math"
	"sync"
	"unsafe"

	"gotensor/engine/dtype"
)

// BLAS is a cuBLAS handle that is tied to one stream, since results repeat only if streams don't
// share a workspace.
type BLAS struct {
	device *Device
	handle uintptr
	stream Stream
	// turn keeps the launches of two products from interleaving in the workspace.
	turn sync.Mutex
	// plans holds cuBLASLt's choices, by product without its addresses. Nil means that it had none.
	plans map[Product]*biasPlan
}

// NewBLAS creates a handle that keeps full precision: no TF32 unless a product asks, and no partial
// sums in 16 bits.
func (d *Device) NewBLAS(s Stream) (*BLAS, error) {
	b := &BLAS{device: d, stream: s, plans: map[Product]*biasPlan{}}
	if err := b.call(&blas.create, uintptr(unsafe.Pointer(&b.handle))); err != nil {
		return nil, err
	}
	if err := b.call(&blas.setStream, b.handle, uintptr(s)); err != nil {
		return nil, err
	}
	return b, b.call(&blas.setMathMode, b.handle, blasDefaultMath|blasFullReduction)
}

// SetWorkspace gives later products device memory to use, aligned to 256 bytes.
func (b *BLAS) SetWorkspace(addr uintptr, bytes int) error {
	return b.call(&blas.setWorkspace, b.handle, addr, uintptr(bytes))
}

// Matrices is a batch of column-major matrices. Distances count elements.
type Matrices struct {
	Addr       uintptr
	Transposed bool
	// Leading is the distance between stored columns, and Stride that between matrices.
	Leading, Stride int
}

func (m Matrices) operation() uintptr {
	if m.Transposed {
		return blasTransposed
	}
	return blasPlain
}

// Product is C = A × B, or C += A × B, where A is M by K and B is K by N. C is not transposed.
type Product struct {
	// DType is the factors', and Result is C's: the same, or float32 for the half types.
	DType, Result  dtype.DType
	Batch, M, N, K int
	A, B, C        Matrices
	Accumulate     bool
	// TF32 lets float32 factors be cut to 10 bits of fraction, for the tensor cores.
	TF32 bool
}

var realTypes = [...]uintptr{
	dtype.Float16: realFloat16, dtype.BFloat16: realBFloat16, dtype.Float32: realFloat32, dtype.Float64: realFloat64,
}

// The scale factors, which have the type that a product is calculated in.
var (
	zeroAndOne32 = [2]float32{0, 1}
	zeroAndOne64 = [2]float64{0, 1}
)

// arithmetic returns the type that the product is calculated in, and the addresses of 0 and 1 in it.
func (p Product) arithmetic() (compute, zero, one uintptr) {
	if p.DType == dtype.Float64 {
		return blasCompute64, uintptr(unsafe.Pointer(&zeroAndOne64[0])), uintptr(unsafe.Pointer(&zeroAndOne64[1]))
	}
	if compute = blasCompute32; p.TF32 && p.DType == dtype.Float32 {
		compute = blasComputeTF32
	}
	return compute, uintptr(unsafe.Pointer(&zeroAndOne32[0])), uintptr(unsafe.Pointer(&zeroAndOne32[1]))
}

// Multiply queues a product of a floating type. The half types accumulate in float32.
func (b *BLAS) Multiply(p Product) error {
	compute, beta, alpha := p.arithmetic()
	if p.Accumulate {
		beta = alpha
	}
	element, algorithm := realTypes[p.DType], blasAnyAlgorithm
	batched := &blas.gemmBatched
	if max(p.Batch, p.M, p.N, p.K, p.A.Leading, p.B.Leading, p.C.Leading) > math.MaxInt32 {
		batched = &blas.gemmBatched64
	}
	b.turn.Lock()
	defer b.turn.Unlock()
	if p.Batch == 1 && batched == &blas.gemmBatched {
		return b.call(&blas.gemm, b.handle, p.A.operation(), p.B.operation(),
			uintptr(p.M), uintptr(p.N), uintptr(p.K), alpha,
			p.A.Addr, element, uintptr(p.A.Leading),
			p.B.Addr, element, uintptr(p.B.Leading), beta,
			p.C.Addr, realTypes[p.Result], uintptr(p.C.Leading),
			compute, uintptr(algorithm))
	}
	return b.call(batched, b.handle, p.A.operation(), p.B.operation(),
		uintptr(p.M), uintptr(p.N), uintptr(p.K), alpha,
		p.A.Addr, element, uintptr(p.A.Leading), uintptr(p.A.Stride),
		p.B.Addr, element, uintptr(p.B.Leading), uintptr(p.B.Stride), beta,
		p.C.Addr, realTypes[p.Result], uintptr(p.C.Leading), uintptr(p.C.Stride),
		uintptr(p.Batch), compute, uintptr(algorithm))
}

//go:uintptrescapes
func (b *BLAS) call(f *function, args ...uintptr) error {
	status, err := b.device.status(f, args...)
	if err != nil || status == success {
		return err
	}
	name := blas.getStatusName.text(uintptr(status))
	// cublasCreate also reports a lack of memory as a failure to initialise.
	if status == blasAllocFailed || status == blasNotInitialized && f == &blas.create {
		return fmt.Errorf("%s: %s, probably %w", f.name, name, ErrOutOfMemory)
	}
	if status == blasNotSupported {
		return fmt.Errorf("%s: %s: %w", f.name, name, errors.ErrUnsupported)
	}
	return fmt.Errorf("%s: %s", f.name, name)
}
