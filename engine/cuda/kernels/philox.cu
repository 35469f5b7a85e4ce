// Random bits that are a function of a key and a counter.

struct Bits { u32 words[4]; };

// philox is Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). The sequence is the upper half of its counter.
DEVICE Bits philox(u64 key, u64 counter, u32 sequence = 0) {
  u32 k0 = u32(key), k1 = u32(key >> 32), c0 = u32(counter), c1 = u32(counter >> 32), c2 = sequence, c3 = 0;
#pragma unroll
  for (int pass = 0; pass < 10; pass++) {
    u64 first = u64(0xD2511F53u) * c0, second = u64(0xCD9E8D57u) * c2;
    c0 = u32(second >> 32) ^ c1 ^ k0;
    c1 = u32(second);
    c2 = u32(first >> 32) ^ c3 ^ k1;
    c3 = u32(first);
    k0 += 0x9E3779B9u;
    k1 += 0xBB67AE85u;
  }
  return {{c0, c1, c2, c3}};
}

// Dropout says which of attention's weights are kept. Its key lies in device memory, so that a
// recorded launch follows the draw that comes before it.
struct Dropout {
  Global<u64> seed;
  // A weight is kept if its 32 random bits are less than this.
  u64 threshold;

  // square decides for the weights of queries q and q ^ 8 with keys k and k ^ 8, which a lane holds together
  // whichever way round its matrix lies. Bit 2i + j is for query i and key j of those, in ascending order.
  // Before counts the queries of the earlier heads.
  DEVICE u32 square(u64 before, u32 q, u32 k) const {
    Bits bits = philox(seed[0], (before + (q & ~8u)) << 32 | (k & ~8u));
    u32 kept = 0;
    each_below<4>([&](int i) { kept |= u32(bits.words[i] < threshold) << i; });
    return kept;
  }
};
