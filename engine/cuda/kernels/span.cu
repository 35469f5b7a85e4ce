// The rows of a nest that one block of threads takes through all the stages.

struct Span {
  Index number, first, rows;
  // memory is the block's shared memory, which holds these rows of each private buffer.
  u64* memory;
};

// Operand is a stage's array. Either kind takes one word.
template <class E, bool IS_PRIVATE> struct Operand {
  Global<E> elements;
  DEVICE E& at(const Span&, Index offset) const { return elements[offset]; }
};

// Offsets count as if all rows of a private buffer were there, pitch elements apart.
template <class E> struct alignas(8) Operand<E, true> {
  u32 start, pitch;
  DEVICE E& at(const Span& span, Index offset) const { return ((E*)span.memory)[start + offset - span.first * pitch]; }
};
