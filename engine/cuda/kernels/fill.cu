// Sequences and random numbers of E.

struct IotaArgs {
  Global<E> out;
  u64 count, stride;
  // Whether start and step hold integers, or the bits of doubles.
  i64 whole, start, step;
};

KERNEL(iota, IotaArgs) {
  FOR_EACH(i, a.count) {
    a.out[i64(i) * i64(a.stride)] =
        a.whole ? to<E>(i64(u64(a.start) + u64(i) * u64(a.step)))
                : to<E>(fma(double(i), __longlong_as_double(a.step), __longlong_as_double(a.start)));
  }
}

using Real = Choice<Same<E, double>::value, double, float>::Type;

// below_one is uniform in [0, 1).
template <class R> DEVICE R below_one(u64 bits) {
  if constexpr (Same<R, float>::value) return float(u32(bits >> 40)) * 0x1p-24f;
  else return double(bits >> 11) * 0x1p-53;
}

// above_zero is uniform in (0, 1], and fine enough near 0 for its logarithm to have a long tail.
DEVICE Real above_zero(u64 bits) { return Real(bits | 1) * Real(0x1p-64); }

enum Distribution { UNIFORM, NORMAL, EXPONENTIAL, BERNOULLI, INTEGERS };

struct RandomArgs {
  Global<E> out;
  u64 count, seed, offset;
  i64 distribution;
  double first, second;
  u64 low, span;
};

DEVICE E sample(const RandomArgs& a, Bits bits) {
  Real first = Real(a.first), second = Real(a.second);
  switch (a.distribution) {
    case UNIFORM: {
      // Rounding can reach the upper bound, which is excluded.
      E value = to<E>(first + below_one<Real>(bits.low) * (second - first));
      return widen(value) < widen(to<E>(second)) ? value : to<E>(first);
    }
    case NORMAL: {
      Real radius = sqrt(Real(-2) * log(above_zero(bits.low)));
      return to<E>(first + second * radius * cospi(2 * below_one<Real>(bits.high)));
    }
    case EXPONENTIAL: {
      // Never 0, since callers divide by it.
      Real u = lesser(above_zero(bits.low), below_one<Real>(~0ull));
      return to<E>(-log(u) / first);
    }
    case BERNOULLI:
      return to<E>(i64(below_one<double>(bits.low) < a.first));
  }
  if (a.span == 0) return to<E>(i64(a.low + bits.low));
  // The top word of the 128 bits times the span, which has no bias that could be seen.
  u64 middle = bits.low * a.span, carry = middle + __umul64hi(bits.high, a.span) < middle;
  return to<E>(i64(a.low + __umul64hi(bits.low, a.span) + carry));
}

// Each element has a counter of its own, so the numbers don't depend on the grid or the GPU.
KERNEL(draw, RandomArgs) {
  FOR_EACH(i, a.count) a.out[i] = sample(a, philox(a.seed, a.offset + i));
}

struct MaskArgs {
  Global<E> out;
  Dropout dropout;
  // Out is (heads, rows, keys): the rows from first on, of each head's queries.
  u64 count, rows, keys, first, queries;
};

KERNEL(dropout_mask, MaskArgs) {
  FOR_EACH(i, a.count) {
    Index row = i / Index(a.keys), head = row / Index(a.rows);
    u32 k = u32(i - row * Index(a.keys)), q = u32(row - head * Index(a.rows) + a.first);
    a.out[i] = to<E>(i64(a.dropout.square(head * a.queries, q, k) >> (q / 8 % 2 * 2 + k / 8 % 2) & 1));
  }
}
