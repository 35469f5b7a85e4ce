package bind

import (
	"slices"
	"strings"

	"gotensor/engine"
	"gotensor/engine/cpu"
	"gotensor/engine/cuda"
	"gotensor/engine/device"
	"gotensor/engine/errs"
	"gotensor/internal/cpy"
	"gotensor/typeobj"
)

func init() { register(slices.Concat(cudaEntries, afterDeferred(gpuWorkEntries))) }

// cudaEntries serve the module gotensor.cuda. A GPU is named by a device, its index, or None for the current one.
var cudaEntries = []entry{
	{
		forms: function, signature: "_cuda_search(Object folders) -> None",
		doc: "Names folders in which NVIDIA's wheels may be.",
		run: setLibraryFolders,
	},
	{
		forms: function, signature: "_cuda_count() -> int",
		doc: "The number of GPUs that can be used. It warns, once, if a library is all that is missing.",
		run: func(c *call) {
			if err := cuda.Obstacle(); err != nil {
				c.scope.Internal().Context().Warn("CUDA is not available, so no GPU will be used: " + err.Error())
			}
			c.returnInt(cuda.Count())
		},
	},
	{
		forms: function, signature: "_cuda_wait_report(int? report=None) -> int",
		doc: "What happens when the host waits for a GPU, after setting that if it is given.",
		run: func(c *call) {
			if c.given(0) {
				cuda.ReportWaits(cuda.WaitReport(c.int(0)))
			}
			c.returnInt(int(cuda.WaitsReported()))
		},
	},
	{
		forms: function, signature: "_cuda_initialized() -> bool",
		doc: "Whether any GPU has been used.",
		run: func(c *call) { c.returnBool(cuda.Initialized()) },
	},
	{
		forms: function, signature: "_cuda_version() -> str",
		doc: "The version of CUDA that compiles the kernels.",
		run: func(c *call) { c.returnStr(cuda.Version()) },
	},
	{
		forms: function, signature: "_cuda_index(Device? device) -> int",
		doc: "A GPU's index.",
		run: func(c *call) { c.returnInt(c.gpuIndex()) },
	},
	{
		forms: function, signature: "_cuda_select(Device device) -> None",
		doc: "Makes a GPU this thread's current one.",
		run: func(c *call) { c.Thread().CurrentGPU = int8(c.gpuIndex()) },
	},
	{
		forms: function, signature: "_cuda_properties(Device? device) -> Any",
		doc: "A GPU's name, major and minor capability, memory and multiprocessors.",
		run: func(c *call) {
			p := c.gpu().Properties()
			c.Return(c.Tuple(nil, c.Str(p.Name), c.Int(p.Major), c.Int(p.Minor), c.Int(p.TotalMemory), c.Int(p.Multiprocessors)))
		},
	},
}

// gpuWorkEntries wait for a GPU's work, or tell what memory it has taken.
var gpuWorkEntries = []entry{
	{
		forms: function, signature: "_cuda_synchronize(Device? device) -> None",
		doc: "Waits for all work on a GPU.",
		run: func(c *call) { c.gpu().Synchronize(c.scope.Internal().Context()) },
	},
	{
		forms: function, signature: "_cuda_memory(Device? device) -> int[]",
		doc: "The bytes allocated and reserved, and the peak of each.",
		run: func(c *call) {
			m := c.gpu().MemoryStats()
			c.Return(c.IntTuple(nil, []int{m.Allocated, m.Reserved, m.PeakAllocated, m.PeakReserved}))
		},
	},
	{
		forms: function, signature: "_cuda_driver_memory(Device? device) -> int[]",
		doc: "The free and the total bytes, as the driver counts them.",
		run: func(c *call) {
			free, total := c.gpu().MemoryInfo()
			c.Return(c.IntTuple(nil, []int{free, total}))
		},
	},
	{
		forms: function, signature: "_cuda_reset_peaks(Device? device) -> None",
		doc: "Lowers the peak figures to the present ones.",
		run: func(c *call) { c.gpu().ResetPeaks() },
	},
	{
		forms: function, signature: "_cuda_empty_cache(Device device) -> None",
		doc: "Gives the memory that no tensor uses back to the driver.",
		run: func(c *call) { c.gpu().EmptyCache(c.scope.Internal().Context()) },
	},
}

// gpuIndex returns the index of the CUDA device that the first argument names, which must exist.
func (c *call) gpuIndex() int {
	on := c.device(0).Or(engine.Device{Kind: device.KindCUDA, Index: -1})
	if !on.IsCUDA() {
		panic(errs.New(errs.Value, "expected a CUDA device, got %s", on))
	}
	on = c.scope.Resolve(on)
	c.scope.Internal().Backend(on)
	return int(on.Index)
}

func (c *call) gpu() *cuda.Backend { return cuda.Open(c.gpuIndex()) }

func setLibraryFolders(c *call) {
	var folders []string
	for i := 0; c.args[0].IsSequence() && i < c.args[0].Len(); i++ {
		if folder := c.Item(c.args[0], i); folder.Tag == cpy.Str {
			folders = append(folders, strings.Clone(folder.Text()))
		}
	}
	cuda.SetLibraryDirs(folders)
}

func init() { register(hostedEntries) }

// hostedEntries serve gotensor.cuda._on_cpu, which takes the place of the entries that need a GPU.
var hostedEntries = []entry{
	{
		forms: function, signature: "_hosted_enable() -> None",
		doc: "Makes the CPU hold and compute CUDA tensors.",
		run: func(*call) {
			if cuda.Initialized() {
				panic(errs.New(errs.Runtime, "CUDA tensors can't move to the CPU once a GPU has been used"))
			}
			device.PutCUDAOnCPU()
		},
	},
	{
		forms: function, signature: "_hosted_memory(Device? device, bool reset_peak=False) -> int[]",
		doc: "The bytes that a device's tensors take, and their peak.",
		run: func(c *call) {
			typeobj.FreeSpareTensors()
			hosted := cpu.HostedGPU(c.gpuIndex())
			if c.bool(1) {
				hosted.ResetPeak()
			}
			inUse, peak := hosted.Usage()
			c.Return(c.IntTuple(nil, []int{inUse, peak}))
		},
	},
}
