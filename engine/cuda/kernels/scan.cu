// Running sums and products along rows of E.

using T = Compute<E>;

// The elements in a row that one thread takes at a time.
constexpr int RUN = 4;

struct ScanArgs {
  Global<E> out, in;
  // If rows have several parts: the running result at the end of each job.
  Global<T> carries;
  u64 out_step, in_step;
  Teams teams;
  Layout<2> rows;  // in, out
};

KERNEL(scan, ScanArgs) {
  a.teams.each_job([&](const Job& job) {
    Offsets<2> at = a.rows.offsets(job.row);
    T carry = job.part > 0 ? a.carries[job.number - Index(a.teams.rows.size)] : identity<T>();
    // The bound is chunk, not the job's end, for every thread to meet the same barriers.
    for (Index done = 0; done < Index(a.teams.chunk); done += RUN * a.teams.size()) {
      Index first = job.begin + done + RUN * a.teams.member();
      T running[RUN];
      T total = identity<T>();
#pragma unroll
      for (int k = 0; k < RUN; k++) {
        if (first + k < job.end) total = combine(total, widen(a.in[at[0] + (first + k) * Index(a.in_step)]));
        running[k] = total;
      }
      T before = identity<T>();
      for (u32 bit = a.teams.first_bit(); bit < a.teams.end_bit(); bit *= 2) {
        T other = exchange(total, bit);
        if (threadIdx.x & bit) before = combine(other, before);
        total = combine(total, other);
      }
      before = combine(carry, before);
#pragma unroll
      for (int k = 0; k < RUN; k++) {
        if (first + k < job.end) a.out[at[1] + (first + k) * Index(a.out_step)] = to<E>(combine(before, running[k]));
      }
      carry = combine(carry, total);
    }
  });
}
