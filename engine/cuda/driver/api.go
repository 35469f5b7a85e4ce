package driver

// What this package takes from cuda.h, nvrtc.h, cublas_api.h and cublasLt.h. A test compares it with them.

type driverTable struct {
	init, driverGetVersion, getErrorName, getErrorString                          function
	deviceGetCount, deviceGet, deviceGetName, deviceGetAttribute, deviceTotalMem  function
	primaryCtxRetain, ctxPush, ctxPop, ctxSynchronize, ctxGetStreamPriorityRange  function
	memAlloc, memFree, memGetInfo, memHostAlloc, memFreeHost, memHostGetDevicePtr function
	memcpyHtoD, memcpyDtoH, memcpyDtoD, memcpyPeer                                function
	moduleLoadData, moduleGetFunction, launchKernel                               function
	streamCreate, streamQuery, streamSynchronize, streamWaitEvent                 function
	eventCreate, eventDestroy, eventRecord, eventQuery, eventSynchronize          function
	eventElapsedTime, streamBeginCapture, streamEndCapture                        function
	graphInstantiate, graphLaunch, graphDestroy, graphExecDestroy                 function
}

var cu = driverTable{
	init:                      function{name: "cuInit", arity: 1},
	driverGetVersion:          function{name: "cuDriverGetVersion", arity: 1},
	getErrorName:              function{name: "cuGetErrorName", arity: 2},
	getErrorString:            function{name: "cuGetErrorString", arity: 2},
	deviceGetCount:            function{name: "cuDeviceGetCount", arity: 1},
	deviceGet:                 function{name: "cuDeviceGet", arity: 2},
	deviceGetName:             function{name: "cuDeviceGetName", arity: 3},
	deviceGetAttribute:        function{name: "cuDeviceGetAttribute", arity: 3},
	deviceTotalMem:            function{name: "cuDeviceTotalMem_v2", arity: 2},
	primaryCtxRetain:          function{name: "cuDevicePrimaryCtxRetain", arity: 2},
	ctxPush:                   function{name: "cuCtxPushCurrent_v2", arity: 1},
	ctxPop:                    function{name: "cuCtxPopCurrent_v2", arity: 1},
	ctxSynchronize:            function{name: "cuCtxSynchronize", arity: 0},
	ctxGetStreamPriorityRange: function{name: "cuCtxGetStreamPriorityRange", arity: 2},
	memAlloc:                  function{name: "cuMemAlloc_v2", arity: 2},
	memFree:                   function{name: "cuMemFree_v2", arity: 1},
	memGetInfo:                function{name: "cuMemGetInfo_v2", arity: 2},
	memHostAlloc:              function{name: "cuMemHostAlloc", arity: 3},
	memFreeHost:               function{name: "cuMemFreeHost", arity: 1},
	memHostGetDevicePtr:       function{name: "cuMemHostGetDevicePointer_v2", arity: 3},
	memcpyHtoD:                function{name: "cuMemcpyHtoDAsync_v2", arity: 4},
	memcpyDtoH:                function{name: "cuMemcpyDtoHAsync_v2", arity: 4},
	memcpyDtoD:                function{name: "cuMemcpyDtoDAsync_v2", arity: 4},
	memcpyPeer:                function{name: "cuMemcpyPeerAsync", arity: 6},
	moduleLoadData:            function{name: "cuModuleLoadData", arity: 2},
	moduleGetFunction:         function{name: "cuModuleGetFunction", arity: 3},
	launchKernel:              function{name: "cuLaunchKernel", arity: 11},
	streamCreate:              function{name: "cuStreamCreateWithPriority", arity: 3},
	streamQuery:               function{name: "cuStreamQuery", arity: 1},
	streamSynchronize:         function{name: "cuStreamSynchronize", arity: 1},
	streamWaitEvent:           function{name: "cuStreamWaitEvent", arity: 3},
	eventCreate:               function{name: "cuEventCreate", arity: 2},
	eventDestroy:              function{name: "cuEventDestroy_v2", arity: 1},
	eventRecord:               function{name: "cuEventRecord", arity: 2},
	eventQuery:                function{name: "cuEventQuery", arity: 1},
	eventSynchronize:          function{name: "cuEventSynchronize", arity: 1},
	streamBeginCapture:        function{name: "cuStreamBeginCapture_v2", arity: 2},
	streamEndCapture:          function{name: "cuStreamEndCapture", arity: 2},
	graphInstantiate:          function{name: "cuGraphInstantiateWithFlags", arity: 3},
	graphLaunch:               function{name: "cuGraphLaunch", arity: 2},
	graphDestroy:              function{name: "cuGraphDestroy", arity: 1},
	graphExecDestroy:          function{name: "cuGraphExecDestroy", arity: 1},
	// The _v2 that recent headers choose is missing from drivers before CUDA 12.8.
	eventElapsedTime: function{name: "cuEventElapsedTime", arity: 3},
}

type compilerTable struct {
	version, getErrorString, getNumSupportedArchs, getSupportedArchs function
	createProgram, compileProgram, destroyProgram                    function
	getLogSize, getLog, getCubinSize, getCubin                       function
}

var unboundCompiler = compilerTable{
	version:              function{name: "nvrtcVersion", arity: 2},
	getErrorString:       function{name: "nvrtcGetErrorString", arity: 1},
	getNumSupportedArchs: function{name: "nvrtcGetNumSupportedArchs", arity: 1},
	getSupportedArchs:    function{name: "nvrtcGetSupportedArchs", arity: 1},
	createProgram:        function{name: "nvrtcCreateProgram", arity: 6},
	compileProgram:       function{name: "nvrtcCompileProgram", arity: 3},
	destroyProgram:       function{name: "nvrtcDestroyProgram", arity: 1},
	getLogSize:           function{name: "nvrtcGetProgramLogSize", arity: 2},
	getLog:               function{name: "nvrtcGetProgramLog", arity: 2},
	getCubinSize:         function{name: "nvrtcGetCUBINSize", arity: 2},
	getCubin:             function{name: "nvrtcGetCUBIN", arity: 2},
}

type blasTable struct {
	create, setStream, setMathMode, setWorkspace, getStatusName function
	gemm, gemmBatched, gemmBatched64                            function

	// These are cuBLASLt's, which cuBLAS links to.
	describe, setDescription, destroyDescription, createLayout, destroyLayout function
	createPreference, setPreference, destroyPreference, heuristic, matmul     function
}

var blas = blasTable{
	create:        function{name: "cublasCreate_v2", arity: 1},
	setStream:     function{name: "cublasSetStream_v2", arity: 2},
	setMathMode:   function{name: "cublasSetMathMode", arity: 2},
	setWorkspace:  function{name: "cublasSetWorkspace_v2", arity: 3},
	getStatusName: function{name: "cublasGetStatusName", arity: 1},
	gemm:          function{name: "cublasGemmEx", arity: 19},
	gemmBatched:   function{name: "cublasGemmStridedBatchedEx", arity: 23},
	gemmBatched64: function{name: "cublasGemmStridedBatchedEx_64", arity: 23},

	describe:           function{name: "cublasLtMatmulDescCreate", arity: 3},
	setDescription:     function{name: "cublasLtMatmulDescSetAttribute", arity: 4},
	destroyDescription: function{name: "cublasLtMatmulDescDestroy", arity: 1},
	createLayout:       function{name: "cublasLtMatrixLayoutCreate", arity: 5},
	destroyLayout:      function{name: "cublasLtMatrixLayoutDestroy", arity: 1},
	createPreference:   function{name: "cublasLtMatmulPreferenceCreate", arity: 1},
	setPreference:      function{name: "cublasLtMatmulPreferenceSetAttribute", arity: 4},
	destroyPreference:  function{name: "cublasLtMatmulPreferenceDestroy", arity: 1},
	heuristic:          function{name: "cublasLtMatmulAlgoGetHeuristic", arity: 10},
	matmul:             function{name: "cublasLtMatmul", arity: 16},
}

// Each constant's comment is its name in the headers.
const (
	success          = 0   // CUDA_SUCCESS
	errorOutOfMemory = 2   // CUDA_ERROR_OUT_OF_MEMORY
	errorNoDevice    = 100 // CUDA_ERROR_NO_DEVICE
	errorNotReady    = 600 // CUDA_ERROR_NOT_READY

	attributeThreads         = 39 // CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR
	attributeMultiprocessors = 16 // CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT
	attributeMajor           = 75 // CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR
	attributeMinor           = 76 // CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR

	hostPortable       = 1 // CU_MEMHOSTALLOC_PORTABLE
	hostDeviceMap      = 2 // CU_MEMHOSTALLOC_DEVICEMAP
	streamNonBlocking  = 1 // CU_STREAM_NON_BLOCKING
	eventBlockingSync  = 1 // CU_EVENT_BLOCKING_SYNC
	eventDisableTiming = 2 // CU_EVENT_DISABLE_TIMING
	captureRelaxed     = 2 // CU_STREAM_CAPTURE_MODE_RELAXED

	launchEnd           = 0 // CU_LAUNCH_PARAM_END
	launchBufferPointer = 1 // CU_LAUNCH_PARAM_BUFFER_POINTER
	launchBufferSize    = 2 // CU_LAUNCH_PARAM_BUFFER_SIZE

	blasNotInitialized = 1  // CUBLAS_STATUS_NOT_INITIALIZED
	blasAllocFailed    = 3  // CUBLAS_STATUS_ALLOC_FAILED
	blasPlain          = 0  // CUBLAS_OP_N
	blasTransposed     = 1  // CUBLAS_OP_T
	blasDefaultMath    = 0  // CUBLAS_DEFAULT_MATH
	blasFullReduction  = 16 // CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION
	blasCompute32      = 68 // CUBLAS_COMPUTE_32F
	blasCompute64      = 70 // CUBLAS_COMPUTE_64F
	blasComputeTF32    = 77 // CUBLAS_COMPUTE_32F_FAST_TF32
	blasAnyAlgorithm   = -1 // CUBLAS_GEMM_DEFAULT
	blasNotSupported   = 15 // CUBLAS_STATUS_NOT_SUPPORTED

	ltTransposeA    = 3 // CUBLASLT_MATMUL_DESC_TRANSA
	ltTransposeB    = 4 // CUBLASLT_MATMUL_DESC_TRANSB
	ltEpilogue      = 7 // CUBLASLT_MATMUL_DESC_EPILOGUE
	ltBiasPointer   = 8 // CUBLASLT_MATMUL_DESC_BIAS_POINTER
	ltAddBias       = 4 // CUBLASLT_EPILOGUE_BIAS
	ltMostWorkspace = 1 // CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES
	ltReductions    = 3 // CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK
	ltFullReduction = 2 // CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE
	ltAlignmentOfA  = 5 // CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES
	ltAlignmentOfB  = 6 // CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES
	ltAlignmentOfC  = 7 // CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES
	ltAlignmentOfD  = 8 // CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES

	realFloat32  = 0  // CUDA_R_32F
	realFloat64  = 1  // CUDA_R_64F
	realFloat16  = 2  // CUDA_R_16F
	realBFloat16 = 14 // CUDA_R_16BF
)
