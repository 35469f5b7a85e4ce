// Softmax along the middle dimension of a contiguous (outer, length, inner) array of E.
// Its gradients go along the rows of a matrix.

using T = Compute<E>;

// The elements that a thread has in registers at a time. OP says so if that is its whole share, and is otherwise 0.
constexpr int HELD = OP > 0 ? OP : 16;

struct SoftmaxArgs {
  Global<E> out, in;
  i64 logarithms;
  Divisor inner;
  Teams teams;
};

// A member's elements of a row, from one on. Those past the end are -inf.
struct Held {
  T values[HELD];

  DEVICE Held(Global<E> row, Index step, Index first, Index members, Index end) {
    each_below<HELD>([&](int k) { values[k] = first + k * members < end ? widen(row[(first + k * members) * step]) : lowest<T>(); });
  }

  // A NaN is passed over here, and spreads through the sum.
  DEVICE T top(T so_far) const {
    each_below<HELD>([&](int k) { so_far = fmax(so_far, values[k]); });
    return so_far;
  }
};

KERNEL(softmax, SoftmaxArgs) {
  a.teams.each_job([&](const Job& job) {
    Index outer = job.row, step = a.inner.size;
    Index start = a.inner.peel(outer);
    start += outer * Index(a.teams.length) * step;
    Global<E> in = a.in + start, out = a.out + start;
    // Though begin is 0, it keeps the compiler from holding every element's offset from one job to the next.
    Index first = job.begin + a.teams.member(), members = a.teams.size();
    auto greater = [](T x, T y) { return fmax(x, y); };

    if constexpr (OP > 0) {
      Held held(in, step, first, members, job.end);
      T top = a.teams.fold(held.top(lowest<T>()), greater), sums[2] = {};
      each_below<HELD>([&](int k) {
        T shifted = held.values[k] - top, weight = exp(shifted);
        sums[k % 2] += weight, held.values[k] = a.logarithms ? shifted : weight;
      });
      T sum = a.teams.sum(sums[0] + sums[1]), log_sum = log(sum);
      each_below<HELD>([&](int k) {
        Index i = first + k * members;
        if (i < job.end) out[i * step] = to<E>(a.logarithms ? held.values[k] - log_sum : held.values[k] / sum);
      });
    } else {
      // The sum is relative to the greatest element so far. One thread's share can be long, so it is compensated (Kahan).
      T own_top = lowest<T>(), sum = 0, lost = 0;
      for (Index i = first; i < job.end; i += HELD * members) {
        Held held(in, step, i, members, job.end);
        if (T top = held.top(own_top); top > own_top) {
          T shrink = exp(own_top - top);
          sum *= shrink, lost *= shrink, own_top = top;
        }
        T term = -lost, base = own_top == lowest<T>() ? T(0) : own_top;
        each_below<HELD>([&](int k) { term += exp(held.values[k] - base); });
        T next = sum + term;
        lost = (next - sum) - term, sum = next;
      }
      T top = a.teams.fold(own_top, greater);
      sum = a.teams.sum(sum * exp(own_top - top));
      T log_sum = log(sum);
      a.teams.each_loaded<HELD>(job, [&](Index i) { return in[i * step]; }, [&](Index i, E x) {
        T shifted = widen(x) - top;
        out[i * step] = to<E>(a.logarithms ? shifted - log_sum : exp(shifted) / sum);
      });
    }
  });
}

struct GradientArgs {
  Global<E> out, grad, result;
  i64 logarithms;
  Teams teams;
};

KERNEL(softmax_gradient, GradientArgs) {
  a.teams.each_job([&](const Job& job) {
    Index start = job.row * Index(a.teams.length);
    Global<E> grad = a.grad + start, result = a.result + start, out = a.out + start;
    struct Both { E grad, result; };
    auto both = [&](Index i) { return Both{grad[i], result[i]}; };
    T sum = 0;
    if (a.logarithms) a.teams.each_loaded<8>(job, [&](Index i) { return grad[i]; }, [&](Index, E g) { sum += widen(g); });
    else a.teams.each_loaded<8>(job, both, [&](Index, Both x) { sum += widen(x.grad) * widen(x.result); });
    sum = a.teams.sum(sum);
    a.teams.each_loaded<8>(job, both, [&](Index i, Both x) {
      T g = widen(x.grad), y = widen(x.result);
      out[i] = to<E>(a.logarithms ? g - exp(y) * sum : y * (g - sum));
    });
  });
}

struct LikelihoodArgs {
  Global<E> out, grad, logs;
  Global<i64> classes;
  u64 count;
  Divisor length;
};

KERNEL(likelihood_gradient, LikelihoodArgs) {
  FOR_EACH(i, a.count) {
    Index row = i, column = a.length.peel(row);
    T grad = widen(a.grad[row]);
    a.out[i] = to<E>((i64(column) == a.classes[row] ? grad : T(0)) - exp(widen(a.logs[i])) * grad);
  }
}
