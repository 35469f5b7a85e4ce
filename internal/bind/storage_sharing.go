package bind

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"

	"gotensor/engine/device"
	"gotensor/engine/errs"
	"gotensor/typeobj"
)

func init() { register(sharingEntries) }

// sharingEntries serve the sending of storages between processes.
var sharingEntries = []entry{
	{
		forms: function, signature: "_storage_has_other_users(Tensor tensor) -> bool",
		doc: "Whether anything besides a tensor refers to its storage.",
		run: func(c *call) { c.returnBool(c.tensor(0).Internal().Storage().Shared()) },
	},
	{
		forms: function, signature: "_storage_weak(Storage storage) -> Any",
		doc: "A reference that doesn't keep a storage alive, and a number that no other storage has while that lasts.",
		run: func(c *call) {
			st := c.storage(0)
			st.Outlived = true
			c.Return(c.Tuple(nil, c.OpaqueObject(weakStorage{st}), c.Int(int(uintptr(unsafe.Pointer(st))))))
		},
	},
	{
		forms: function, signature: "_storage_expired(Object reference) -> bool",
		doc: "Whether the storage of a reference from _storage_weak has been freed.",
		run: func(c *call) { c.returnBool(typeobj.Unwrap[weakStorage](c.args[0]).storage.IsFreed()) },
	},
	{
		forms: function, signature: "_storage_twin_lock(Storage storage) -> int",
		doc: "A new descriptor for the twin of a storage. The storage can't be written while that is open anywhere.",
		run: twinLock,
	},
	{
		forms: function, signature: "_storage_make_twin(Storage storage, int lock) -> None",
		doc: "Makes a copy the twin of its original. It takes over a descriptor from _storage_twin_lock.",
		run: func(c *call) { c.storage(0).Guard = twins(c.int(1)) },
	},
}

type weakStorage struct{ storage *device.Storage }

// twins guards a GPU's storage of which other processes have copies, where PyTorch would share one. It is
// the descriptor of a file on which each of them holds a shared lock for as long as its copy lives.
type twins int

func (t twins) Release() { _ = unix.Close(int(t)) }

func (t twins) RequireWritable() {
	// Unlike flock's, this kind of lock can be asked about without being given up.
	probe := unix.Flock_t{Type: unix.F_WRLCK}
	if err := unix.FcntlFlock(uintptr(t), unix.F_OFD_GETLK, &probe); err != nil || probe.Type != unix.F_UNLCK {
		panic(errs.New(errs.NotImplemented, "this GPU tensor was sent between processes, which can't share a GPU's memory, "+
			"so the other one would miss a write to it: write to a clone(), or send tensors that are on the CPU"))
	}
}

func twinLock(c *call) {
	st := c.storage(0)
	if st.Guard == nil {
		st.Guard = twins(locked(unix.MemfdCreate("gotensor-twins", unix.MFD_CLOEXEC)))
	}
	c.returnInt(locked(unix.Open(fmt.Sprint("/proc/self/fd/", st.Guard), unix.O_RDWR|unix.O_CLOEXEC, 0)))
}

func locked(descriptor int, err error) int {
	if err == nil {
		if err = unix.FcntlFlock(uintptr(descriptor), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_RDLCK}); err == nil {
			return descriptor
		}
		_ = unix.Close(descriptor)
	}
	panic(errs.New(errs.Runtime, "can't send a GPU tensor to another process: %v", err))
}
