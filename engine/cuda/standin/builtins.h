// Host twins of what NVRTC gives a kernel without a header, and of the device-only parts of the prelude and of instructions.cu.
// Only the overloads that CUDA has are here.
#include "runtime.h"

#define STANDIN_EXPORT extern "C" __attribute__((visibility("default")))

extern "C" {
__attribute__((visibility("default"))) standin::Runtime* standin_runtime;
}

#define __device__
#define __forceinline__ inline
// One block runs at a time.
#define __shared__ static
#define threadIdx (standin_runtime->thread)
#define blockIdx (standin_runtime->block)
#define gridDim (standin_runtime->grid)
#define __syncthreads() standin_runtime->barrier(__LINE__)
#define __syncwarp() (void)standin_runtime->shuffle(~0u, 0, 0)
#define memcpy __builtin_memcpy

#define ENTRY(name, Args)                                                                 \
  static void name##_body(const Args& a);                                                 \
  static void name##_run(const void* parameters) { name##_body(*(const Args*)parameters); } \
  STANDIN_EXPORT const standin::Entry name##_entry = {sizeof(Args), THREADS, name##_run}; \
  static void name##_body(const Args& a)

template <class E> inline E& access(E* address) {
  return *(E*)standin_runtime->access((unsigned long)address, sizeof(E), alignof(E));
}

using standin::float_to_half;
using standin::half_to_float;

inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline unsigned __umulhi(unsigned x, unsigned y) { return (unsigned long)x * y >> 32; }
inline unsigned long long __umul64hi(unsigned long long x, unsigned long long y) { return (unsigned __int128)x * y >> 64; }
inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline void __threadfence_system() {}

#define STANDIN_SHUFFLE(V)                                       \
  inline V __shfl_xor_sync(unsigned mask, V value, int bit) {    \
    unsigned long word = 0;                                      \
    memcpy(&word, &value, sizeof value);                         \
    word = standin_runtime->shuffle(mask, word, bit);            \
    memcpy(&value, &word, sizeof value);                         \
    return value;                                                \
  }
STANDIN_SHUFFLE(float) STANDIN_SHUFFLE(double) STANDIN_SHUFFLE(long long)

// Threads take turns, so any operation is atomic.
#define STANDIN_ADD(V) inline V atomicAdd(V* at, V term) { V old = *at; *at += term; return old; }
#define STANDIN_SWAP(V) \
  inline V atomicCAS(V* at, V expected, V value) { V old = *at; if (old == expected) *at = value; return old; }
STANDIN_ADD(int) STANDIN_ADD(unsigned long long) STANDIN_ADD(float) STANDIN_ADD(double)
STANDIN_SWAP(unsigned) STANDIN_SWAP(unsigned long long)

#define STANDIN_UNARY(name)                                      \
  inline float name(float x) { return __builtin_##name##f(x); }  \
  inline double name(double x) { return __builtin_##name(x); }
#define STANDIN_BINARY(name)                                                 \
  inline float name(float x, float y) { return __builtin_##name##f(x, y); }  \
  inline double name(double x, double y) { return __builtin_##name(x, y); }
STANDIN_UNARY(acos) STANDIN_UNARY(acosh) STANDIN_UNARY(asin) STANDIN_UNARY(asinh) STANDIN_UNARY(atan)
STANDIN_UNARY(atanh) STANDIN_UNARY(ceil) STANDIN_UNARY(cos) STANDIN_UNARY(cosh) STANDIN_UNARY(erf)
STANDIN_UNARY(erfc) STANDIN_UNARY(exp) STANDIN_UNARY(exp2) STANDIN_UNARY(expm1) STANDIN_UNARY(fabs)
STANDIN_UNARY(floor) STANDIN_UNARY(lgamma) STANDIN_UNARY(log) STANDIN_UNARY(log10) STANDIN_UNARY(log1p)
STANDIN_UNARY(log2) STANDIN_UNARY(rint) STANDIN_UNARY(sin) STANDIN_UNARY(sinh) STANDIN_UNARY(sqrt)
STANDIN_UNARY(tan) STANDIN_UNARY(tanh) STANDIN_UNARY(trunc)
STANDIN_BINARY(atan2) STANDIN_BINARY(copysign) STANDIN_BINARY(fmax) STANDIN_BINARY(fmod) STANDIN_BINARY(hypot) STANDIN_BINARY(pow)

inline float fma(float x, float y, float z) { return __builtin_fmaf(x, y, z); }
inline double fma(double x, double y, double z) { return __builtin_fma(x, y, z); }
inline double cospi(double x) { return cos(x * 3.141592653589793); }
inline float cospi(float x) { return cospi(double(x)); }
inline double sinpi(double x) { return sin(x * 3.141592653589793); }
#define __sinf sin
#define __cosf cos

inline double erfinv(double y) {
  double size = fabs(y), x = 0;
  if (!(size < 1)) return size == 1 ? y * __builtin_inf() : __builtin_nan("");
  // erf is concave above 0, so Newton's method climbs to the root without passing it.
  for (int step = 0; step < 60; step++) {
    double shortfall = size < 0.5 ? size - erf(x) : erfc(x) - (1 - size);
    x += shortfall * 0.886226925452758 * exp(x * x);
  }
  return copysign(x, y);
}
inline float erfinv(float y) { return erfinv(double(y)); }

constexpr bool HAS_TENSOR_CORES = true;

// multiply_fragments follows the PTX manual's "Matrix Fragments" for an mma of K terms. A register has PER_WORD of
// them, and term returns one from a word's bits.
template <int PER_WORD, class Term> inline void multiply_fragments(float (&c)[4], const unsigned (&a)[4], const unsigned (&b)[2], Term term) {
  constexpr int K = 8 * PER_WORD;
  unsigned lane = threadIdx.x % 32;
  float left[2][K], right[K][8];
  auto from = [&](unsigned other, const unsigned* pair, auto place) {
    unsigned long words = standin_runtime->shuffle(~0u, pair[0] | (unsigned long)pair[1] << 32, other ^ lane);
    for (int i = 0; i < 2 * PER_WORD; i++) place(i / PER_WORD, other % 4 * PER_WORD + i % PER_WORD) = term(words >> 32 / PER_WORD * i);
  };
  for (unsigned bits = 0; bits < 32; bits++) {
    unsigned other = lane ^ bits;
    from(other, b, [&](int word, int k) -> float& { return right[K / 2 * word + k][other / 4]; });
    for (int half = 0; half < 2 && bits < 4; half++) {
      from(other, a + 2 * half, [&](int word, int k) -> float& { return left[word][K / 2 * half + k]; });
    }
  }
  for (int i = 0; i < 4; i++) {
    for (int k = 0; k < K; k++) c[i] += left[i / 2][k] * right[k][lane % 4 * 2 + i % 2];
  }
}

template <bool BRAIN> inline void multiply_halves(float (&c)[4], const unsigned (&a)[4], const unsigned (&b)[2]) {
  multiply_fragments<2>(c, a, b, [](unsigned short bits) { return BRAIN ? __uint_as_float(unsigned(bits) << 16) : half_to_float(bits); });
}

inline void multiply_tf32(float (&c)[4], const unsigned (&a)[4], const unsigned (&b)[2]) {
  multiply_fragments<1>(c, a, b, [](unsigned bits) { return __uint_as_float(bits & ~0x1fffu); });
}

template <bool BRAIN> inline unsigned round_pair(float low, float high) {
  auto rounded = [](float x) -> unsigned {
    unsigned bits = __float_as_uint(x);
    return !BRAIN || x != x ? float_to_half(x) : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  };
  return rounded(low) | rounded(high) << 16;
}

template <bool TRANSPOSED, class H> inline void load_square(unsigned (&words)[4], const H* corner, int pitch) {
  __syncwarp();
  int line = threadIdx.x % 32 / 4, place = threadIdx.x % 4 * 2;
  for (int i = 0; i < 4; i++) {
    const H* low = corner + i / 2 * 8 * pitch + i % 2 * 8 + (TRANSPOSED ? place * pitch + line : line * pitch + place);
    words[i] = low->bits | unsigned(low[TRANSPOSED ? pitch : 1].bits) << 16;
  }
}

// The copy is done at once.
inline void start_copy(void* to, const void* from, bool present) {
  struct alignas(16) Piece { unsigned long low, high; };
  *(Piece*)to = present ? access((Piece*)from) : Piece{};
}
inline void await_copies() {}

inline unsigned unhoisted(unsigned x) { return x; }
inline float quick_exp2(float x) { return x < -126 ? 0 : exp2(x); }
