// A pointwise kernel for inputs that lie across the result, as in a transpose. A block takes a tile of two axes: across,
// along which the result is nearest to adjacent, and down, along which some inputs are adjacent. Those are read
// downward, and turned in shared memory.

constexpr u32 ACROSS = 32, DOWN = 64, SHARE = ACROSS * DOWN / THREADS;

struct CrossedArgs {
  DenseArgs map;
  u64 tiles, width, height;
  Divisor tiles_across, tiles_down;
  // Each has out, and then the inputs.
  u64 across[5], down[5];
  Layout<5> planes;
};

struct Tile {
  const CrossedArgs& a;
  Offsets<5> plane;
  Index left, top;

  // each calls visit with the number and the offset of the thread's elements that lie inside. Neighbouring threads go across.
  template <class Visit> DEVICE void each(int operand, Visit visit) const {
    Index x = left + threadIdx.x % ACROSS, y = top + threadIdx.x / ACROSS, down = a.down[operand];
    Index first = plane[operand] + x * Index(a.across[operand]) + y * down;
    each_below<SHARE>([&](int k) {
      if (x < Index(a.width) && y + k * (THREADS / ACROSS) < Index(a.height)) visit(k, first + k * (THREADS / ACROSS) * down);
    });
  }

  // read gets the thread's elements of an input. The padding spreads the rows over the banks.
  template <class E> DEVICE void read(T (&values)[SHARE], const Input<E>& in, int operand, T (&turned)[ACROSS][DOWN + 1]) const {
    if (Same<E, void>::value || a.down[operand] != 1 || a.across[operand] <= 1) return each(operand, [&](int k, Index at) { values[k] = in.at(at); });
    Index x = left + threadIdx.x / DOWN, y = top + threadIdx.x % DOWN, across = a.across[operand];
    each_below<SHARE>([&](int k) {
      Index column = x + k * (THREADS / DOWN);
      values[k] = column < Index(a.width) && y < Index(a.height) ? in.at(plane[operand] + column * across + y) : T(0);
    });
    __syncthreads();
    each_below<SHARE>([&](int k) { turned[threadIdx.x / DOWN + k * (THREADS / DOWN)][threadIdx.x % DOWN] = values[k]; });
    __syncthreads();
    each_below<SHARE>([&](int k) { values[k] = turned[threadIdx.x % ACROSS][threadIdx.x / ACROSS + k * (THREADS / ACROSS)]; });
  }
};

KERNEL(map_crossed, CrossedArgs) {
  __shared__ T turned[ACROSS][DOWN + 1];
  const DenseArgs& m = a.map;
  for (Index number = blockIdx.x; number < Index(a.tiles); number += gridDim.x) {
    Index plane = number, left = a.tiles_across.peel(plane) * ACROSS, top = a.tiles_down.peel(plane) * DOWN;
    Tile tile = {a, a.planes.offsets(plane), left, top};
    T x[4][SHARE];
    tile.read(x[0], m.in0, 1, turned), tile.read(x[1], m.in1, 2, turned), tile.read(x[2], m.in2, 3, turned), tile.read(x[3], m.in3, 4, turned);
    tile.each(0, [&](int k, Index at) { m.out[at] = m.apply(x[0][k], x[1][k], x[2][k], x[3][k]); });
  }
}
