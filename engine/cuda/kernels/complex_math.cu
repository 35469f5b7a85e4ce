// Complex numbers, and the functions that a complex formula may call: twins of those in engine/cpu/math_complex*.go.
// The limits at infinity and NaN are those of C's Annex G.

// Pair is a complex element in memory. Memory from another library may be aligned only as its parts are.
template <class P> struct Pair { P re, im; };

template <class R> struct Complex {
  R re, im;

  DEVICE Complex(R real = 0, R imaginary = 0) : re(real), im(imaginary) {}
  DEVICE Complex operator-() const { return {-re, -im}; }
  DEVICE Complex operator+(Complex z) const { return {re + z.re, im + z.im}; }
  DEVICE Complex operator-(Complex z) const { return {re - z.re, im - z.im}; }
  DEVICE Complex operator*(Complex z) const { return {re * z.re - im * z.im, re * z.im + im * z.re}; }
  DEVICE bool operator==(Complex z) const { return re == z.re && im == z.im; }
  DEVICE bool operator!=(Complex z) const { return !(*this == z); }
};

template <class R> DEVICE bool is_infinite(R x) { return fabs(x) == highest<R>(); }
template <class R> DEVICE bool is_finite(R x) { return fabs(x) < highest<R>(); }

template <class R> DEVICE Complex<R> c_where(bool condition, Complex<R> a, Complex<R> b) { return condition ? a : b; }
template <class R> DEVICE bool c_isnan(Complex<R> z) { return is_nan(z.re) || is_nan(z.im); }
template <class R> DEVICE bool c_isinf(Complex<R> z) { return is_infinite(z.re) || is_infinite(z.im); }
template <class R> DEVICE bool c_isfinite(Complex<R> z) { return is_finite(z.re) && is_finite(z.im); }

// The rest is in double precision. As templates, the functions are compiled only where they are used.
using Z = Complex<double>;
#define FUNCTION template <class = void> DEVICE

constexpr double HALF_TURN = 3.141592653589793;

FUNCTION double not_a_number() { return double(__uint_as_float(NAN_BITS)); }
FUNCTION double norm_of(Z z) { return z.re * z.re + z.im * z.im; }
FUNCTION bool is_moderate(double square) { return square > 0x1p-500 && square < 0x1p500; }
FUNCTION Z times_i(Z z) { return {-z.im, z.re}; }
FUNCTION Z over_i(Z z) { return {z.im, -z.re}; }

// This is Smith's division, which doesn't square the divisor.
FUNCTION Z operator/(Z z, Z by) {
  bool flat = fabs(by.re) >= fabs(by.im);
  double ratio = flat ? by.im / by.re : by.re / by.im, size = flat ? by.re + ratio * by.im : by.im + ratio * by.re;
  Z q = flat ? Z((z.re + z.im * ratio) / size, (z.im - z.re * ratio) / size) : Z((z.re * ratio + z.im) / size, (z.im * ratio - z.re) / size);
  if (!is_nan(q.re) || !is_nan(q.im)) return q;
  auto direction = [](Z w) { return Z(copysign(double(is_infinite(w.re)), w.re), copysign(double(is_infinite(w.im)), w.im)); };
  double factor = 0;
  if (by == Z()) {
    factor = copysign(highest<double>(), by.re);
    q = z;
  } else if (c_isinf(z) && c_isfinite(by)) {
    factor = highest<double>();
    q = direction(z) * Z(by.re, -by.im);
  } else if (c_isinf(by) && c_isfinite(z)) {
    q = z * direction(Z(by.re, -by.im));
  }
  return {factor * q.re, factor * q.im};
}

FUNCTION Z c_quotient(Z z, Z by) { return z / by; }
FUNCTION Z c_scale(Z z, Z factor) { return {z.re * factor.re, z.im * factor.re}; }
FUNCTION Z c_abs(Z z) { return is_moderate(norm_of(z)) ? sqrt(norm_of(z)) : hypot(z.re, z.im); }
FUNCTION Z c_angle(Z z) { return atan2(z.im, z.re); }
FUNCTION Z c_log(Z z) { return {log(c_abs(z).re), atan2(z.im, z.re)}; }

FUNCTION Z c_exp(Z z) {
  double size = exp(z.re);
  if (z.im == 0) return {size, z.im};
  if (is_infinite(z.re) && !is_finite(z.im)) return {size, z.re < 0 ? 0 : not_a_number()};
  return {size * cos(z.im), size * sin(z.im)};
}

FUNCTION Z c_sqrt(Z z) {
  if (is_infinite(z.im)) return {highest<double>(), z.im};
  if (z.im == 0) return z.re < 0 ? Z(0, copysign(sqrt(-z.re), z.im)) : Z(sqrt(fabs(z.re)), z.im);
  // Scaling keeps the sum from overflow, and subnormal parts from losing digits.
  double root = fabs(z.re) > 4 || fabs(z.im) > 4 ? 0.5 : 0x1p27, x = z.re * root * root;
  double greater = sqrt(0.5 * hypot(x, z.im * root * root) + 0.5 * fabs(x)) / root, other = 0.5 * (fabs(z.im) / greater);
  return z.re > 0 ? Z(greater, copysign(other, z.im)) : Z(other, copysign(greater, z.im));
}

FUNCTION Z c_sinh(Z z) {
  if (z.im == 0) return {sinh(z.re), z.im};
  if (!is_finite(z.im) && (z.re == 0 || is_infinite(z.re))) return {z.re, not_a_number()};
  return {sinh(z.re) * cos(z.im), cosh(z.re) * sin(z.im)};
}

FUNCTION Z c_cosh(Z z) {
  if (z.im == 0) return {cosh(z.re), z.im * copysign(1.0, z.re)};
  if (!is_finite(z.im) && z.re == 0) return {not_a_number(), 0};
  if (!is_finite(z.im) && is_infinite(z.re)) return {highest<double>(), not_a_number()};
  return {cosh(z.re) * cos(z.im), sinh(z.re) * sin(z.im)};
}

// The divisor is a sum of squares, so nothing cancels near a pole.
FUNCTION Z c_tanh(Z z) {
  if (fabs(z.re) > 300) return copysign(1.0, z.re);
  if (z.im == 0) return {tanh(z.re), z.im};
  double s = sinh(z.re), c = cos(z.im), below = s * s + c * c;
  return {s * cosh(z.re) / below, sin(z.im) * c / below};
}

FUNCTION Z c_sin(Z z) { return over_i(c_sinh(times_i(z))); }
FUNCTION Z c_cos(Z z) { return c_cosh(times_i(z)); }
FUNCTION Z c_tan(Z z) { return over_i(c_tanh(times_i(z))); }

FUNCTION Z c_sigmoid(Z z) {
  double s = sin(z.im), c = cos(z.im), e = exp(-fabs(z.re)), gap = -expm1(-fabs(z.re));
  if (e == 0) return z.re < 0 ? 0 : 1;
  double raised = c < 0 ? s * s / (1 - c) : 1 + c, below = gap * gap + 2 * e * raised;
  double above = !(z.re < 0) ? e * raised + gap : c < -0.5 ? e * (raised - gap) : e * (c + e);
  return {above / below, e * s / below};
}

FUNCTION Z c_expm1(Z z) {
  double half = sin(z.im / 2);
  return {expm1(z.re) * cos(z.im) - 2 * half * half, exp(z.re) * sin(z.im)};
}

FUNCTION Z c_log1p(Z z) {
  if (norm_of(z) < 0.25) return {log1p(z.re * (2 + z.re) + z.im * z.im) / 2, atan2(z.im, 1 + z.re)};
  return c_log(Z(1 + z.re, z.im));
}

FUNCTION Z c_pow(Z base, Z exponent) {
  if (exponent == Z(0)) return 1;
  if (exponent == Z(1)) return base;
  if (exponent == Z(2)) return base * base;
  if (base == Z(0) && exponent.re > 0) return 0;
  if (is_moderate(norm_of(base)) && exponent.im == 0) {
    double size = fabs(exponent.re);
    if (exponent.re == 3) return base * base * base;
    if (size == 0.5 || size == 1 || size == 2) {
      Z power = size == 0.5 ? c_sqrt(base) : size == 1 ? base : base * base;
      return exponent.re > 0 ? power : Z(1) / power;
    }
  }
  return c_exp(exponent * c_log(base));
}

FUNCTION Z c_sincslope(Z z) {
  Z angle = Z(HALF_TURN) * z, u = angle * angle;
  if (!(c_abs(z).re < 0.03)) return (c_cos(angle) - c_sin(angle) / angle) / z;
  return Z(-HALF_TURN) * angle * (Z(1. / 3) - u * (Z(1. / 30) - u * (Z(1. / 840) - u * (Z(1. / 45360) - u * Z(1. / 3991680)))));
}

FUNCTION Z c_logaddexp(Z a, Z b) {
  Z greater = a.re < b.re ? b : a, other = a.re < b.re ? a : b;
  return is_infinite(other.re) && !c_isnan(greater) ? greater : greater + c_log1p(c_exp(other - greater));
}

// The inverse functions follow Kahan's "Branch cuts for complex elementary functions".

FUNCTION Z c_acosh(Z z) {
  Z below = c_sqrt(Z(z.re - 1, z.im)), above = c_sqrt(Z(z.re + 1, z.im));
  return {asinh(below.re * above.re + below.im * above.im), 2 * atan2(below.im, above.re)};
}

FUNCTION Z c_asinh(Z z) {
  Z a = c_sqrt(Z(1 + z.im, -z.re)), b = c_sqrt(Z(1 - z.im, z.re));
  return {asinh(a.re * b.im - a.im * b.re), atan2(z.im, a.re * b.re - a.im * b.im)};
}

FUNCTION Z c_atanh(Z z) {
  double size = fabs(z.re), distance = hypot(1 - size, z.im), angle = atan2(2 * z.im, (1 - z.re) * (1 + z.re) - z.im * z.im) / 2;
  // The squares may have overflowed.
  if (distance > 0x1p500 && !is_nan(angle)) angle = HALF_TURN / 2;
  return {copysign(log1p(size / distance * 4 / distance) / 4, z.re), copysign(angle, z.im)};
}

// C leaves an infinite result's sign open where the imaginary part is NaN. This gives the CPU's.
FUNCTION double side_of(Z z) { return is_nan(z.im) ? z.re : z.im; }

FUNCTION Z c_acos(Z z) {
  if (c_isinf(z)) return {atan2(fabs(z.im), z.re), copysign(highest<double>(), -side_of(z))};
  if (c_isnan(z)) return {z.re == 0 ? HALF_TURN / 2 : not_a_number(), not_a_number()};
  Z w = c_acosh(z);
  return {fabs(w.im), copysign(w.re, -z.im)};
}

FUNCTION Z c_asin(Z z) {
  if (c_isinf(z)) return {atan2(z.re, fabs(z.im)), copysign(highest<double>(), side_of(z))};
  if (c_isnan(z)) return {z.re == 0 ? z.re : not_a_number(), not_a_number()};
  return over_i(c_asinh(times_i(z)));
}

FUNCTION Z c_atan(Z z) {
  if (c_isinf(z)) return {is_nan(z.re) ? z.re : copysign(HALF_TURN / 2, z.re), copysign(0.0, z.im)};
  if (c_isnan(z)) return {not_a_number(), z.im == 0 ? z.im : not_a_number()};
  return over_i(c_atanh(times_i(z)));
}

#undef FUNCTION
