// Adds up two sums along each row at once. Where rows have several parts, a later launch adds up those.

template <class V> struct Two { V first, second; };

template <class V> struct TwoSums {
  // The partial sums that an earlier launch left, and the place for those of this one. Either may be absent.
  Global<Two<V>> earlier, later;
  Teams teams;

  // run takes each row's terms from start(row), which is a function of the position. It calls finish with a row and its sums.
  template <class Start, class Finish> DEVICE void run(Start start, Finish finish) const {
    teams.each_job([&](const Job& job) {
      auto term = start(job.row);
      Two<V> sums = {0, 0};
      for (Index i = job.begin + teams.member(); i < job.end; i += teams.size()) {
        Two<V> terms = earlier ? earlier[i * Index(teams.rows.size) + job.row] : term(i);
        sums = {sums.first + terms.first, sums.second + terms.second};
      }
      sums.first = teams.sum(sums.first);
      sums.second = teams.sum(sums.second);
      if (!job.real || teams.member() != 0) return;
      if (later) later[job.number] = sums;
      else finish(job.row, sums);
    });
  }
};
