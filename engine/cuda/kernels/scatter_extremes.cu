// Scatters by the greatest or the least element. The order of candidates is total, so atomics leave the same in every run.

// replaces puts NaN before every number, and tells zeros by their signs.
template <class T> DEVICE bool replaces(T value, T held, bool greatest) {
  if constexpr (!Same<T, i64>::value) {
    if (is_nan(value) || is_nan(held)) return !is_nan(held);
    if (value == held) {
      value = copysign(T(1), value);
      held = copysign(T(1), held);
    }
  }
  return greatest ? value > held : value < held;
}

// A small element is swapped as part of the aligned word around it.
RACY DEVICE void compete(Global<E> target, E value, bool greatest) {
  using Bits = Choice<sizeof(E) == 8, u64, u32>::Type;
  constexpr Bits MASK = ~Bits(0) >> 8 * (sizeof(Bits) - sizeof(E));
  u32 skew = u64(target.address) % sizeof(Bits), shift = 8 * skew;
  Bits* word = &Global<Bits>{(Bits*)(u64(target.address) - skew)}[0];
  // Every NaN becomes the same one.
  if (is_nan(widen(value))) value = to<E>(__uint_as_float(NAN_BITS));
  Bits offered = 0;
  memcpy(&offered, &value, sizeof(E));
  for (Bits seen = *word;;) {
    Bits bits = seen >> shift;
    E held;
    memcpy(&held, &bits, sizeof(E));
    if (!replaces(widen(value), widen(held), greatest)) return;
    Bits found = atomicCAS(word, seen, (seen & ~(MASK << shift)) | offered << shift);
    if (found == seen) return;
    seen = found;
  }
}

DEVICE void scatter_extremes(const IndexArgs& a, bool greatest) {
  each_place(a, [&](Index dense, i64 place) {
    if (place != LEAST) compete(a.indexed + place, a.dense[dense], greatest);
  });
}

KERNEL(scatter_greatest, IndexArgs) { scatter_extremes(a, true); }

KERNEL(scatter_least, IndexArgs) { scatter_extremes(a, false); }
