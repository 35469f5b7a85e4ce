// One step of a recurrent layer, between its matrix products. OP is a device.Cell, and a thread takes
// one unit of one sequence. The operands are those of device.Recurrence, from this step's first row on.

using T = Compute<E>;

enum Cell { ELMAN_TANH, ELMAN_RELU, GRU, LSTM };
constexpr int GATES = OP == LSTM ? 4 : OP == GRU ? 3 : 1;

DEVICE T sigmoid(T x) { return 1 / (1 + exp(-x)); }

struct Step {
  Global<E> hidden, cell, gates, before, kept;
  Divisor units;
  u64 count;

  // gate returns the place of one of an element's gates.
  DEVICE Index gate(Index element, int number) const {
    Index unit = units.peel(element);
    return (element * GATES + number) * Index(units.size) + unit;
  }
};

struct StepArgs {
  Step step;
  Global<E> outputs, from_hidden, bias;
};

KERNEL(cell_step, StepArgs) {
  const Step& s = a.step;
  FOR_EACH(i, s.count) {
    T g[4], from_hidden[4], hidden = widen(s.hidden[i]), kept = 0;
    if (s.before) s.before[i] = s.hidden[i];
#pragma unroll
    for (int k = 0; k < GATES; k++) {
      Index row = i, unit = s.units.peel(row);
      g[k] = widen(s.gates[s.gate(i, k)]);
      from_hidden[k] = widen(a.from_hidden[s.gate(i, k)]) + (a.bias ? widen(a.bias[s.gate(unit, k)]) : T(0));
    }
    if constexpr (OP == LSTM) {
#pragma unroll
      for (int k = 0; k < GATES; k++) g[k] = k == 2 ? tanh(g[k] + from_hidden[k]) : sigmoid(g[k] + from_hidden[k]);
      kept = widen(s.cell[i]);
      T cell = g[1] * kept + g[0] * g[2];
      s.cell[i] = to<E>(cell), hidden = g[3] * tanh(cell);
    } else if constexpr (OP == GRU) {
      T &reset = g[0], &keep = g[1], &candidate = g[2];
      reset = sigmoid(reset + from_hidden[0]), keep = sigmoid(keep + from_hidden[1]), kept = from_hidden[2];
      candidate = tanh(candidate + reset * kept);
      hidden = candidate + keep * (hidden - candidate);
    } else {
      T sum = g[0] + from_hidden[0];
      hidden = g[0] = OP == ELMAN_TANH ? tanh(sum) : sum < 0 ? T(0) : sum;
    }
#pragma unroll
    for (int k = 0; k < GATES; k++) s.gates[s.gate(i, k)] = to<E>(g[k]);
    if (s.kept) s.kept[i] = to<E>(kept);
    a.outputs[i] = s.hidden[i] = to<E>(hidden);
  }
}

// Here the step's hidden and cell hold the gradients of the states.
struct GradientArgs {
  Step step;
  Global<E> of_input, of_hidden, grad;
};

KERNEL(cell_gradient, GradientArgs) {
  const Step& s = a.step;
  FOR_EACH(i, s.count) {
    auto gate = [&](int k) { return widen(s.gates[s.gate(i, k)]); };
    auto set = [&](Global<E> gradients, int k, T value) { gradients[s.gate(i, k)] = to<E>(value); };
    T hidden = widen(s.hidden[i]) + (a.grad ? widen(a.grad[i]) : T(0));
    if constexpr (OP == LSTM) {
      T admit = gate(0), keep = gate(1), candidate = gate(2), emit = gate(3), before = widen(s.kept[i]);
      T squashed = tanh(keep * before + admit * candidate);
      T cell = widen(s.cell[i]) + hidden * emit * (1 - squashed * squashed);
      set(a.of_input, 0, cell * candidate * admit * (1 - admit));
      set(a.of_input, 1, cell * before * keep * (1 - keep));
      set(a.of_input, 2, cell * admit * (1 - candidate * candidate));
      set(a.of_input, 3, hidden * squashed * emit * (1 - emit));
      s.cell[i] = to<E>(cell * keep);
    } else if constexpr (OP == GRU) {
      T reset = gate(0), keep = gate(1), candidate = gate(2);
      T of_candidate = hidden * (1 - keep) * (1 - candidate * candidate);
      T of_reset = of_candidate * widen(s.kept[i]) * reset * (1 - reset);
      T of_keep = hidden * (widen(s.before[i]) - candidate) * keep * (1 - keep);
      set(a.of_input, 0, of_reset), set(a.of_input, 1, of_keep), set(a.of_input, 2, of_candidate);
      set(a.of_hidden, 0, of_reset), set(a.of_hidden, 1, of_keep), set(a.of_hidden, 2, of_candidate * reset);
      s.hidden[i] = to<E>(hidden * keep);
    } else {
      T y = gate(0);
      set(a.of_input, 0, OP == ELMAN_TANH ? hidden * (1 - y * y) : y <= 0 ? T(0) : hidden);
    }
  }
}
