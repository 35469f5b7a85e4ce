// A claim is a condition on values that the host has a message for.

struct Claim {
  Global<Fault> faults;
  i64 message;

  DEVICE bool require(bool holds) const {
    if (!holds) report(faults, FaultKind(DIVISION_BY_ZERO + 1), message);
    return holds;
  }
};
