// A stable sort of rows of E: tiles are sorted in shared memory, and then merged in pairs.

using Key = Choice<sizeof(E) == 8, u64, u32>::Type;
constexpr Key TOP_BIT = Key(1) << (8 * sizeof(Key) - 1);

// The entries that a thread has in registers, and that a block has in shared memory.
constexpr u32 SHARE = 8, TILE = SHARE * THREADS;

// No two entries of a row are equal, so any correct sort of them is stable.
struct alignas(sizeof(Key) + sizeof(Index) > 8 ? 16 : 8) Entry {
  Key key;
  Index position;

  DEVICE bool operator<(const Entry& other) const {
    return key < other.key || (key == other.key && position < other.position);
  }
};

// key_of maps values to unsigned integers in the same order, with one zero and NaN last.
template <class T> DEVICE Key key_of(T x) {
  if constexpr (Same<E, u32>::value) {
    return Key(x);
  } else if constexpr (Same<T, i64>::value) {
    return Key(x) ^ TOP_BIT;
  } else {
    if (is_nan(x)) return ~Key(0);
    if (x == 0) return TOP_BIT;
    Key bits;
    if constexpr (Same<T, float>::value) bits = __float_as_uint(x);
    else bits = __double_as_longlong(x);
    return bits & TOP_BIT ? ~bits : bits | TOP_BIT;
  }
}

// merge_share finds SHARE entries, from the given one on, of two sorted runs merged. They are those of the array
// at from start to middle and from there to end. It searches for where its share begins in each.
template <class At> DEVICE void merge_share(Entry (&share)[SHARE], At at, Index start, Index middle, Index end, Index first) {
  Index before = first - start, low = before > end - middle ? before - (end - middle) : 0, high = lesser(before, middle - start);
  while (low < high) {
    Index guess = (low + high) / 2;
    if (at(start + guess) < at(middle + before - 1 - guess)) low = guess + 1;
    else high = guess;
  }
  const Entry last = {~Key(0), ~Index(0)};
  Index l = start + low, r = middle + before - low;
  Entry left = l < middle ? at(l) : last, right = r < end ? at(r) : last;
  each_below<SHARE>([&](int k) {
    bool from_left = left < right;
    share[k] = from_left ? left : right;
    Index next = from_left ? ++l : ++r;
    Entry following = next < (from_left ? middle : end) ? at(next) : last;
    if (from_left) left = following;
    else right = following;
  });
}

struct Rows {
  Global<E> in, values;
  Global<i64> indices;
  // These have in, values and indices.
  u64 steps[3];
  Layout<3> starts;

  DEVICE E element(Index row, Index position) const { return in[starts.offsets(row)[0] + position * Index(steps[0])]; }

  // set gives a place of the results the element from a position.
  DEVICE void set(Index row, Index place, Index position) const {
    Offsets<3> at = starts.offsets(row);
    values[at[1] + place * Index(steps[1])] = element(row, position);
    indices[at[2] + place * Index(steps[2])] = position;
  }
};

struct TileArgs {
  Rows rows;
  // Without entries, each row is one run, and goes straight to the results.
  Global<Entry> entries;
  u64 length, row_count;
  i64 descending;
  // A power of two from SHARE to TILE: the length of the runs to sort.
  u64 width;
  // The length of a row, rounded up to whole runs.
  Divisor padded;
};

// A tile holds a piece of a long row, or several short rows. Each thread sorts its share, and then they merge in pairs.
KERNEL(sort_tiles, TileArgs) {
  // A gap after each share spreads them over the banks.
  __shared__ Entry spread[TILE + THREADS];
  auto tile = [&](Index slot) -> Entry& { return spread[slot + slot / SHARE]; };
  Index length = a.length, row_count = a.row_count, slots = row_count * Index(a.padded.size), first = threadIdx.x * SHARE;
  for (Index base = Index(blockIdx.x) * TILE; base < slots; base += Index(gridDim.x) * TILE) {
    each_below<SHARE>([&](int k) {
      Index slot = k * THREADS + threadIdx.x, row = base + slot, position = a.padded.peel(row);
      Key key = ~Key(0);
      if (row < row_count && position < length) {
        key = key_of(widen(a.rows.element(row, position)));
        if (a.descending) key = ~key;
      }
      tile(slot) = {key, position};
    });
    __syncthreads();
    Entry share[SHARE];
    each_below<SHARE>([&](int k) { share[k] = tile(first + k); });
    // Odd-even transposition sort.
    each_below<SHARE * SHARE / 2>([&](int n) {
      int k = n % (SHARE / 2) * 2 + n / (SHARE / 2) % 2;
      if (k + 1 == SHARE) return;
      Entry x = share[k], y = share[k + 1];
      if (y < x) share[k] = y, share[k + 1] = x;
    });
    for (Index run = SHARE;; run *= 2) {
      each_below<SHARE>([&](int k) { tile(first + k) = share[k]; });
      __syncthreads();
      if (run == Index(a.width)) break;
      Index start = first & ~(2 * run - 1);
      merge_share(share, tile, start, start + run, start + 2 * run, first);
      __syncthreads();
    }
    // Each thread reads the slots that it fills next, so no barrier is needed between tiles.
    each_below<SHARE>([&](int k) {
      Index slot = k * THREADS + threadIdx.x, row = base + slot, position = a.padded.peel(row);
      if (row >= row_count || position >= length) return;
      if (a.entries) a.entries[row * length + position] = tile(slot);
      else a.rows.set(row, position, tile(slot).position);
    });
  }
}

struct MergeArgs {
  Global<Entry> out, in;
  u64 length, width, shares;
  Divisor shares_per_row;
};

// sort_merge joins neighbouring runs of width entries.
KERNEL(sort_merge, MergeArgs) {
  Index length = a.length, width = a.width;
  FOR_EACH(number, a.shares) {
    Index row = number, first = a.shares_per_row.peel(row) * SHARE, start = first & ~(2 * width - 1);
    Global<Entry> in = a.in + row * length, out = a.out + row * length;
    Entry share[SHARE];
    merge_share(share, [&](Index i) -> Entry { return in[i]; }, start, lesser(start + width, length), lesser(start + 2 * width, length), first);
    each_below<SHARE>([&](int k) { if (first + k < length) out[first + k] = share[k]; });
  }
}

struct PlaceArgs {
  Rows rows;
  Global<Entry> entries;
  u64 count;
  Divisor length;
};

KERNEL(sort_place, PlaceArgs) {
  FOR_EACH(i, a.count) {
    Index row = i, place = a.length.peel(row);
    a.rows.set(row, place, a.entries[i].position);
  }
}
