package bind

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"

	"gotensor/engine"
	"gotensor/engine/device"
	"gotensor/engine/dtype"
	"gotensor/engine/errs"
	"gotensor/engine/strides"
	"gotensor/typeobj"
)

func init() { register(storageEntries) }

// storageEntries change what memory a tensor views, and serve the storage classes, which are Python's.
var storageEntries = []entry{
	{
		forms: method, signature: "resize_(Tensor self, int[] size, *, MemoryFormat? memory_format=None) -> Tensor",
		doc: "Gives self another shape over the same storage, which grows if it has to.",
		run: func(c *call) {
			c.scope.Resize(c.tensor(0), c.ints(1), c.memoryFormat(2))
			c.returnSelf()
		},
	},
	{
		forms: function | method, signature: "resize_as_(Tensor self, Tensor the_template, *, MemoryFormat? memory_format=None) -> Tensor",
		doc: "Resizes self to another tensor's shape.",
		run: func(c *call) {
			c.scope.Resize(c.tensor(0), c.tensor(1).Shape(), c.memoryFormat(2))
			c.returnSelf()
		},
	},
	{
		forms: method, signature: "set_(Tensor self) -> Tensor",
		doc: "Makes self empty, with a new storage.",
		run: func(c *call) { c.setTo(c.scope.Empty([]int{0}, c.tensor(0).Options())) },
	},
	{
		forms: method, signature: "set_(Tensor self, Tensor source) -> Tensor",
		doc: "Makes self the same view as source.",
		run: func(c *call) { c.setTo(c.tensor(1)) },
	},
	{
		forms: method, signature: "set_(Tensor self, Storage source) -> Tensor",
		doc: "Makes self a vector of all that a storage holds.",
		run: func(c *call) {
			self := c.tensor(0)
			st := typeobj.StorageOf(c.args[1], self.DType())
			c.scope.Internal().SetStorage(self, st, typeobj.WholeStorage(st, self.DType().Size()))
			c.returnSelf()
		},
	},
	{
		forms: method, signature: "set_(Tensor self, Storage source, int storage_offset, int[] size, int[]? stride=None) -> Tensor",
		doc: "Makes self a view of a storage, which grows if it has to.",
		run: func(c *call) { c.setGeometry(typeobj.StorageOf(c.args[1], c.tensor(0).DType()), 0) },
	},
	{
		forms: method, signature: "set_(Tensor self, Tensor source, int storage_offset, int[] size, int[]? stride=None) -> Tensor",
		doc: "Makes self a view of source's storage, with the offset counted from source's own.",
		run: func(c *call) {
			c.requireSameDType(c.tensor(1))
			c.setGeometry(c.tensor(1).Internal().Storage(), c.tensor(1).Offset())
		},
	},
	{
		forms: function, signature: "_swap_tensors(Tensor a, Tensor b) -> None",
		doc: "Gives each of two objects the other's memory, history and gradient.",
		run: func(c *call) {
			c.scope.Internal().RefuseTracing("swap two tensors")
			c.SwapTensors(c.args[0], c.args[1])
		},
	},
	{
		forms: function, signature: "_storage_of(Object cls, Tensor tensor, DType? dtype) -> Any",
		doc: "A tensor's storage as an instance of a storage class.",
		run: func(c *call) {
			engine.Require(c.tensor(1))
			c.tensor(1).Internal().RequireValue()
			c.Return(c.StorageObject(c.object(0), c.tensor(1).Internal().Storage(), c.dtype(2)))
		},
	},
	{
		forms: function, signature: "_storage_view(Storage storage, DType dtype) -> Tensor",
		doc: "A vector of all that a storage holds.",
		run: func(c *call) {
			st := c.storage(0)
			c.returnTensor(c.scope.Internal().FromStorage(st, c.dtype(1), typeobj.WholeStorage(st, c.dtype(1).Size())))
		},
	},
	{
		forms: function, signature: "_storage_part(Tensor bytes) -> Tensor",
		doc: "A vector of bytes again, over a storage of just those, which keeps the whole one in place.",
		run: storagePart,
	},
	{
		forms: function, signature: "_storage_move(Storage storage, Storage place, int? file) -> None",
		doc: "Moves a storage, under all of its tensors, to another's memory of the same size. " +
			"Given the descriptor of the file that is mapped there, it takes its values along.",
		run: moveStorage,
	},
	{
		forms: function, signature: "_storage_on_host(Storage storage) -> bool",
		doc: "Whether the memory is the host's, as a CUDA tensor's is too under --cuda-on-cpu.",
		run: func(c *call) { c.returnBool(c.storage(0).Device.OnHost()) },
	},
	{
		forms: function, signature: "_memory_file() -> int",
		doc: "The descriptor of a new file in memory. Not every build of Python has os.memfd_create.",
		run: func(c *call) {
			descriptor, err := unix.MemfdCreate("gotensor", unix.MFD_CLOEXEC)
			if err != nil {
				panic(errs.New(errs.Runtime, "can't create shared memory: %v", err))
			}
			c.returnInt(descriptor)
		},
	},
	{
		forms: function, signature: "_storage_resizable(Storage storage) -> bool",
		doc: "Whether the memory may move.",
		run: func(c *call) { c.returnBool(!c.storage(0).Fixed) },
	},
	{
		forms: function, signature: "_storage_resize(Storage storage, int size) -> None",
		doc: "Moves a storage to memory of another size in bytes.",
		run: func(c *call) {
			strides.Validate([]int{c.int(1)})
			c.scope.Internal().ResizeStorage(c.storage(0), c.int(1))
		},
	},
	{
		forms: function, signature: "_storage_identity(Storage storage) -> int",
		doc: "A number that no other live storage has.",
		run: func(c *call) { c.returnInt(int(uintptr(unsafe.Pointer(c.storage(0))))) },
	},
}

func (c *call) storage(i int) *device.Storage { return typeobj.Unwrap[*device.Storage](c.args[i]) }

func (c *call) requireSameDType(source *engine.Tensor) {
	if d := c.tensor(0).DType(); d != source.DType() {
		panic(errs.New(errs.Runtime, "a %s tensor can't view the memory of a %s one", d, source.DType()))
	}
}

func (c *call) setTo(source *engine.Tensor) {
	c.requireSameDType(source)
	c.scope.Internal().SetStorage(c.tensor(0), source.Internal().Storage(), source.Geometry())
	c.returnSelf()
}

// setGeometry finishes set_, whose offset, size and stride are the parameters from 2 on.
func (c *call) setGeometry(st *device.Storage, start int) {
	g := engine.Geometry{Offset: start + c.int(2), Shape: c.ints(3), Strides: c.ints(4)}
	if len(g.Strides) == 0 {
		g.Strides = strides.Contiguous(g.Shape)
	}
	c.scope.Internal().SetStorage(c.tensor(0), st, g)
	c.returnSelf()
}

func storagePart(c *call) {
	bytes := c.tensor(0)
	if bytes.DType() != dtype.Uint8 || !bytes.IsContiguous() {
		panic(errs.New(errs.Runtime, "expected contiguous bytes"))
	}
	if bytes.Device().IsMeta() {
		c.returnTensor(c.scope.Empty(bytes.Shape(), bytes.Options()))
		return
	}
	whole := bytes.Internal().Storage()
	part := &device.Storage{Fixed: true, ReadOnly: whole.ReadOnly}
	block := device.Block{Addr: bytes.Internal().Address(), Bytes: bytes.Numel(), Owner: device.Foreign(whole.Retain().Release)}
	part.Init(block, whole.Backend, whole.Device)
	defer part.Release()
	c.scope.Internal().Expose(whole)
	c.returnTensor(c.scope.Internal().FromStorage(part, dtype.Uint8, typeobj.WholeStorage(part, 1)))
}

func moveStorage(c *call) {
	st, place := c.storage(0), c.storage(1)
	if !st.Device.OnHost() || !place.Device.OnHost() || st.Bytes != place.Bytes {
		panic(errs.New(errs.Runtime, "expected two storages of one size in the host's memory"))
	}
	// Copying under the GIL keeps another thread from starting a write that the move would lose.
	c.scope.Internal().RefuseTracing("move a tensor to shared memory")
	st.Restore()
	place.Restore()
	if c.given(2) {
		writeFile(c.int(2), device.Slice[byte](st.Addr, st.Bytes))
	}
	left, release := new(device.Storage), place.Retain().Release
	left.Init(st.Block, st.Backend, st.Device)
	if st.Fixed {
		// The old address is known outside the engine.
		release = func() {
			left.Release()
			place.Release()
		}
	} else {
		defer device.WhenIdle(left.Release)
	}
	st.Block = device.Block{Addr: place.Addr, Bytes: place.Bytes, Owner: device.Foreign(release)}
	st.ReadOnly = false
	st.Fix()
	place.Fix()
}

// writeFile is quicker than a copy into the file's mapping, where a lack of memory would also be a signal.
func writeFile(descriptor int, bytes []byte) {
	for done := 0; done < len(bytes); {
		count, err := unix.Pwrite(descriptor, bytes[done:], int64(done))
		if err == nil {
			done += count
		} else if !errors.Is(err, unix.EINTR) {
			panic(errs.New(errs.Runtime, "can't put %d bytes in shared memory: %v", len(bytes), err))
		}
	}
}
