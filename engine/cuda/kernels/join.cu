// Copies of up to OP small operands of E in one launch. A block takes a piece of one of them.

constexpr Index PIECE = 4 * THREADS;

struct JoinArgs {
  struct Part {
    u64 end;  // the number of pieces up to and including this part's
    u64 count;
    Global<E> to, from;
    Layout<2, 4> layout;
  } parts[OP];
};

KERNEL(join, JoinArgs) {
  int n = 0;
  while (blockIdx.x >= a.parts[n].end) n++;
  const JoinArgs::Part& part = a.parts[n];
  Index begin = Index(blockIdx.x - (n > 0 ? a.parts[n - 1].end : 0)) * PIECE;
  for (Index i = begin + threadIdx.x; i < lesser(begin + PIECE, Index(part.count)); i += THREADS) {
    Offsets<2> at = part.layout.offsets(i);
    part.to[at[0]] = part.from[at[1]];
  }
}
