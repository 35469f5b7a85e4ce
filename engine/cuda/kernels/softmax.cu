// Softmax along the middle dimension of a contiguous (outer, length, inner) array of E.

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
    sum = a.teams.fold(sum, [](T x, T y) { return x + y; });

    T log_sum = log(sum);
    for (Index i = first; i < job.end; i += members) {
      T shifted = widen(in[i * step]) - top;
      out[i * step] = to<E>(a.logarithms ? shifted - log_sum : exp(shifted) / sum);
    }
  });
}
