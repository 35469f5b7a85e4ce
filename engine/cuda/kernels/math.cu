// The functions that a pointwise formula may call: twins of those in engine/cpu/math.go.

template <class T> DEVICE T gt_where(bool condition, T a, T b) { return condition ? a : b; }

template <class T> DEVICE bool gt_isnan(T x) { return is_nan(x); }

template <class T> DEVICE bool gt_isinf(T x) {
  return !Same<T, i64>::value && (x == highest<T>() || x == lowest<T>());
}

template <class T> DEVICE T gt_maximum(T a, T b) { return a > b || is_nan(a) ? a : b; }
template <class T> DEVICE T gt_minimum(T a, T b) { return a < b || is_nan(a) ? a : b; }

#define UNARY(name) template <class T> DEVICE T gt_##name(T x) { return name(x); }
#define BINARY(name) template <class T> DEVICE T gt_##name(T x, T y) { return name(x, y); }

UNARY(acos) UNARY(asin) UNARY(atan) UNARY(ceil) UNARY(cos) UNARY(cosh)
UNARY(erf) UNARY(erfc) UNARY(erfinv) UNARY(exp) UNARY(expm1) UNARY(floor)
UNARY(log) UNARY(log10) UNARY(log1p) UNARY(log2) UNARY(rint) UNARY(sin)
UNARY(sinh) UNARY(sqrt) UNARY(tan) UNARY(tanh) UNARY(trunc)
BINARY(atan2) BINARY(copysign) BINARY(fmod) BINARY(hypot) BINARY(pow)

template <class T> DEVICE T gt_abs(T x) { return fabs(x); }

template <class T> DEVICE T gt_floored(T rest, T divisor) {
  return rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest;
}

template <class T> DEVICE T gt_floordiv(T x, T y) {
  if (y == 0) return x / y;
  T rest = fmod(x, y), quotient = (x - rest) / y;
  if (rest != 0 && (rest < 0) != (y < 0)) quotient -= 1;
  if (quotient == 0) return copysign(T(0), x / y);
  T whole = floor(quotient);
  return quotient - whole > T(0.5) ? whole + 1 : whole;
}

DEVICE i64 checked_quotient(i64 x, i64 y, Global<Fault> faults) {
  if (y == 0) {
    report(faults, DIVISION_BY_ZERO);
    return 0;
  }
  // The least integer over -1 overflows, and must wrap.
  return y == -1 ? i64(0 - u64(x)) : x / y;
}

DEVICE i64 checked_remainder(i64 x, i64 y, Global<Fault> faults) {
  return i64(u64(x) - u64(checked_quotient(x, y, faults)) * u64(y));
}

// Every formula has faults in scope.
#define gt_idiv(x, y) checked_quotient(x, y, faults)
#define gt_imod(x, y) checked_remainder(x, y, faults)

DEVICE i64 gt_ipow(i64 base, i64 exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  u64 power = 1, square = base;
  for (u64 bits = exponent; bits != 0; bits >>= 1) {
    if (bits & 1) power *= square;
    square *= square;
  }
  return i64(power);
}

DEVICE i64 gt_shl(i64 x, i64 count) { return u64(count) < 64 ? i64(u64(x) << count) : 0; }
DEVICE i64 gt_shr(i64 x, i64 count) { return x >> lesser(u64(count), u64(63)); }

template <class T> DEVICE T gt_power(T x, T y) {
  if (y == 1) return x;
  if (y == 2) return x * x;
  if (y == 3) return x * x * x;
  return y == T(0.5) ? sqrt(x) : pow(x, y);
}
