// Softmax along the middle dimension of a contiguous (outer, length, inner) array of E.
// Its gradients go along the rows of a matrix.

using T = Compute<E>;

struct SoftmaxArgs {
  Global<E> out, in;
  i64 logarithms;
  Divisor inner;
  Teams teams;
};

KERNEL(softmax, SoftmaxArgs) {
  a.teams.each_job([&](const Job& job) {
    Index outer = job.row, step = a.inner.size;
    Index start = a.inner.peel(outer);
    start += outer * Index(a.teams.length) * step;
    Global<E> in = a.in + start, out = a.out + start;
    Index first = a.teams.member(), members = a.teams.size();

    // A NaN is passed over here, and spreads through the sum.
    auto greater = [](T x, T y) { return y > x ? y : x; };
    T top = lowest<T>();
    for (Index i = first; i < job.end; i += members) top = greater(top, widen(in[i * step]));
    top = a.teams.fold(top, greater);

    // One thread's share can be long, so the sum is compensated (Kahan).
    T sum = 0, lost = 0;
    for (Index i = first; i < job.end; i += members) {
      T term = exp(widen(in[i * step]) - top) - lost, next = sum + term;
      lost = (next - sum) - term;
      sum = next;
    }
    sum = a.teams.sum(sum);

    T log_sum = log(sum);
    for (Index i = first; i < job.end; i += members) {
      T shifted = widen(in[i * step]) - top;
      out[i * step] = to<E>(a.logarithms ? shifted - log_sum : exp(shifted) / sum);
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
    T sum = 0;
    for (Index i = a.teams.member(); i < job.end; i += a.teams.size()) {
      sum += a.logarithms ? widen(grad[i]) : widen(grad[i]) * widen(result[i]);
    }
    sum = a.teams.sum(sum);
    for (Index i = a.teams.member(); i < job.end; i += a.teams.size()) {
      T g = widen(grad[i]), y = widen(result[i]);
      out[i] = to<E>(a.logarithms ? g - exp(y) * sum : y * (g - sum));
    }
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
