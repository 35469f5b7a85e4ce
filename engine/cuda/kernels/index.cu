// Gathering and scattering elements of E through OP index operands.

constexpr int INDICES = OP;

// RACY tells the stand-in that a function's accesses are meant to race with other threads'.
#ifdef __CUDACC_RTC__
#define RACY
#endif

struct IndexArgs {
  Global<E> dense, indexed;
  Global<Fault> faults;
  u64 count;
  i64 wrap;
  // An array can't be empty, so one selector is always there.
  struct Selector { Global<i64> values; i64 dim, size, step; } selectors[INDICES > 0 ? INDICES : 1];
  Layout<2 + INDICES> layout;  // dense, indexed, the indices
};

// each_place calls work with each offset in dense and its partner in indexed, which is LEAST
// after a bad index.
template <class Work> DEVICE void each_place(const IndexArgs& a, Work work) {
  FOR_EACH(i, a.count) {
    Offsets<2 + INDICES> at = a.layout.offsets(i);
    i64 place = at[1];
    bool valid = true;
#pragma unroll
    for (int k = 0; k < INDICES; k++) {
      const IndexArgs::Selector& s = a.selectors[k];
      i64 given = s.values[at[2 + k]], index = a.wrap && given < 0 ? given + s.size : given;
      if (index >= 0 && index < s.size) {
        place += index * s.step;
      } else {
        report(a.faults, BAD_INDEX, given, s.dim, s.size);
        valid = false;
      }
    }
    work(at[0], valid ? place : LEAST);
  }
}

template <class V> RACY DEVICE void add_atomically(Global<V> target, V term) {
  if constexpr (Same<V, i64>::value) {
    atomicAdd(&target.template as<u64>()[0], u64(term));
  } else if constexpr (Same<V, u32>::value) {
    atomicAdd(&target.template as<i32>()[0], i32(term));
  } else if constexpr (sizeof(V) >= 4) {
    atomicAdd(&target[0], term);
  } else {
    // A small element is swapped as part of the aligned word around it.
    u32 skew = u64(target.address) % 4, shift = 8 * skew, mask = (1u << 8 * sizeof(V)) - 1;
    u32* word = &Global<u32>{(u32*)(u64(target.address) - skew)}[0];
    for (u32 seen = *word;;) {
      u32 bits = seen >> shift & mask;
      V element;
      memcpy(&element, &bits, sizeof(V));
      element = to<V>(widen(element) + widen(term));
      memcpy(&bits, &element, sizeof(V));
      u32 found = atomicCAS(word, seen, (seen & ~(mask << shift)) | bits << shift);
      if (found == seen) return;
      seen = found;
    }
  }
}

KERNEL(gather, IndexArgs) {
  each_place(a, [&](Index dense, i64 place) {
    if (place != LEAST) a.dense[dense] = a.indexed[place];
  });
}

// Where places repeat, any of their values may stay.
RACY DEVICE void overwrite(E& target, E value) { target = value; }

KERNEL(scatter, IndexArgs) {
  each_place(a, [&](Index dense, i64 place) {
    if (place != LEAST) overwrite(a.indexed[place], a.dense[dense]);
  });
}

KERNEL(scatter_add, IndexArgs) {
  each_place(a, [&](Index dense, i64 place) {
    if (place != LEAST) add_atomically(a.indexed + place, a.dense[dense]);
  });
}

// locate writes the offsets themselves, so that several indices become one. That of a bad index is negative.
KERNEL(locate, IndexArgs) {
  each_place(a, [&](Index dense, i64 place) {
    if constexpr (Same<E, i32>::value) a.dense.as<i32>()[dense] = place == LEAST ? -1 : i32(place);
    else a.dense.as<i64>()[dense] = place;
  });
}
