// PTX instructions that CUDA C has no function for without a header. The stand-in has a twin of each.
#ifdef __CUDACC_RTC__

constexpr bool HAS_TENSOR_CORES = __CUDA_ARCH__ >= 800;

#define MMA(shape, type)                                                                                  \
  asm volatile("mma.sync.aligned." shape ".row.col.f32." type "." type ".f32 "                            \
               "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                          \
               : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])                                           \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))

// multiply_halves is a warp's mma.m16n8k16, of halves or brain floats, which adds to four floats in each lane.
template <bool BRAIN> DEVICE void multiply_halves(float (&c)[4], const u32 (&a)[4], const u32 (&b)[2]) {
  if constexpr (BRAIN) MMA("m16n8k16", "bf16");
  else MMA("m16n8k16", "f16");
}

// multiply_tf32 is mma.m16n8k8. It ignores the last 13 bits of each factor.
DEVICE void multiply_tf32(float (&c)[4], const u32 (&a)[4], const u32 (&b)[2]) { MMA("m16n8k8", "tf32"); }
#undef MMA

// round_pair returns two floats as halves or brain floats in one word.
template <bool BRAIN> DEVICE u32 round_pair(float low, float high) {
  u32 word;
  if constexpr (BRAIN) asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
  else asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
  return word;
}

// load_square is a warp's ldmatrix of 16×16 two-byte elements in shared memory, as four 8×8 quarters in reading
// order. Lane 4g + t gets elements 2t and 2t + 1 of each quarter's row g, or if TRANSPOSED, of its column g.
template <bool TRANSPOSED, class H> DEVICE void load_square(u32 (&words)[4], const H* corner, int pitch) {
  int lane = threadIdx.x % 32;
  u32 row = __cvta_generic_to_shared(corner + (lane / 16 * 8 + lane % 8) * pitch + (lane & 8));
#define LOAD(form)                                                                     \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" form ".shared.b16 {%0, %1, %2, %3}, [%4];" \
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3]) : "r"(row) : "memory")
  if constexpr (TRANSPOSED) LOAD(".trans");
  else LOAD("");
#undef LOAD
}

// start_copy moves 16 aligned bytes to shared memory, or zeros if they aren't present. They are there after await_copies.
DEVICE void start_copy(void* to, const void* from, bool present) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(u32(__cvta_generic_to_shared(to))), "l"(from), "r"(present ? 16 : 0) : "memory");
#else
  *(uint4*)to = present ? *(const uint4*)from : uint4{};
#endif
}

DEVICE void await_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

// unhoisted returns its argument. What is calculated from that stays inside its loop, and so holds no registers between turns.
DEVICE u32 unhoisted(u32 x) {
  asm volatile("mov.b32 %0, %0;" : "+r"(x));
  return x;
}

// quick_exp2 is one instruction. It is within 2 ulp, and gives 0 for what would be subnormal.
DEVICE float quick_exp2(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
#endif

DEVICE double quick_exp2(double x) { return exp2(x); }
