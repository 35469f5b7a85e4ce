// The functions that a pointwise formula may call: twins of those in engine/cpu/math*.go.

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
UNARY(acosh) UNARY(asinh) UNARY(atanh) UNARY(exp2) UNARY(lgamma)
BINARY(atan2) BINARY(copysign) BINARY(fmod) BINARY(hypot)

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
  if (y == T(-0.5)) return 1 / sqrt(x);
  return y == T(0.5) ? sqrt(x) : pow(x, y);
}

DEVICE u64 unsigned_size(i64 x) { return x < 0 ? 0 - u64(x) : u64(x); }

DEVICE i64 gt_gcd(i64 x, i64 y) {
  u64 a = unsigned_size(x), b = unsigned_size(y);
  while (b != 0) {
    u64 rest = a % b;
    a = b;
    b = rest;
  }
  return i64(a);
}

DEVICE i64 gt_lcm(i64 x, i64 y) { return x == 0 ? 0 : i64(unsigned_size(i64(u64(x / gt_gcd(x, y)) * u64(y)))); }

template <class T> DEVICE T gt_logodds(T p) { return log(p / (1 - p)); }
template <class T> DEVICE T gt_sinc(T x) { return x == 0 ? T(1) : sin(x) / x; }

template <class T> DEVICE T gt_sincslope(T at) {
  double x = at, angle = 3.141592653589793 * x, u = angle * angle;
  if (!(fabs(x) < 0.03)) return T((cos(angle) - sin(angle) / angle) / x);
  return T(-3.141592653589793 * angle * (1.0 / 3 - u * (1.0 / 30 - u * (1.0 / 840 - u * (1.0 / 45360 - u / 3991680)))));
}

DEVICE double two_to(i64 exponent) { return __longlong_as_double((exponent + 1023) << 52); }

template <class T> DEVICE T gt_ldexp(T x, T exponent) {
  if (exponent != trunc(exponent)) return x * exp2(exponent);
  i64 whole = i64(gt_maximum(T(-2200), gt_minimum(exponent, T(2200)))), third = whole / 3;
  return T(double(x) * two_to(third) * two_to(third) * two_to(whole - 2 * third));
}

template <class T> DEVICE T gt_binaryexponent(T x) {
  if (x == 0 || gt_isinf(x) || is_nan(x)) return 0;
  double size = fabs(double(x));
  // Scaling makes a subnormal number a normal one.
  i64 shift = size < 1 ? 64 : 0;
  return T((__double_as_longlong(size * two_to(shift)) >> 52) - 1022 - shift);
}

// The special functions calculate in double, by the methods that their Go twins explain.

DEVICE double infinity() { return highest<double>(); }
DEVICE double not_a_number() { return __longlong_as_double(0x7ff8000000000000); }

DEVICE double digamma(double x) {
  if (x == 0) return -1 / x;
  double sum = 0;
  if (x < 0) {
    if (x == floor(x)) return not_a_number();
    sum = -3.141592653589793 / tan(3.141592653589793 * (x - rint(x)));
    x = 1 - x;
  }
  for (; x < 12; x++) sum -= 1 / x;
  double z = 1 / (x * x);
  double tail = z * (1.0 / 12 - z * (1.0 / 120 - z * (1.0 / 252 - z * (1.0 / 240 - z * (1.0 / 132 - z * (691.0 / 32760 - z / 12))))));
  return sum + (log(x) - 0.5 / x - tail);
}

DEVICE double inverse_power(double x, double power) {
  if (power > 8 || power != floor(power)) return pow(x, -power);
  double product = 1;
  for (int k = 0; k < power; k++) product *= x;
  return 1 / product;
}

DEVICE double hurwitz(double power, double x) {
  const double coefficients[] = {1.0 / 12, -1.0 / 720, 1.0 / 30240, -1.0 / 1209600, 1.0 / 47900160,
                                 -691.0 / 1307674368000, 1.0 / 74724249600, -3617.0 / 10670622842880000};
  double sum = 0;
  for (; x < 12 + power; x++) {
    double term = inverse_power(x, power);
    sum += term;
    if (term <= 0x1p-60 * sum) return sum;
  }
  double series = 0.5, rising = power / x;
  for (int k = 0; k < 8; k++) {
    series += coefficients[k] * rising;
    rising *= (power + 2 * k + 1) / x * ((power + 2 * k + 2) / x);
  }
  return sum + inverse_power(x, power - 1) * (1 / (power - 1) + series / x);
}

DEVICE double zeta(double power, double x) {
  if (power == 1) return infinity();
  if (!(power > 1) || is_nan(x)) return not_a_number();
  if (x > 0) return gt_isinf(power) ? pow(x, -power) : hurwitz(power, x);
  if (x == floor(x)) return infinity();
  if (power != floor(power) || gt_isinf(power)) return not_a_number();
  double fraction = x - floor(x);
  return hurwitz(power, fraction) + pow(-1.0, power) * (hurwitz(power, ceil(x) - x) - hurwitz(power, 1 - x));
}

template <class T> DEVICE T gt_digamma(T x) { return T(digamma(x)); }
template <class T> DEVICE T gt_zeta(T power, T x) { return T(zeta(power, x)); }

template <class T> DEVICE T gt_polygamma(T order, T x) {
  if (order == 0) return gt_digamma(x);
  double factor = fmod(order, T(2)) == 0 ? -1 : 1;
  for (double k = 2; k <= order && k < 200; k++) factor *= k;
  return T(factor * zeta(double(order) + 1, x));
}

DEVICE double scaled_erfc(double x) {
  if (x < 25) {
    double head = float(x);
    return x < -27 ? infinity() : exp(head * head) * erfc(x) * exp((x - head) * (x + head));
  }
  double sum = 1, z = 0.5 / (x * x);
  for (int k = 15; k > 0; k -= 2) sum = 1 - k * z * sum;
  return sum * 0.5641895835477563 / x;
}

template <class T> DEVICE T gt_erfcx(T x) { return T(scaled_erfc(x)); }

template <class T> DEVICE T gt_logndtr(T x) {
  double t = double(x) * 0.7071067811865476;
  return T(x < -1 ? log(scaled_erfc(-t) / 2) - t * t : log1p(-erfc(t) / 2));
}

DEVICE double scaled_bessel_i(double order, double x) {
  double size = fabs(x), sum = 1, term = 1;
  if (size < 25) {
    for (double k = 1; term > 0x1p-54 * sum; k++) {
      term *= size * size / (4 * k * (k + order));
      sum += term;
    }
    return sum * exp(-size) * (order == 0 ? 1 : x / 2);
  }
  for (double k = 1; fabs(term) > 0x1p-54; k++) {
    term *= ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k * size);
    sum += term;
  }
  return copysign(sum * 0.3989422804014327 / sqrt(size), order == 0 ? 1.0 : x);
}

template <class T> DEVICE T gt_besselie(T order, T x) { return T(scaled_bessel_i(order, x)); }

template <class T> DEVICE T gt_besseli(T order, T x) {
  double root = exp(fabs(double(x)) / 2);
  return T(scaled_bessel_i(order, x) * root * root);
}
