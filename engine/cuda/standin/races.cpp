// The race detector. The host's compiler instruments each load and store of a kernel to call watch.
//
// Two accesses to a byte are ordered if they are one thread's, or if a barrier of their block lies
// between them. Otherwise, if either writes, they race. Atomic operations are not watched.
#include <unordered_map>

#include "standin.h"

namespace {

// An epoch is a stretch of one block between two barriers. They are numbered from 1 in each kernel.
uint32_t epoch, first_of_block;
constexpr uint32_t SEVERAL_THREADS = ~0u;

struct Access {
  uint32_t epoch, thread;
};

struct History {
  Access write, read;
};

constexpr uint64_t PAGE_BYTES = 256;
struct Page {
  History bytes[PAGE_BYTES];
};

std::unordered_map<uint64_t, Page> pages;

bool in_earlier_block(Access past) { return past.epoch != 0 && past.epoch < first_of_block; }
bool by_rival_thread(Access past) { return past.epoch == epoch && past.thread != runtime.thread.x; }

}  // namespace

void standin::watch_kernel() {
  pages.clear();
  epoch = 0;
}

void standin::watch_block() { first_of_block = ++epoch; }

void standin::watch_barrier() { epoch++; }

const char* standin::find_race(uint64_t address, uint64_t bytes, bool writes, bool shared) {
  // Shared memory starts anew in each block.
  auto races = [&](Access past) { return by_rival_thread(past) || (!shared && in_earlier_block(past)); };
  Access now = {epoch, runtime.thread.x};
  // One written byte is enough, since a struct's padding is copied with it.
  bool written = false;
  Page* page = nullptr;
  for (uint64_t at = address; at < address + bytes; at++) {
    if (!page || at % PAGE_BYTES == 0) page = &pages[at / PAGE_BYTES];
    History& past = page->bytes[at % PAGE_BYTES];
    if (races(past.write)) return writes ? "race: two threads write" : "race: a thread reads what another writes";
    if (writes && races(past.read)) return "race: a thread writes what another reads";
    written |= past.write.epoch >= first_of_block;
    if (writes) past.write = now;
    else if (by_rival_thread(past.read)) past.read.thread = SEVERAL_THREADS;
    else if (!races(past.read)) past.read = now;
  }
  return shared && !writes && !written ? "a thread reads shared memory that its block has not written" : nullptr;
}
