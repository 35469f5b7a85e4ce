"""The parts of PyTorch that gotensor lacks, but that libraries import.

For each reason, the modules and their names. A name in CapWords is a class. Libraries call the
names after `@` as they are imported, to describe or register something that only the feature would
read. So those calls succeed, and the feature itself still raises.

Don't list a name whose presence libraries test for, to choose a fallback.
"""

_FSDP = """BackwardPrefetch CPUOffload FullOptimStateDictConfig FullStateDictConfig MixedPrecision
    ShardedOptimStateDictConfig ShardedStateDictConfig ShardingStrategy StateDictType"""
_PLACEMENTS = "@Partial Placement @Replicate @Shard"
_DTENSOR = f"{_PLACEMENTS} DTensor DeviceMesh distribute_module distribute_tensor"
_QUANTIZATION = """DeQuantStub QConfig QuantStub convert fuse_modules get_default_qat_qconfig
    get_default_qconfig prepare prepare_qat quantize_dynamic"""
_ALGORITHMS = "distributed.algorithms"

FEATURES: dict[str, dict[str, str]] = {
    "gotensor doesn't shard models or tensors": {
        "distributed": "DeviceMesh init_device_mesh",
        "distributed._composable.fsdp": "FSDPModule fully_shard",
        "distributed._functional_collectives": """AsyncCollectiveTensor all_gather_tensor
            all_to_all_single all_to_all_single_autograd permute_tensor wait_tensor""",
        "distributed._tensor": _DTENSOR,
        "distributed._tensor.experimental": "implicit_replication",
        "distributed.checkpoint": "FileSystemReader FileSystemWriter load save",
        "distributed.checkpoint.state_dict": "get_optimizer_state_dict set_optimizer_state_dict",
        "distributed.device_mesh": "DeviceMesh init_device_mesh",
        "distributed.fsdp": f"""{_FSDP} CPUOffloadPolicy FSDPModule FullyShardedDataParallel
            MixedPrecisionPolicy OffloadPolicy fully_shard register_fsdp_forward_method""",
        "distributed.fsdp.api": _FSDP,
        "distributed.fsdp.fully_sharded_data_parallel": f"{_FSDP} FullyShardedDataParallel",
        "distributed.fsdp.sharded_grad_scaler": "ShardedGradScaler",
        "distributed.fsdp.wrap": """ModuleWrapPolicy enable_wrap lambda_auto_wrap_policy
            size_based_auto_wrap_policy transformer_auto_wrap_policy wrap""",
        "distributed.optim": "DistributedOptimizer PostLocalSGDOptimizer ZeroRedundancyOptimizer",
        "distributed.tensor": _DTENSOR,
        "distributed.tensor._utils": "compute_local_shape_and_global_offset",
        "distributed.tensor.parallel": "ColwiseParallel RowwiseParallel parallelize_module",
        "distributed.tensor.placement_types": f"{_PLACEMENTS} _StridedShard",
    },
    "gotensor's ranks only exchange data, by the functions of `distributed`": {
        "_C._distributed_c10d": "Reducer",
        "distributed": "FileStore Store TCPStore",
        f"{_ALGORITHMS}.ddp_comm_hooks.default_hooks": "bf16_compress_hook fp16_compress_hook",
        f"{_ALGORITHMS}.ddp_comm_hooks.post_localSGD_hook": "PostLocalSGDState",
        f"{_ALGORITHMS}.ddp_comm_hooks.powerSGD_hook": "PowerSGDState powerSGD_hook",
        f"{_ALGORITHMS}.join": "Join Joinable",
        f"{_ALGORITHMS}.model_averaging.averagers": "ModelAverager PeriodicModelAverager",
        "distributed.elastic.multiprocessing.errors": "ChildFailedError",
        "distributed.launcher.api": "LaunchConfig elastic_launch",
        "distributed.rpc": "TensorPipeRpcBackendOptions init_rpc rpc_async shutdown",
        "futures": "Future collect_all",
    },
    "gotensor has no symbolic shapes, and only the basics of fx": {
        "": "SymBool SymFloat SymInt",
        "_C": "Graph Value",
        "export": "Dim ExportedProgram export load save",
        "export.decomp_utils": "CustomDecompTable",
        "fx": "Transformer replace_pattern",
        "fx._pytree": "@register_pytree_flatten_spec tree_flatten_spec",
        "fx._symbolic_trace": "ScriptObject",
        "fx.experimental.symbolic_shapes": "GuardOnDataDependentSymNode",
        "fx.passes.infra.pass_base": "PassResult",
        "library": "get_ctx opcheck",
        "_custom_ops": "get_ctx",
    },
    "gotensor records no graph: save the state dict, and export it from PyTorch": {
        "": "PyTorchFileReader ScriptModule",
        "jit": "ScriptFunction",
        "onnx": "ONNXProgram @register_custom_op_symbolic export",
        "onnx.symbolic_helper": "@parse_args",
        "onnx.symbolic_opset11": "select squeeze unsqueeze",
    },
    "gotensor has no quantized tensors": {
        "ao.quantization": f"{_QUANTIZATION} fuse_modules_qat",
        "quantization": _QUANTIZATION,
        "nn.quantized": "FloatFunctional",
    },
    "gotensor compiles no kernels of a program's own": {
        "_higher_order_ops.associative_scan": "associative_scan",
        "library": "triton_op wrap_triton",
        "nn.attention.flex_attention": """AuxRequest BlockMask _DEFAULT_SPARSE_BLOCK_SIZE
            create_block_mask flex_attention""",
    },
    "gotensor has no interface to CUDA graphs: call the code itself": {
        "cuda": "CUDAGraph graph make_graphed_callables",
        "cuda.graphs": "CUDAGraph graph make_graphed_callables",
    },
    "only __torch_function__ can take over a call": {
        "utils._python_dispatch": "TorchDispatchMode",
    },
    "gotensor can't rewrite a function to work without in-place operators": {
        "func": "functionalize",
    },
    "gotensor's profiler records only its own events": {
        "autograd.profiler": "load_nvprof",
        "profiler": "ExecutionTraceObserver",
    },
    "gotensor's benchmarks only time Python code": {
        "utils.benchmark": "CallgrindStats FunctionCounts FuzzedParameter FuzzedTensor Fuzzer",
    },
    "gotensor has no data pipes: use a Dataset": {
        "utils.data": "IterDataPipe MapDataPipe @functional_datapipe",
        "utils.data.datapipes.iter": "Batcher",
        "utils.data.datapipes.iter.combinatorics": "ShufflerIterDataPipe",
        "utils.data.graph_settings": "apply_shuffle_settings",
    },
    "gotensor has no nested tensors, and no sparse layouts but COO, CSR and CSC": {
        "": "jagged sparse_bsc sparse_bsr",
        "ops.aten": "_sparse_mm_reduce_impl",
        "nested": "as_nested_tensor nested_tensor",
    },
    "gotensor has no back end for that device": {
        "mps": "current_allocated_memory get_rng_state recommended_max_memory set_rng_state",
        "xpu": """current_device get_device_name max_memory_allocated memory_allocated
            reset_peak_memory_stats set_device synchronize""",
    },
}
