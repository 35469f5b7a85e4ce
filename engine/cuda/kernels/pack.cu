// The elements that a thread of a dense kernel moves with one instruction.
constexpr int LANES = 4;

template <class E> struct alignas(sizeof(E) < 4 ? LANES * sizeof(E) : 16) Pack { E lane[LANES]; };
