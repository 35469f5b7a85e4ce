// The race detector's part of a module: the functions that -fsanitize=thread calls at each access.
#include "runtime.h"

// The race detector doesn't watch a function marked RACY.
#define RACY __attribute__((no_sanitize("thread")))

// builtins.h defines these.
extern "C" __attribute__((visibility("default"))) standin::Runtime* standin_runtime;
template <class E> RACY inline E& access(E*);
RACY inline int atomicAdd(int*, int);
RACY inline unsigned long long atomicAdd(unsigned long long*, unsigned long long);
RACY inline float atomicAdd(float*, float);
RACY inline double atomicAdd(double*, double);
RACY inline unsigned atomicCAS(unsigned*, unsigned, unsigned);
RACY inline unsigned long long atomicCAS(unsigned long long*, unsigned long long, unsigned long long);

#ifdef __SANITIZE_THREAD__
// GCC doesn't instrument a plain struct that a call takes from memory or returns into it.
#define WATCHED_COPIES(Element)                                 \
  Element() = default;                                          \
  constexpr Element(decltype(bits) given) : bits(given) {}      \
  constexpr Element(const Element& other) : bits(other.bits) {} \
  Element& operator=(const Element& other) { return bits = other.bits, *this; }

extern "C" {
// A module's uninitialised data is its shared memory, and standin_runtime.
extern __attribute__((visibility("hidden"))) char __bss_start[], _end[];

#define STANDIN_WATCH(at, bytes, writes) \
  if (at != &standin_runtime) standin_runtime->watch((unsigned long)at, bytes, writes, at >= __bss_start && at < _end)
#define STANDIN_HOOKS(bytes)                                                  \
  RACY void __tsan_read##bytes(void* at) { STANDIN_WATCH(at, bytes, false); } \
  RACY void __tsan_write##bytes(void* at) { STANDIN_WATCH(at, bytes, true); }
STANDIN_HOOKS(1) STANDIN_HOOKS(2) STANDIN_HOOKS(4) STANDIN_HOOKS(8) STANDIN_HOOKS(16)
RACY void __tsan_read_range(void* at, long bytes) { STANDIN_WATCH(at, bytes, false); }
RACY void __tsan_write_range(void* at, long bytes) { STANDIN_WATCH(at, bytes, true); }
RACY void __tsan_init() {}

// GCC gives a shared array of watched elements an empty initialiser. Its guard says that this has run.
RACY char __tsan_atomic8_load(void*, int) { return 1; }
int __cxa_guard_acquire(long long*) { return 0; }
void __cxa_guard_release(long long*) noexcept {}
}
#endif
