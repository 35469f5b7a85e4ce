// Chains and reductions as one kernel. STAGES calls a macro with the name of each one's namespace.

struct NestArgs {
  u64 rows, rows_per_span;
#define STAGE_FIELD(name) name::Stage name##_stage;
  STAGES(STAGE_FIELD)
};

KERNEL(nest, NestArgs) {
  __shared__ u64 memory[SHARED_WORDS];
  Index step = Index(a.rows_per_span);
  for (Index number = blockIdx.x; number * step < Index(a.rows); number += gridDim.x) {
    Span span = {number, number * step, lesser(step, Index(a.rows) - number * step), memory};
#define RUN_STAGE(name) a.name##_stage.run(span); __syncthreads();
    STAGES(RUN_STAGE)
  }
}
