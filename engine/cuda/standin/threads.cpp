// Runs a kernel's threads: as a plain loop, or as fibers if they wait for each other.
//
// Blocks, warps and lanes run in a random order, and each warp runs as far ahead of the others as it
// may, so that a kernel that counts on an order which a GPU doesn't promise goes wrong here.
#include <setjmp.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <random>

#include "standin.h"

namespace {

constexpr unsigned WARP = 32, MAX_THREADS = 1024;
constexpr size_t STACK_BYTES = 128 << 10;

enum State { READY, AT_SHUFFLE, AT_BARRIER, FINISHED };

struct Fiber {
  // swapcontext makes a system call, so it only starts a fiber.
  jmp_buf resume;
  bool started;
  State state;
  // The barrier's line, or the shuffle's bit.
  unsigned detail;
  unsigned long offered, received;
};

struct Grid {
  Context* context;
  const std::string* name;
  const Entry* entry;
  const void* parameters;
  // Null while threads run as a plain loop.
  Fiber* running;
  // The plain loop's locals lie below this.
  const char* stack_top;
} grid;

Fiber fibers[MAX_THREADS];
char* stacks;
jmp_buf scheduler, failure;

// shuffled returns the numbers below count, in another order each time.
const std::vector<unsigned>& shuffled(std::vector<unsigned>& order, unsigned count) {
  static const char* seed = getenv("GOTENSOR_STANDIN_SEED");
  static std::mt19937 random(seed ? atoi(seed) : 0);
  order.resize(count);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), random);
  return order;
}

// These outlive the jump out of a failed kernel.
std::vector<unsigned> block_order, thread_order, warp_order, lane_order;

[[noreturn]] void fail(Result result, const char* cause) {
  char place[64];
  snprintf(place, sizeof place, " (block %u, thread %u)", runtime.block.x, runtime.thread.x);
  grid.context->lose(result, "kernel " + *grid.name + ": " + cause + place);
  for (Fiber& fiber : fibers) fiber.started = false;
  _longjmp(failure, 1);
}

__attribute__((noinline)) void suspend(State state, unsigned detail) {
  if (!grid.running) fail(LAUNCH_FAILED, "a thread waits for one that has finished");
  grid.running->state = state;
  grid.running->detail = detail;
  if (!_setjmp(grid.running->resume)) _longjmp(scheduler, 1);
}

void fiber_main() {
  for (;;) {
    grid.entry->run(grid.parameters);
    suspend(FINISHED, 0);
  }
}

__attribute__((noinline)) void start(unsigned thread) {
  if (!stacks) {
    stacks = (char*)mmap(nullptr, MAX_THREADS * STACK_BYTES, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  }
  ucontext_t fresh;
  getcontext(&fresh);
  fresh.uc_link = nullptr;
  fresh.uc_stack.ss_sp = stacks + thread * STACK_BYTES;
  // Uneven tops keep the stacks from competing for the same cache lines.
  fresh.uc_stack.ss_size = STACK_BYTES - thread % 64 * 320;
  makecontext(&fresh, fiber_main, 0);
  fibers[thread].started = true;
  setcontext(&fresh);
}

// advance runs a thread until it waits or finishes.
__attribute__((noinline)) void advance(unsigned thread) {
  runtime.thread.x = thread;
  grid.running = &fibers[thread];
  if (_setjmp(scheduler)) return;
  if (!grid.running->started) start(runtime.thread.x);
  _longjmp(grid.running->resume, 1);
}

void require_together(const Fiber* first, unsigned count) {
  for (unsigned i = 1; i < count; i++) {
    if (first[i].state != first->state || first[i].detail != first->detail) {
      fail(LAUNCH_FAILED, "threads diverge at a barrier or a shuffle");
    }
  }
}

// advance_warp runs a warp until it meets a barrier or finishes.
void advance_warp(unsigned first) {
  Fiber* lanes = fibers + first;
  for (;;) {
    for (unsigned lane : lane_order) {
      if (lanes[lane].state == READY) advance(first + lane);
    }
    require_together(lanes, WARP);
    if (lanes->state != AT_SHUFFLE) return;
    for (unsigned lane = 0; lane < WARP; lane++) {
      lanes[lane].received = lanes[lane ^ lanes[lane].detail].offered;
      lanes[lane].state = READY;
    }
  }
}

void run_block(unsigned threads) {
  // If the first thread waits for nobody, nobody may wait.
  unsigned first = shuffled(thread_order, threads)[0];
  advance(first);
  if (fibers[first].state == FINISHED) {
    grid.running = nullptr;
    for (unsigned turn = 1; turn < threads; turn++) {
      runtime.thread.x = thread_order[turn];
      grid.entry->run(grid.parameters);
    }
    return;
  }
  if (threads % WARP != 0) fail(LAUNCH_FAILED, "a block with barriers must be whole warps");
  for (unsigned waiting = first;; waiting = threads) {
    for (unsigned thread = 0; thread < threads; thread++) {
      if (thread != waiting) fibers[thread].state = READY;
    }
    shuffled(lane_order, WARP);
    for (unsigned warp : shuffled(warp_order, threads / WARP)) advance_warp(warp * WARP);
    require_together(fibers, threads);
    if (fibers[0].state == FINISHED) return;
    watch_barrier();
  }
}

void* checked_access(unsigned long address, unsigned long bytes, unsigned long alignment) {
  char* host = host_view(grid.context, address, bytes);
  if (!host) fail(ILLEGAL_ADDRESS, "access outside the device's memory");
  if (address & (alignment - 1)) fail(MISALIGNED_ADDRESS, "misaligned access");
  return host;
}

void watch_access(unsigned long address, unsigned long bytes, bool writes, bool shared) {
  auto within = [&](const void* start, size_t size) { return address - (unsigned long)start < size; };
  const char* frame = (const char*)__builtin_frame_address(0);
  bool local = grid.running ? within(stacks, MAX_THREADS * STACK_BYTES) : within(frame, grid.stack_top - frame);
  if (local || within(grid.parameters, grid.entry->parameter_bytes) || within(&runtime, sizeof runtime)) return;
  if (const char* race = find_race(address, bytes, writes, shared)) fail(LAUNCH_FAILED, race);
}

void wait_at_barrier(int line) { suspend(AT_BARRIER, line); }

unsigned long wait_at_shuffle(unsigned mask, unsigned long value, unsigned bit) {
  if (mask != ~0u || bit >= WARP) fail(LAUNCH_FAILED, "a shuffle must stay within a whole warp");
  if (grid.running) grid.running->offered = value;
  suspend(AT_SHUFFLE, bit);
  return grid.running->received;
}

}  // namespace

Runtime standin::runtime = {{}, {}, {}, checked_access, wait_at_barrier, wait_at_shuffle, watch_access};

void standin::run_grid(Context* context, const std::string& name, const Entry& entry, unsigned blocks,
                       unsigned threads, const void* parameters) {
  grid = {context, &name, &entry, parameters, nullptr, (const char*)__builtin_frame_address(0)};
  watch_kernel();
  runtime.grid.x = blocks;
  if (_setjmp(failure)) return;
  for (unsigned block : shuffled(block_order, blocks)) {
    runtime.block.x = block;
    watch_block();
    run_block(threads);
  }
}
