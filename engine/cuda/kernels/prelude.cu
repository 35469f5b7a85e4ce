// What every family builds on. A module is this file, then the names that select a variant (its
// element types, Index and so on), then the family's files. NVRTC has no headers, so none is used.
//
// A kernel takes one struct of 64-bit words, which its Go caller fills in order.

using u8 = unsigned char;
using i8 = signed char;
using i16 = short;
using i32 = int;
using u32 = unsigned;
using i64 = long long;
using u64 = unsigned long long;

constexpr u32 THREADS = 256;
constexpr i64 GREATEST = 0x7fffffffffffffff;
constexpr i64 LEAST = -GREATEST - 1;

#define DEVICE __device__ __forceinline__

// The host stand-in has its own twins of these four, and of CUDA's built-in functions.
#ifdef __CUDACC_RTC__
#define ENTRY(name, Args) extern "C" __global__ void __launch_bounds__(THREADS) name(const Args a)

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

struct Bool { u8 bits; };
struct Half { unsigned short bits; };
struct Brain { unsigned short bits; };

template <class A, class B> struct Same { static constexpr bool value = false; };
template <class A> struct Same<A, A> { static constexpr bool value = true; };

template <bool First, class A, class B> struct Choice { using Type = A; };
template <class A, class B> struct Choice<false, A, B> { using Type = B; };

// widen gives an element's exact value in its compute type.
DEVICE i64 widen(Bool x) { return x.bits != 0; }
DEVICE i64 widen(u8 x) { return x; }
DEVICE i64 widen(i8 x) { return x; }
DEVICE i64 widen(i16 x) { return x; }
DEVICE i64 widen(i32 x) { return x; }
DEVICE i64 widen(i64 x) { return x; }
DEVICE float widen(Half x) { return half_to_float(x.bits); }
DEVICE float widen(Brain x) { return __uint_as_float(u32(x.bits) << 16); }
DEVICE float widen(float x) { return x; }
DEVICE double widen(double x) { return x; }

template <class E> using Compute = decltype(widen(E()));

// A GPU saturates where x86 gives the least integer, and results must not depend on the device.
DEVICE i64 to_integer(i64 x) { return x; }
DEVICE i64 to_integer(float x) { return x >= -0x1p63f && x < 0x1p63f ? i64(x) : LEAST; }
DEVICE i64 to_integer(double x) { return x >= -0x1p63 && x < 0x1p63 ? i64(x) : LEAST; }

DEVICE Brain to_brain(float x) {
  u32 bits = __float_as_uint(x);
  return {(unsigned short)(x != x ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16)};
}

// to converts between any two element types.
template <class To, class From> DEVICE To to(From element) {
  Compute<From> x = widen(element);
  if constexpr (Same<To, Bool>::value) return Bool{x != 0};
  else if constexpr (Same<To, Half>::value) return Half{float_to_half(float(x))};
  else if constexpr (Same<To, Brain>::value) return to_brain(float(x));
  else if constexpr (Same<Compute<To>, i64>::value) return To(to_integer(x));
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

// Fault is where kernels report bad data. It is host memory, which a synchronisation reads.
struct Fault { u64 claimed, kind; i64 index, dim, size; };
enum FaultKind { BAD_INDEX = 1, DIVISION_BY_ZERO };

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
