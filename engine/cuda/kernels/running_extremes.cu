// The best element so far along rows of E, and where it last occurred. It walks as scan.cu does.

using T = Compute<E>;

constexpr int RUN = 4;

struct Leader { T value; i64 position; };

DEVICE Leader nobody() { return {identity<T>(), -1}; }

DEVICE Leader better(Leader a, Leader b) {
  return beats(b.value, a.value) || (!beats(a.value, b.value) && b.position > a.position) ? b : a;
}

// Leaders is values with their positions, at the same offsets.
struct Leaders {
  Global<E> values;
  Global<i64> positions;

  DEVICE Leader at(Index offset, Index position) const { return {widen(values[offset]), positions ? positions[offset] : i64(position)}; }

  DEVICE void set(Index offset, Leader leader) const {
    values[offset] = to<E>(leader.value);
    positions[offset] = leader.position;
  }
};

struct ExtremeArgs {
  // The positions of in are absent, unless it has the leaders of an earlier pass.
  // If rows have several parts, carries has the leader at the end of each job.
  Leaders out, in, carries;
  u64 out_step, in_step;
  Teams teams;
  Layout<2> rows;  // in, out
};

// lead_parts sets carries to each job's own leader.
KERNEL(lead_parts, ExtremeArgs) {
  a.teams.each_job([&](const Job& job) {
    Index start = a.rows.offsets(job.row)[0];
    Leader best = nobody();
    for (Index i = job.begin + a.teams.member(); i < job.end; i += a.teams.size()) best = better(best, a.in.at(start + i * Index(a.in_step), i));
    for (u32 bit = a.teams.first_bit(); bit < a.teams.end_bit(); bit *= 2) {
      best = better(best, {exchange(best.value, bit), exchange(best.position, bit)});
    }
    if (job.real && a.teams.member() == 0) a.carries.set(job.number, best);
  });
}

KERNEL(scan_extremes, ExtremeArgs) {
  a.teams.each_job([&](const Job& job) {
    Offsets<2> at = a.rows.offsets(job.row);
    Leader carry = job.part > 0 ? a.carries.at(job.number - Index(a.teams.rows.size), 0) : nobody();
    // The bound is chunk, not the job's end, for every thread to meet the same barriers.
    for (Index done = 0; done < Index(a.teams.chunk); done += RUN * a.teams.size()) {
      Index first = job.begin + done + RUN * a.teams.member();
      Leader running[RUN], total = nobody(), before = carry;
#pragma unroll
      for (int k = 0; k < RUN; k++) {
        if (first + k < job.end) total = better(total, a.in.at(at[0] + (first + k) * Index(a.in_step), first + k));
        running[k] = total;
      }
      for (u32 bit = a.teams.first_bit(); bit < a.teams.end_bit(); bit *= 2) {
        Leader other = {exchange(total.value, bit), exchange(total.position, bit)};
        if (threadIdx.x & bit) before = better(before, other);
        total = better(total, other);
      }
#pragma unroll
      for (int k = 0; k < RUN; k++) {
        if (first + k < job.end) a.out.set(at[1] + (first + k) * Index(a.out_step), better(before, running[k]));
      }
      carry = better(carry, total);
    }
  });
}
