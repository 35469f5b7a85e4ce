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

// exchange returns the value of the thread whose number differs in one bit. The whole block calls it.
template <class V> DEVICE V exchange(V value, u32 bit) {
  if (bit < 32) return __shfl_xor_sync(0xffffffff, value, bit);
  __shared__ V slots[THREADS];
  slots[threadIdx.x] = value;
  __syncthreads();
  value = slots[threadIdx.x ^ bit];
  __syncthreads();
  return value;
}

struct Teams {
  // Both are powers of two.
  Word<u32> members, spacing;
  Divisor rows;
  u64 jobs, length, chunk;

  DEVICE u32 size() const { return members.value; }
  DEVICE u32 member() const { return threadIdx.x / spacing.value % size(); }

  // The threads of a team differ in the bits from first_bit up to, but without, end_bit.
  DEVICE u32 first_bit() const { return spacing.value; }
  DEVICE u32 end_bit() const { return spacing.value * size(); }

  // each_job calls work equally often in every thread of a block.
  template <class Work> DEVICE void each_job(Work work) const {
    u32 seats = THREADS / size();
    u32 seat = threadIdx.x % first_bit() + threadIdx.x / end_bit() * first_bit();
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

  // fold combines the members' values pairwise, and gives each of them the result.
  template <class V, class Combine> DEVICE V fold(V value, Combine combine) const {
    for (u32 bit = first_bit(); bit < end_bit(); bit *= 2) value = combine(value, exchange(value, bit));
    return value;
  }

  template <class U> DEVICE U sum(U value) const { return fold(value, [](U x, U y) { return x + y; }); }
};
