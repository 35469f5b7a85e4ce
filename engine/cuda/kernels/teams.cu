// Work along rows, shared among teams of threads.
//
// Each row is cut into parts of at most chunk elements, and a team takes one part of one row: a
// job. For loads to coalesce, a team's members are neighbours if a row's elements are, and
// otherwise lie spacing threads apart, with the teams of the next rows between them.

struct Job {
  // number is part * rows + row, which is also where the job's partial result goes.
  Index number, row, part;
  Index begin, end;
  // A team that is left without a job gets an empty one, since barriers need every thread.
  bool real;
};

// published returns every thread's value, which may be read until the next barrier. The whole block calls it.
template <class V> DEVICE const V* published(V value) {
  __shared__ V slots[THREADS];
  slots[threadIdx.x] = value;
  __syncthreads();
  return slots;
}

// exchange returns the value of the thread whose number differs in one bit. The whole block calls it.
template <class V> DEVICE V exchange(V value, u32 bit) {
  if (bit < 32) return __shfl_xor_sync(0xffffffff, value, bit);
  value = published(value)[threadIdx.x ^ bit];
  __syncthreads();
  return value;
}

DEVICE u32 exponent(u32 power_of_two) { return __popc(power_of_two - 1); }

struct Teams {
  // Both are powers of two.
  Word<u32> members, spacing;
  Divisor rows;
  u64 jobs, length, chunk;

  DEVICE u32 size() const { return members.value; }
  DEVICE u32 member() const { return threadIdx.x >> exponent(spacing.value) & (size() - 1); }

  // The threads of a team differ in the bits from first_bit up to, but without, end_bit.
  DEVICE u32 first_bit() const { return spacing.value; }
  DEVICE u32 end_bit() const { return spacing.value * size(); }

  // each_job calls work equally often in every thread of a block.
  template <class Work> DEVICE void each_job(Work work) const {
    u32 seats = THREADS >> exponent(size());
    u32 seat = (threadIdx.x & (first_bit() - 1)) + (threadIdx.x >> exponent(end_bit())) * first_bit();
    for (Index first = Index(blockIdx.x) * seats; first < Index(jobs); first += Index(gridDim.x) * seats) {
      Job job;
      job.real = first + seat < Index(jobs);
      job.number = job.part = job.real ? first + seat : 0;
      job.row = rows.peel(job.part);
      job.begin = job.part * Index(chunk);
      job.end = job.real ? lesser(job.begin + Index(chunk), Index(length)) : 0;
      work(job);
    }
  }

  // each_loaded calls use with the position of each WIDTH elements in a member's share of a job, and what load gave for
  // it. BATCH loads go before their uses: the compiler can't move a load past a store, and memory is slow one at a time.
  template <int BATCH, int WIDTH = 1, class Load, class Use> DEVICE void each_loaded(const Job& job, Load load, Use use) const {
    Index step = WIDTH * size();
#pragma unroll 1
    for (Index i = job.begin + WIDTH * member(); i < job.end; i += BATCH * step) {
      decltype(load(i)) loaded[BATCH];
      each_below<BATCH>([&](int k) { if (k == 0 || i + k * step < job.end) loaded[k] = load(i + k * step); });
      each_below<BATCH>([&](int k) { if (k == 0 || i + k * step < job.end) use(i + k * step, loaded[k]); });
    }
  }

  // fold combines the members' values pairwise, and gives each of them the result.
  template <class V, class Combine> DEVICE V fold(V value, Combine combine) const {
    u32 bit = first_bit();
    for (; bit < lesser(end_bit(), 32u); bit *= 2) value = combine(value, exchange(value, bit));
    if (bit == end_bit()) return value;
    // Up to eight warps remain, whose values each thread combines for itself.
    const V* values = published(value);
    auto two = [&](u32 thread) { return combine(values[thread], values[thread ^ bit]); };
    value = two(threadIdx.x);
    if (2 * bit < end_bit()) value = combine(value, two(threadIdx.x ^ 2 * bit));
    if (4 * bit < end_bit()) value = combine(value, combine(two(threadIdx.x ^ 4 * bit), two(threadIdx.x ^ 6 * bit)));
    __syncthreads();
    return value;
  }

  template <class U> DEVICE U sum(U value) const { return fold(value, [](U x, U y) { return x + y; }); }
};
