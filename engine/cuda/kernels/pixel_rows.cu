// Unfolding and folding of channels-last images. A row of the matrix is one place of the window, and
// has each tap's channels in turn. A thread moves OP adjacent channels at a time.

struct alignas(OP * sizeof(E)) Piece { E lane[OP]; };

struct RowArgs {
  Global<Piece> rows, image;
  // These are in pieces.
  u64 count, row_step;
  Divisor channels;
  Divisor pixels, places;  // of one image
  Window window;
};

KERNEL(unfold_rows, RowArgs) {
  const Slide &d = a.window.d, &h = a.window.h, &w = a.window.w;
  FOR_EACH(i, a.count) {
    Index row = i, channel = a.channels.peel(row), kx = w.size.peel(row), ky = h.size.peel(row), kz = d.size.peel(row);
    Index sample = row, px = w.places.peel(sample), py = h.places.peel(sample), pz = d.places.peel(sample);
    Signed z = d.coordinate(pz, kz), y = h.coordinate(py, ky), x = w.coordinate(px, kx);
    Piece piece = {};
    if (d.inside(z) && h.inside(y) && w.inside(x)) piece = a.image[a.window.offset(sample, z, y, x) * Index(a.channels.size) + channel];
    a.rows[i + row * (Index(a.row_step) - a.window.taps() * Index(a.channels.size))] = piece;
  }
}

KERNEL(fold_rows, RowArgs) {
  FOR_EACH(i, a.count) {
    Index sample = i, channel = a.channels.peel(sample), pixel = a.pixels.peel(sample);
    T sums[OP] = {};
    a.window.each_tap_over(pixel, [&](Index tap, Index place) {
      Piece piece = a.rows[(sample * Index(a.places.size) + place) * Index(a.row_step) + tap * Index(a.channels.size) + channel];
      each_below<OP>([&](int k) { sums[k] += widen(piece.lane[k]); });
    });
    Piece piece;
    each_below<OP>([&](int k) { piece.lane[k] = to<E>(sums[k]); });
    a.image[i] = piece;
  }
}
