// Work on many dense tensors in one launch. Each is cut into pieces, and a block takes a piece at a time.

constexpr int LIST_ITEMS = 64;
constexpr Index PIECE = 8 * THREADS;

struct List {
  u64 pieces;
  struct Item {
    u64 end;  // the number of pieces up to and including this item's
    u64 count;
    u64 addresses[5];
  } items[LIST_ITEMS];

  // each_piece calls work with an item, the range of its elements, and the piece's number.
  template <class Work> DEVICE void each_piece(Work work) const {
    int item = 0;
    for (u64 piece = blockIdx.x; piece < pieces; piece += gridDim.x) {
      while (piece >= items[item].end) item++;
      Index begin = Index(piece - (item > 0 ? items[item - 1].end : 0)) * PIECE;
      work(items[item].addresses, begin, lesser(begin + PIECE, Index(items[item].count)), piece);
    }
  }

  template <class Work> DEVICE void each_element(Work work) const {
    each_piece([&](const u64* addresses, Index begin, Index end, u64) {
      for (Index i = begin + threadIdx.x; i < end; i += THREADS) work(addresses, i);
    });
  }
};
