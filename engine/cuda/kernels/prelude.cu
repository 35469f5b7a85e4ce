// What every family builds on. A module is this file, then the names that select a variant (its
// element types, Index and so on), then the family's files. NVRTC has no headers, so none is used.
//
// A kernel takes one struct of 64-bit words, which its Go caller fills in order.

using u8 = unsigned char;
using i8 = signed char;
using i16 = short;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned;
using i64 = long long;
using u64 = unsigned long long;

constexpr i64 GREATEST = 0x7fffffffffffffff;
constexpr i64 LEAST = -GREATEST - 1;

#define DEVICE __device__ __forceinline__

// The host stand-in has its own twins of these, and of CUDA's built-in functions.
#ifdef __CUDACC_RTC__
// The compiler keeps to the registers that let RESIDENT_BLOCKS share a multiprocessor. Left alone, it spills some to fit more.
#define ENTRY(name, Args) extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS) name(const Args a)

template <class E> DEVICE E& access(E* address) { return *address; }

DEVICE float half_to_float(unsigned short bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

DEVICE unsigned short float_to_half(float value) {
  unsigned short bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}
#endif

#define KERNEL(name, Args)                                                \
  static_assert(sizeof(Args) <= 4096, "the parameters exceed the limit"); \
  ENTRY(name, Args)

// Global is an array in device memory. The stand-in checks each access to one.
template <class E> struct Global {
  E* address;

  DEVICE E& operator[](i64 i) const { return access(address + i); }
  DEVICE Global operator+(i64 i) const { return {address + i}; }
  DEVICE explicit operator bool() const { return address != nullptr; }
  template <class Other> DEVICE Global<Other> as() const { return {(Other*)address}; }
};

// Word pads a parameter to 64 bits.
template <class V> struct alignas(8) Word { V value; };

// The stand-in's race detector needs to see an element being copied.
#ifndef WATCHED_COPIES
#define WATCHED_COPIES(Element)
#endif

struct Bool { u8 bits; WATCHED_COPIES(Bool) };
struct Half { unsigned short bits; WATCHED_COPIES(Half) };
struct Brain { unsigned short bits; WATCHED_COPIES(Brain) };
// Float8's parameters are the fields of dtype.InternalFloat8. Power is float8_e8m0fnu.
template <u32 FRACTION, u32 BIAS, u32 LARGEST, u32 BEYOND> struct Float8 { u8 bits; WATCHED_COPIES(Float8) };
// These names have no commas, so they can be a macro's argument.
using E4M3 = Float8<3, 7, 0x7e, 0x7e>;
using E4M3UZ = Float8<3, 8, 0x7f, 0x80>;
using E5M2 = Float8<2, 15, 0x7b, 0x7c>;
using E5M2UZ = Float8<2, 16, 0x7f, 0x80>;
struct Power { u8 bits; WATCHED_COPIES(Power) };

template <class A, class B> struct Same { static constexpr bool value = false; };
template <class A> struct Same<A, A> { static constexpr bool value = true; };

template <bool First, class A, class B> struct Choice { using Type = A; };
template <class A, class B> struct Choice<false, A, B> { using Type = B; };

// widen gives an element's exact value in its compute type, except that a u64 only keeps its bits.
DEVICE i64 widen(Bool x) { return x.bits != 0; }
DEVICE i64 widen(u8 x) { return x; }
DEVICE i64 widen(u16 x) { return x; }
DEVICE i64 widen(u32 x) { return x; }
DEVICE i64 widen(u64 x) { return i64(x); }
DEVICE i64 widen(i8 x) { return x; }
DEVICE i64 widen(i16 x) { return x; }
DEVICE i64 widen(i32 x) { return x; }
DEVICE i64 widen(i64 x) { return x; }
DEVICE float widen(Half x) { return half_to_float(x.bits); }
DEVICE float widen(Brain x) { return __uint_as_float(u32(x.bits) << 16); }
DEVICE float widen(float x) { return x; }
DEVICE double widen(double x) { return x; }

constexpr u32 INFINITY_BITS = 0x7f800000, NAN_BITS = 0x7fc00000, UNSIGNED_NAN = 0x80;

DEVICE float widen(Power x) { return __uint_as_float(x.bits == 0xff ? NAN_BITS : x.bits == 0 ? 1u << 22 : u32(x.bits) << 23); }

template <u32 FRACTION, u32 BIAS, u32 LARGEST, u32 BEYOND> DEVICE float widen(Float8<FRACTION, BIAS, LARGEST, BEYOND> x) {
  u32 sign = u32(x.bits & 0x80) << 24, size = x.bits & 0x7f;
  if (BEYOND == UNSIGNED_NAN && x.bits == UNSIGNED_NAN) return __uint_as_float(NAN_BITS);
  if (size > LARGEST) return __uint_as_float(sign | (size == BEYOND ? INFINITY_BITS : NAN_BITS));
  if (size >= 1u << FRACTION) return __uint_as_float(sign | ((size << (23 - FRACTION)) + ((127 - BIAS) << 23)));
  return __uint_as_float(sign | __float_as_uint(float(size) * __uint_as_float((128 - BIAS - FRACTION) << 23)));
}

template <class E> using Compute = decltype(widen(E()));

// A GPU saturates where x86 gives the least integer, and results must not depend on the device.
DEVICE i64 to_integer(i64 x) { return x; }
DEVICE i64 to_integer(float x) { return x >= -0x1p63f && x < 0x1p63f ? i64(x) : LEAST; }
DEVICE i64 to_integer(double x) { return x >= -0x1p63 && x < 0x1p63 ? i64(x) : LEAST; }

DEVICE Brain to_brain(float x) {
#if __CUDA_ARCH__ >= 800
  // The conversion of a pair is quicker than that of one number.
  u32 pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %1;" : "=r"(pair) : "f"(x));
  return {(unsigned short)pair};
#else
  u32 bits = __float_as_uint(x);
  return {(unsigned short)(x != x ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16)};
#endif
}

DEVICE u64 to_unsigned(i64 x) { return u64(x); }
DEVICE u64 to_unsigned(double x) { return x >= 0x1p63 ? u64(to_integer(x - 0x1p63)) ^ u64(LEAST) : u64(to_integer(x)); }
DEVICE u64 to_unsigned(float x) { return to_unsigned(double(x)); }

// These two are dtype.InternalFloat8.Round. The first argument only selects the type.
DEVICE Power to_byte(Power, float x) {
  u32 size = __float_as_uint(x) & 0x7fffffff, rounded = (size + (1u << 22)) >> 23;
  return {u8(size <= 1u << 22 ? 0 : rounded > 0xff ? 0xff : rounded)};
}

template <u32 FRACTION, u32 BIAS, u32 LARGEST, u32 BEYOND>
DEVICE Float8<FRACTION, BIAS, LARGEST, BEYOND> to_byte(Float8<FRACTION, BIAS, LARGEST, BEYOND>, float x) {
  constexpr u32 DROPPED = 23 - FRACTION, PIVOT = (128 - BIAS + DROPPED) << 23;
  u32 sign = __float_as_uint(x) >> 24 & 0x80, size = __float_as_uint(x) & 0x7fffffff;
  u32 code = size < (128 - BIAS) << 23
                 ? __float_as_uint(__uint_as_float(size) + __uint_as_float(PIVOT)) - PIVOT
                 : (size - ((127 - BIAS) << 23) + (1u << (DROPPED - 1)) - 1 + (size >> DROPPED & 1)) >> DROPPED;
  if (BEYOND != UNSIGNED_NAN && size > INFINITY_BITS) return {u8(sign | 0x7f)};
  if (BEYOND == UNSIGNED_NAN && code == 0) return {0};
  return {u8(sign | (code > LARGEST ? BEYOND : code))};
}

// to converts between any two element types.
template <class To, class From> DEVICE To to(From element) {
  [[maybe_unused]] Compute<From> x = widen(element);
  if constexpr (Same<To, From>::value && !Same<To, Bool>::value) return element;
  else if constexpr (Same<From, u64>::value && !Same<Compute<To>, i64>::value) return to<To>(Compute<To>(element));
  else if constexpr (Same<To, Bool>::value) return Bool{x != 0};
  else if constexpr (Same<To, Half>::value) return Half{float_to_half(float(x))};
  else if constexpr (Same<To, Brain>::value) return to_brain(float(x));
  else if constexpr (Same<To, u64>::value) return to_unsigned(x);
  else if constexpr (Same<Compute<To>, i64>::value) return To(to_integer(x));
  else if constexpr (sizeof(To) == 1) return to_byte(To(), float(x));
  else return To(x);
}

// The extremes of a compute type.
template <class T> DEVICE T highest() {
  if constexpr (Same<T, i64>::value) return GREATEST;
  else return T(__uint_as_float(0x7f800000));
}

template <class T> DEVICE T lowest() {
  if constexpr (Same<T, i64>::value) return LEAST;
  else return -highest<T>();
}

template <class T> DEVICE bool is_nan(T x) { return x != x; }
template <class T> DEVICE T lesser(T a, T b) { return b < a ? b : a; }

// each_below calls visit with each number below N, unrolled, so that arrays which it indexes stay in registers.
template <int N, class Visit> DEVICE void each_below(Visit visit) {
#pragma unroll
  for (int k = 0; k < N; k++) visit(k);
}

// Fault is where kernels report bad data. It is host memory, which a synchronisation reads.
struct Fault { u64 claimed, kind; i64 index, dim, size; };
enum FaultKind { BAD_INDEX = 1, DIVISION_BY_ZERO, FALSE_CLAIM };

// report keeps the first fault only, and sets its kind last so that the host never sees a part.
DEVICE void report(Global<Fault> faults, FaultKind kind, i64 index = 0, i64 dim = 0, i64 size = 0) {
  Fault& fault = faults[0];
  // Atomics queue up across the bus, so look first.
  if (*(volatile u64*)&fault.claimed != 0 || atomicCAS(&fault.claimed, 0ull, 1ull) != 0) return;
  fault.index = index;
  fault.dim = dim;
  fault.size = size;
  __threadfence_system();
  fault.kind = kind;
}
