// Finds the first best element of each row of E, or of each job for another pass to choose among.

using T = Compute<E>;

struct Candidate { T value; i64 position; };

DEVICE Candidate exchange(Candidate c, u32 bit) {
  c.value = exchange(c.value, bit);
  c.position = exchange(c.position, bit);
  return c;
}

DEVICE Candidate better(Candidate a, Candidate b) {
  return beats(b.value, a.value) || (!beats(a.value, b.value) && b.position < a.position) ? b : a;
}

struct ArgReduceArgs {
  Global<E> values;
  Global<i64> indices;
  Global<E> in;
  // After the first pass: where each element of in came from, laid out as in is.
  Global<i64> origins;
  u64 step;
  i64 partial;
  Teams teams;
  Layout<3> rows;  // in, values, indices
};

KERNEL(arg_reduce, ArgReduceArgs) {
  a.teams.each_job([&](const Job& job) {
    Offsets<3> at = a.rows.offsets(job.row);
    Candidate best = {identity<T>(), GREATEST};
    for (Index i = job.begin + a.teams.member(); i < job.end; i += a.teams.size()) {
      Index offset = at[0] + i * Index(a.step);
      best = better(best, {widen(a.in[offset]), a.origins ? a.origins[offset] : i64(i)});
    }
    best = a.teams.fold(best, [](Candidate x, Candidate y) { return better(x, y); });
    if (!job.real || a.teams.member() != 0) return;
    a.values[a.partial ? job.number : at[1]] = to<E>(best.value);
    a.indices[a.partial ? job.number : at[2]] = best.position;
  });
}
