// Counts of the work that has run: launches and bytes, by name.
#include <cstdlib>
#include <map>

#include "standin.h"

struct Tally {
  uint64_t launches = 0, bytes = 0;
};

static std::map<std::string, Tally> tallies;

bool standin::counts_only() {
  static bool chosen = getenv("GOTENSOR_STANDIN_COUNT_ONLY");
  return chosen;
}

void standin::count_launch(const std::string& name, uint64_t bytes) {
  Tally& tally = tallies[name];
  tally.launches++;
  tally.bytes += bytes;
}

// standin_counts returns a line of "name launches bytes" for each name. The next call frees the text.
API const char* standin_counts() {
  std::lock_guard<std::mutex> guard(standin::lock);
  static std::string text;
  text.clear();
  for (auto& [name, tally] : tallies) {
    text += name + " " + std::to_string(tally.launches) + " " + std::to_string(tally.bytes) + "\n";
  }
  return text.c_str();
}
