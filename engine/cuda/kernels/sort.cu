// A stable sort of rows of E: tiles are sorted in shared memory, and then merged in pairs.

using Key = Choice<sizeof(E) == 8, u64, u32>::Type;
constexpr Key TOP_BIT = Key(1) << (8 * sizeof(Key) - 1);

constexpr u32 TILE = 1024;
// The entries that one thread of a merge writes.
constexpr u32 SHARE = 8;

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

struct TileArgs {
  Global<Entry> entries;
  Global<E> in;
  u64 step, length, row_count;
  i64 descending;
  // A power of two up to TILE: the length of the runs to sort.
  u64 width;
  // The length of a row, rounded up to whole runs.
  Divisor padded;
  Layout<3> rows;  // as in PlaceArgs
};

// sort_tiles is a bitonic sort. A tile holds a piece of a long row, or several short rows.
KERNEL(sort_tiles, TileArgs) {
  __shared__ Entry tile[TILE];
  Index length = a.length, row_count = a.row_count, slots = row_count * Index(a.padded.size);
  u32 width = a.width;
  for (Index base = Index(blockIdx.x) * TILE; base < slots; base += Index(gridDim.x) * TILE) {
    for (u32 slot = threadIdx.x; slot < TILE; slot += THREADS) {
      Index row = base + slot, position = a.padded.peel(row);
      Key key = ~Key(0);
      if (row < row_count && position < length) {
        key = key_of(widen(a.in[a.rows.offsets(row)[0] + position * Index(a.step)]));
        if (a.descending) key = ~key;
      }
      tile[slot] = {key, position};
    }
    __syncthreads();
    for (u32 run = 2; run <= width; run *= 2) {
      for (u32 gap = run / 2; gap > 0; gap /= 2) {
        for (u32 pair = threadIdx.x; pair < TILE / 2; pair += THREADS) {
          // The first step compares mirror images, which leaves every run ascending.
          u32 low = 2 * pair - (pair & (gap - 1)), high = low ^ (gap == run / 2 ? run - 1 : gap);
          Entry x = tile[low], y = tile[high];
          if (y < x) {
            tile[low] = y;
            tile[high] = x;
          }
        }
        __syncthreads();
      }
    }
    // Each thread reads the slots that it fills next, so no barrier is needed between tiles.
    for (u32 slot = threadIdx.x; slot < TILE; slot += THREADS) {
      Index row = base + slot, position = a.padded.peel(row);
      if (row < row_count && position < length) a.entries[row * length + position] = tile[slot];
    }
  }
}

struct MergeArgs {
  Global<Entry> out, in;
  u64 length, width, shares;
  Divisor shares_per_row;
};

// sort_merge joins neighbouring runs of width entries. Each thread searches for where its share
// of the result starts in the two runs, and merges from there.
KERNEL(sort_merge, MergeArgs) {
  Index length = a.length, width = a.width;
  FOR_EACH(share, a.shares) {
    Index row = share, first = a.shares_per_row.peel(row) * SHARE;
    Index start = first & ~(2 * width - 1), before = first - start;
    Index left_count = lesser(width, length - start), right_count = lesser(width, length - start - left_count);
    Global<Entry> left = a.in + (row * length + start), right = left + left_count;

    Index low = before > right_count ? before - right_count : 0, high = lesser(before, left_count);
    while (low < high) {
      Index middle = (low + high) / 2;
      if (left[middle] < right[before - 1 - middle]) low = middle + 1;
      else high = middle;
    }
    Index l = low, r = before - low;
    for (Index i = first; i < lesser(first + SHARE, length); i++) {
      bool from_left = r == right_count || (l < left_count && left[l] < right[r]);
      a.out[row * length + i] = from_left ? left[l++] : right[r++];
    }
  }
}

struct PlaceArgs {
  Global<E> values;
  Global<i64> indices;
  Global<E> in;
  Global<Entry> entries;
  u64 values_step, indices_step, in_step, count;
  Divisor length;
  Layout<3> rows;  // in, values, indices
};

KERNEL(sort_place, PlaceArgs) {
  FOR_EACH(i, a.count) {
    Index row = i, place = a.length.peel(row), origin = a.entries[i].position;
    Offsets<3> at = a.rows.offsets(row);
    a.values[at[1] + place * Index(a.values_step)] = a.in[at[0] + origin * Index(a.in_step)];
    a.indices[at[2] + place * Index(a.indices_step)] = origin;
  }
}
