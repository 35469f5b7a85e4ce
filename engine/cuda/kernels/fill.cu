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

// OP is a device.Distribution, plus WIDE_DRAWS if a number takes two words of bits.
enum Distribution { UNIFORM, NORMAL, EXPONENTIAL, BERNOULLI, INTEGERS };
constexpr int WIDE_DRAWS = 8, DISTRIBUTION = OP % WIDE_DRAWS, DRAWS = OP & WIDE_DRAWS ? 2 : 4;

// fraction is draw k's place in (0, 1], times a scale, as cuRAND rounds it.
DEVICE Real fraction(const Bits& bits, int k, Real scale = 1) {
  if constexpr (DRAWS == 4) return fma(Real(bits.words[k]), Real(0x1p-32) * scale, Real(0x1p-33) * scale);
  else return fma(Real(bits.words[2 * k] ^ u64(bits.words[2 * k + 1]) << 21), Real(0x1p-53) * scale, Real(0x1p-54) * scale);
}

// wave is the sine, for an even draw, or the cosine of the angle that a pair of draws shares (Box and Muller).
DEVICE float wave(const Bits& bits, int k, float) {
  float angle = fraction(bits, k | 1, 6.2831855f);
  return k % 2 ? __cosf(angle) : __sinf(angle);
}
DEVICE double wave(const Bits& bits, int k, double) { return k % 2 ? cospi(double(fraction(bits, 1, 2))) : sinpi(double(fraction(bits, 1, 2))); }

// Numbers come from the same bits as PyTorch's on the same GPU: see fill.go.
struct RandomArgs {
  Global<E> out;
  u64 count, counters, seed, first_turn;
  Divisor sequences;
  u64 run;
  Word<Real> first, second;
  u64 low, span;

  DEVICE E sample(const Bits& bits, int k) const {
    Real a = first.value, b = second.value;
    if constexpr (DISTRIBUTION == UNIFORM) {
      // Rounding can reach the upper bound, which is excluded.
      Real from = widen(to<E>(a)), until = widen(to<E>(b));
      E value = to<E>(fma(fraction(bits, k), widen(to<E>(until - from)), from));
      return widen(value) < until ? value : to<E>(a);
    } else if constexpr (DISTRIBUTION == NORMAL) {
      return to<E>(fma(wave(bits, k, a) * sqrt(-2 * log(fraction(bits, k & ~1))), b, a));
    } else if constexpr (DISTRIBUTION == EXPONENTIAL) {
      // Never 0, since callers divide by it.
      return to<E>(-1 / a * lesser(log(fraction(bits, k)), sizeof(Real) == 4 ? Real(-0x1p-24) : Real(-0x1p-53)));
    } else if constexpr (DISTRIBUTION == BERNOULLI) {
      return to<E>(i64(fraction(bits, k) < a || a == 1));
    } else if constexpr (DRAWS == 4) {
      return to<E>(i64(low + bits.words[k] % u32(span)));
    } else {
      auto pair = [k](const Bits& from) { return u64(from.words[2 * k]) << 32 | from.words[2 * k + 1]; };
      // The last, incomplete round of a huge span would favour small numbers, so a word from there is drawn again.
      u64 word = pair(bits);
      while (span > u64(1) << 60 && word - word % span > -span) word = pair(philox(seed, word, ~0u));
      return to<E>(i64(span == 0 ? word : low + word % span));
    }
  }
};

KERNEL(draw, RandomArgs) {
  FOR_EACH(i, a.counters) {
    Index turn = i, sequence = a.sequences.peel(turn), sequences = a.sequences.size, run = a.run;
    Bits bits = philox(a.seed, a.first_turn + turn, sequence);
    // A run of 8 takes two turns.
    Index first = run == 1 ? turn * DRAWS * sequences + sequence : run == 8 ? (turn / 2 * sequences + sequence) * 8 + turn % 2 * 4 : i * run;
    each_below<DRAWS>([&](int k) {
      Index at = first + k * (run == 1 ? sequences : 1);
      if (at < Index(a.count) && (run == 1 || k < run)) a.out[at] = a.sample(bits, k);
    });
  }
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
