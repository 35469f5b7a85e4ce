// Host twins of what NVRTC gives a kernel without a header, and of the prelude's device-only part.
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
STANDIN_BINARY(atan2) STANDIN_BINARY(copysign) STANDIN_BINARY(fmod) STANDIN_BINARY(hypot) STANDIN_BINARY(pow)

inline float fma(float x, float y, float z) { return __builtin_fmaf(x, y, z); }
inline double fma(double x, double y, double z) { return __builtin_fma(x, y, z); }
inline double cospi(double x) { return cos(x * 3.141592653589793); }
inline float cospi(float x) { return cospi(double(x)); }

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

// This follows the PTX manual's "Matrix Fragments for mma.m16n8k16 with floating point type".
template <bool BRAIN> inline void multiply_tiles(float& c0, float& c1, float& c2, float& c3, const unsigned (&a)[4], const unsigned (&b)[2]) {
  unsigned lane = threadIdx.x % 32;
  float left[2][16], right[16][8];
  auto from = [&](unsigned other, const unsigned* pair, auto place) {
    unsigned long word = standin_runtime->shuffle(~0u, pair[0] | (unsigned long)pair[1] << 32, other ^ lane);
    for (int i = 0; i < 4; i++) {
      unsigned short bits = word >> 16 * i;
      place(i) = BRAIN ? __uint_as_float(unsigned(bits) << 16) : half_to_float(bits);
    }
  };
  for (unsigned bits = 0; bits < 32; bits++) {
    unsigned other = lane ^ bits, group = other >> 2, first = other % 4 * 2;
    from(other, b, [&](int i) -> float& { return right[first + (i & 1) + (i >= 2 ? 8 : 0)][group]; });
    for (int half = 0; half < 2 && bits < 4; half++) {
      from(other, a + 2 * half, [&](int i) -> float& { return left[i >= 2][first + (i & 1) + 8 * half]; });
    }
  }
  float* c[] = {&c0, &c1, &c2, &c3};
  for (int i = 0; i < 4; i++) {
    for (int k = 0; k < 16; k++) *c[i] += left[i >= 2][k] * right[k][lane % 4 * 2 + (i & 1)];
  }
}
