package driver

import (
	"errors"
	"unsafe"
)

// Products with a bias go to cuBLASLt, which adds it as it stores the result. A cuBLAS handle serves
// as that library's handle too.

const (
	// BiasAlignment is the alignment in bytes that MultiplyWithBias needs of each address.
	BiasAlignment = 16
	// BiasWorkspace is the size of the device memory that it needs.
	BiasWorkspace = 1 << 20

	mostPlans = 1024
)

// biasPlan holds cuBLASLt's description of one product, and the algorithm that it chose.
type biasPlan struct {
	description, a, b, c uintptr
	// heuristic is a cublasLtMatmulHeuristicResult_t, which begins with the algorithm.
	heuristic [12]uint64
}

// MultiplyWithBias queues one product, and adds to each column of C the vector at bias. It queues
// nothing, and returns errors.ErrUnsupported, if cuBLASLt has no algorithm for that.
func (b *BLAS) MultiplyWithBias(p Product, bias, workspace uintptr) error {
	b.turn.Lock()
	defer b.turn.Unlock()
	shape := p
	shape.A.Addr, shape.B.Addr, shape.C.Addr = 0, 0, 0
	plan, known := b.plans[shape]
	if !known {
		if len(b.plans) == mostPlans {
			for _, old := range b.plans {
				b.destroy(old)
			}
			clear(b.plans)
		}
		plan = new(biasPlan)
		if err := b.choose(plan, p, bias); err != nil {
			if b.destroy(plan); !errors.Is(err, errors.ErrUnsupported) {
				return err
			}
			plan = nil
		}
		b.plans[shape] = plan
	}
	if plan == nil {
		return errors.ErrUnsupported
	}
	if err := setAttribute(b, &blas.setDescription, plan.description, ltBiasPointer, uint64(bias)); err != nil {
		return err
	}
	_, zero, one := p.arithmetic()
	return b.call(&blas.matmul, b.handle, plan.description, one, p.A.Addr, plan.a, p.B.Addr, plan.b, zero,
		p.C.Addr, plan.c, p.C.Addr, plan.c, uintptr(unsafe.Pointer(&plan.heuristic)), workspace, BiasWorkspace, uintptr(b.stream))
}

func (b *BLAS) choose(plan *biasPlan, p Product, bias uintptr) error {
	compute, _, _ := p.arithmetic()
	var preference uintptr
	err := errors.Join(
		b.call(&blas.describe, uintptr(unsafe.Pointer(&plan.description)), compute, realTypes[p.DType.Compute()]),
		b.call(&blas.createPreference, uintptr(unsafe.Pointer(&preference))),
		b.createLayout(&plan.a, p, p.A, p.M, p.K), b.createLayout(&plan.b, p, p.B, p.K, p.N), b.createLayout(&plan.c, p, p.C, p.M, p.N))
	if preference != 0 {
		defer func() { _ = b.call(&blas.destroyPreference, preference) }()
	}
	if err != nil {
		return err
	}
	describe := func(attribute, value uintptr) error {
		return setAttribute(b, &blas.setDescription, plan.description, attribute, uint32(value))
	}
	prefer := func(attribute uintptr, value uint32) error {
		return setAttribute(b, &blas.setPreference, preference, attribute, value)
	}
	if err := errors.Join(
		describe(ltTransposeA, p.A.operation()), describe(ltTransposeB, p.B.operation()), describe(ltEpilogue, ltAddBias),
		setAttribute(b, &blas.setDescription, plan.description, ltBiasPointer, uint64(bias)),
		setAttribute(b, &blas.setPreference, preference, ltMostWorkspace, uint64(BiasWorkspace)), prefer(ltReductions, ltFullReduction),
		prefer(ltAlignmentOfA, BiasAlignment), prefer(ltAlignmentOfB, BiasAlignment),
		prefer(ltAlignmentOfC, BiasAlignment), prefer(ltAlignmentOfD, BiasAlignment),
	); err != nil {
		return err
	}
	var found int32
	err = b.call(&blas.heuristic, b.handle, plan.description, plan.a, plan.b, plan.c, plan.c, preference,
		1, uintptr(unsafe.Pointer(&plan.heuristic)), uintptr(unsafe.Pointer(&found)))
	if err == nil && found == 0 {
		return errors.ErrUnsupported
	}
	return err
}

// createLayout takes a factor's size as it enters the product, and describes it as it is stored.
func (b *BLAS) createLayout(layout *uintptr, p Product, m Matrices, rows, columns int) error {
	if m.Transposed {
		rows, columns = columns, rows
	}
	return b.call(&blas.createLayout, uintptr(unsafe.Pointer(layout)), realTypes[p.DType], uintptr(rows), uintptr(columns), uintptr(m.Leading))
}

func setAttribute[T uint32 | uint64](b *BLAS, setter *function, object, attribute uintptr, value T) error {
	return b.call(setter, object, attribute, uintptr(unsafe.Pointer(&value)), unsafe.Sizeof(value))
}

// destroy frees what a plan has got so far. It holds only host memory, which queued products don't need.
func (b *BLAS) destroy(plan *biasPlan) {
	if plan == nil {
		return
	}
	if plan.description != 0 {
		_ = b.call(&blas.destroyDescription, plan.description)
	}
	for _, layout := range []uintptr{plan.a, plan.b, plan.c} {
		if layout != 0 {
			_ = b.call(&blas.destroyLayout, layout)
		}
	}
}
