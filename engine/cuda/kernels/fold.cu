// The ways to combine elements. OP is a device.Fold.

enum Fold { SUM, PRODUCT, MAX, MIN };

template <class T> DEVICE T identity() {
  if constexpr (OP == MAX) return lowest<T>();
  else if constexpr (OP == MIN) return highest<T>();
  else return T(OP == PRODUCT);
}

// beats reports whether a is the better candidate for MAX or MIN. NaN beats every number.
template <class T> DEVICE bool beats(T a, T b) {
  return (OP == MAX ? a > b : a < b) || (is_nan(a) && !is_nan(b));
}

template <class T> DEVICE T combine(T a, T b) {
  if constexpr (OP == MAX || OP == MIN) return beats(b, a) ? b : a;
  // Integers wrap, which C++ promises for unsigned ones only.
  else if constexpr (Same<T, i64>::value) return T(OP == SUM ? u64(a) + u64(b) : u64(a) * u64(b));
  else return OP == SUM ? a + b : a * b;
}
