package device

import (
	"sync/atomic"
	"unsafe"

	"gotensor/engine/errs"
)

// Block is memory outside the Go heap. A GPU's address can't be read by the host.
type Block struct {
	Addr  uintptr
	Bytes int
	// Owner takes the block back. It is nil for a block of no bytes, whose address is 0.
	Owner Owner
}

// Owner is where a block came from.
type Owner interface {
	Free(Block)
}

// Allocator hands out blocks.
type Allocator interface {
	Owner
	// Allocate returns uninitialised memory, aligned to at least 64 bytes, with Bytes as asked
	// and itself as the Owner. The size is positive. It panics when memory runs out.
	Allocate(c *Context, bytes int) Block
}

// Foreign is the Owner of memory that the engine did not allocate: a function that lets go of it.
type Foreign func()

// Free calls f.
func (f Foreign) Free(Block) { f() }

func (b Block) free() {
	if b.Owner != nil {
		b.Owner.Free(b)
	}
}

// Pointer turns a host address into a pointer. The memory is off the Go heap, so it never moves.
func Pointer(addr uintptr) unsafe.Pointer { return *(*unsafe.Pointer)(unsafe.Pointer(&addr)) }

// Slice returns the n elements at a host address.
func Slice[T any](addr uintptr, n int) []T { return unsafe.Slice((*T)(Pointer(addr)), n) }

// Storage is a reference-counted block that tensors share.
type Storage struct {
	Block
	Backend Backend
	refs    atomic.Int32
	Device  Device
	// Fixed is set once the address is known outside the engine, so that the block may not move.
	Fixed bool
	// Seen is set once the program has been told the address, though the block may still move.
	Seen bool
	// ReadOnly is set on foreign memory that may not be written.
	ReadOnly bool
	// Sparse means that the storage has no bytes, and that its Owner holds a sparse tensor's entries.
	Sparse bool
	// Outlived is set if something may look at the storage after its last reference has gone, as a tensor
	// that has left it does at its version counter.
	Outlived bool
	// Watched makes the next CountWrite or Fix advance [WatchEpoch].
	Watched bool
	// Absent means that the block has a size but no memory. Source, if not nil, may supply that.
	Absent bool
	Source Source
	// Guard, if not nil, is asked before each write by the program.
	Guard Guard
	// Writes counts the kernels that have written to the storage.
	Writes uint32
}

// WatchEpoch advances when a Watched storage changes. While it stands, what was found out about such
// storages still holds.
var WatchEpoch atomic.Uint64

// CountWrite comes with each kernel that writes to st.
func (st *Storage) CountWrite() {
	st.Writes++
	st.endWatch()
}

// Fix sets Fixed.
func (st *Storage) Fix() {
	st.Fixed = true
	st.endWatch()
}

func (st *Storage) endWatch() {
	if st.Watched {
		st.Watched = false
		WatchEpoch.Add(1)
	}
}

// Guard can refuse writes to a storage.
type Guard interface {
	// RequireWritable panics to refuse one.
	RequireWritable()
	// Release is called when the storage goes.
	Release()
}

// Source is where an Absent storage's contents come from.
type Source interface {
	// Restore gives st its memory, or panics.
	Restore(st *Storage)
	// Release is called when the storage goes. It may take the block, which is otherwise freed next.
	Release()
}

// Pending is the Source of a storage that is absent only until some deferred kernels have run.
type Pending interface {
	Source
	// IsOnlyRead reports whether the block holds the storage's contents already.
	IsOnlyRead() bool
}

// IsPending reports whether st waits for deferred kernels.
func (st *Storage) IsPending() bool {
	_, pending := st.Source.(Pending)
	return pending
}

// Settle runs the deferred kernels that use st, if there are any.
func (st *Storage) Settle() {
	if st.Absent && st.IsPending() {
		st.Restore()
	}
}

// RestoreToRead is Restore for a kernel that only reads st, which deferred ones may then still do later.
func (st *Storage) RestoreToRead() {
	if p, pending := st.Source.(Pending); !pending || !p.IsOnlyRead() {
		st.Restore()
	}
}

// Vacate frees the block, and leaves st absent.
func (st *Storage) Vacate() {
	block := st.Block
	st.Block, st.Absent = Block{Bytes: block.Bytes}, true
	block.free()
}

// Restore makes sure that st has memory.
func (st *Storage) Restore() {
	if !st.Absent {
		return
	}
	if st.Source == nil {
		panic(errs.New(errs.Runtime, "the tensor has no memory: write all of it first"))
	}
	st.Source.Restore(st)
}

// Init makes st the one reference to a block.
func (st *Storage) Init(block Block, backend Backend, on Device) {
	st.Block, st.Backend, st.Device = block, backend, on
	st.refs.Store(1)
}

// Allocate returns a block of any size that is not negative.
func Allocate(c *Context, from Allocator, bytes int) Block {
	if bytes == 0 {
		return Block{}
	}
	return from.Allocate(c, bytes)
}

// Retain adds a reference.
func (st *Storage) Retain() *Storage {
	st.refs.Add(1)
	return st
}

// Release drops a reference, and frees the block with the last one.
func (st *Storage) Release() {
	if st.refs.Add(-1) == 0 {
		if st.Source != nil {
			st.Source.Release()
		}
		block := st.Block
		st.Block = Block{}
		if block.free(); st.Guard != nil {
			st.Guard.Release()
		}
	}
}

// Shared reports whether st has more than one reference.
func (st *Storage) Shared() bool { return st.refs.Load() > 1 }

// IsFreed reports whether st has no reference left. It must be Outlived, or it may have been reused.
func (st *Storage) IsFreed() bool { return st.refs.Load() <= 0 }

// IsForeign reports whether the memory belongs to something outside the engine.
func (st *Storage) IsForeign() bool {
	_, foreign := st.Owner.(Foreign)
	return foreign
}

// Resize moves st to a block of another size, keeping the bytes that fit.
func (st *Storage) Resize(c *Context, bytes int) {
	// During the copy, another thread could hand out the old address, or move st itself.
	defer c.Alone().End()
	if st.Fixed {
		panic(errs.New(errs.Runtime,
			"can't resize a storage whose memory is shared with another process, NumPy or another library"))
	}
	if st.Device.IsMeta() {
		st.Bytes = bytes
		return
	}
	if st.Absent && st.Source == nil {
		st.Bytes, st.Absent = bytes, bytes > 0
		return
	}
	st.Restore()
	st.CountWrite()
	from, ok := st.Owner.(Allocator)
	if !ok {
		from = st.Backend
	}
	original := st.Block
	st.Block = st.copyTo(c, from, bytes)
	WhenIdle(original.free)
}

// copyTo returns a new block that begins with as much of st as fits.
func (st *Storage) copyTo(c *Context, from Allocator, bytes int) (block Block) {
	moved := Storage{Block: Allocate(c, from, bytes), Backend: st.Backend, Device: st.Device}
	defer func() { moved.free() }()
	if kept := min(bytes, st.Bytes); kept > 0 {
		st.Backend.Transfer(c, Transfer{To: &moved, From: st, Bytes: kept})
	}
	block, moved.Block = moved.Block, Block{}
	return block
}

// BeginWrite comes before a write by the program.
func (st *Storage) BeginWrite(c *Context) {
	if st.Guard != nil {
		st.Guard.RequireWritable()
	}
	if st.ReadOnly {
		st.MakeWritable(c)
	}
}

// MakeWritable moves a ReadOnly storage to a copy of its memory. The original stays alive,
// since its address may be known outside the engine.
func (st *Storage) MakeWritable(c *Context) {
	defer c.Alone().End()
	original, moved := st.Block, st.copyTo(c, st.Backend, st.Bytes)
	st.Addr, st.ReadOnly = moved.Addr, false
	st.Owner = Foreign(func() {
		moved.free()
		original.free()
	})
}
