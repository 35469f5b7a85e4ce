// What the stand-in and the kernels that it compiles share. It includes nothing, to compile quickly.
#pragma once

namespace standin {

struct Coordinate { unsigned x; };

// Runtime serves the thread that is running.
struct Runtime {
  Coordinate thread, block, grid;
  void* (*access)(unsigned long address, unsigned long bytes, unsigned long alignment);
  void (*barrier)(int line);
  unsigned long (*shuffle)(unsigned mask, unsigned long value, unsigned bit);
  void (*watch)(unsigned long address, unsigned long bytes, bool writes, bool shared);
};

// A module exports an Entry for each kernel, under the kernel's name.
struct Entry {
  unsigned long parameter_bytes;
  unsigned max_threads;
  void (*run)(const void* parameters);
};

inline float half_to_float(unsigned short bits) {
  int exponent = bits >> 10 & 31, fraction = bits & 1023;
  float size = exponent == 31 ? (fraction ? __builtin_nanf("") : __builtin_inff())
               : exponent     ? __builtin_ldexpf(1024 + fraction, exponent - 25)
                              : __builtin_ldexpf(fraction, -24);
  return bits >> 15 ? -size : size;
}

inline unsigned short float_to_half(float value) {
  if (value != value) return 0x7fff;
  unsigned sign = __builtin_signbit(value) ? 0x8000 : 0;
  float size = __builtin_fabsf(value);
  if (size >= 65520) return sign | 0x7c00;
  int exponent = size < 0x1p-14f ? -14 : __builtin_ilogbf(size);
  // A fraction that rounds up to 2 carries into the exponent.
  return sign | (((exponent + 14) << 10) + int(__builtin_rintf(__builtin_ldexpf(size, 10 - exponent))));
}

}  // namespace standin
