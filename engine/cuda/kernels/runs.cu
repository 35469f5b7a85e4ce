// A scatter of E in a fixed order. The picks of each row are sorted by the offset that they name,
// so a run of entries has all that goes to one place, and one thread writes that place.
// OP is the size of an offset in bytes.

using T = Compute<E>;
using Key = Choice<OP == 8, u64, u32>::Type;
constexpr Key TOP_BIT = Key(1) << (8 * sizeof(Key) - 1);

// Entry is what sort.cu leaves. Its key is the offset with the top bit flipped.
struct alignas(sizeof(Key) + sizeof(Index) > 8 ? 16 : 8) Entry {
  Key key;
  Index position;
};

struct RunArgs {
  Global<E> dense, indexed;
  Global<Entry> entries;
  // For each whole chunk of entries that lies within one run: its sum in each column.
  Global<T> chunk_sums;
  u64 count;
  Divisor width, picks, chunk;
  Layout<1> positions;  // dense, over the picks and then the rows
  Layout<2> columns;    // dense, indexed

  // A row's entries lie from row * picks on, which is also where its positions start.
  DEVICE Index row_start(Index entry) const { return picks.quotient(entry) * Index(picks.size); }

  DEVICE E& value(Index row_start, Index entry, Index column) const {
    return dense[positions.offsets(row_start + entries[entry].position)[0] + column];
  }
};

// sum_chunks spares the thread of a long run most of its additions.
KERNEL(sum_chunks, RunArgs) {
  FOR_EACH(i, a.count) {
    Index number = i, column = a.columns.offsets(a.width.peel(number))[0];
    Index first = number * Index(a.chunk.size), last = first + Index(a.chunk.size) - 1, start = a.row_start(first);
    if (last - start >= Index(a.picks.size) || a.entries[first].key != a.entries[last].key) continue;
    T sum = widen(a.value(start, first, column));
    for (Index entry = first + 1; entry <= last; entry++) sum += widen(a.value(start, entry, column));
    a.chunk_sums[i] = sum;
  }
}

// add_runs adds each run to its place, and rounds once.
KERNEL(add_runs, RunArgs) {
  FOR_EACH(i, a.count) {
    Index entry = i, column = a.width.peel(entry), start = a.row_start(entry), end = start + Index(a.picks.size);
    Key key = a.entries[entry].key;
    // A bad index left a negative offset.
    if (key < TOP_BIT || (entry > start && a.entries[entry - 1].key == key)) continue;
    Offsets<2> at = a.columns.offsets(column);
    E& target = a.indexed[i64(key - TOP_BIT) + at[1]];
    T sum = widen(target);
    while (entry < end && a.entries[entry].key == key) {
      Index number = entry, next = entry + Index(a.chunk.size);
      if (a.chunk.peel(number) == 0 && a.chunk_sums && next <= end && a.entries[next - 1].key == key) {
        sum += a.chunk_sums[number * Index(a.width.size) + column];
        entry = next;
      } else {
        sum += widen(a.value(start, entry++, at[0]));
      }
    }
    target = to<E>(sum);
  }
}

// assign_runs writes the last value of each run.
KERNEL(assign_runs, RunArgs) {
  FOR_EACH(i, a.count) {
    Index entry = i, column = a.width.peel(entry), start = a.row_start(entry), end = start + Index(a.picks.size);
    Key key = a.entries[entry].key;
    if (key < TOP_BIT || (entry + 1 < end && a.entries[entry + 1].key == key)) continue;
    Offsets<2> at = a.columns.offsets(column);
    a.indexed[i64(key - TOP_BIT) + at[1]] = a.value(start, entry, at[0]);
  }
}
