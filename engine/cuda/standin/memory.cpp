// Memory and copies.
//
// A device address holds the number of its allocation and an offset, under a bit that no host
// address has. So the host can't read it, and since numbers aren't reused, neither can a kernel
// after it is freed.
#include <sys/mman.h>

#include <map>

#include "standin.h"

constexpr uint64_t DEVICE_BIT = uint64_t(1) << 55;
constexpr int OFFSET_BITS = 33;
// Up to this size new memory is filled with ones: NaN, or -1. Beyond it, pages are left untouched.
constexpr size_t POISONED_BYTES = 32 << 20;

struct Allocation {
  char* host;
  size_t bytes;
  // Null for pinned memory, which every context sees.
  Context* owner;
};

static std::vector<Allocation> allocations;
// pinned has the device address of each pinned allocation.
static std::map<const char*, uint64_t> pinned;

static Allocation* find_allocation(uint64_t address) {
  uint64_t number = (address ^ DEVICE_BIT) >> OFFSET_BITS;
  return number < allocations.size() && allocations[number].host ? &allocations[number] : nullptr;
}

static uint64_t offset_of(uint64_t address) { return address & ((uint64_t(1) << OFFSET_BITS) - 1); }

char* standin::host_view(Context* context, uint64_t address, uint64_t bytes) {
  Allocation* found = find_allocation(address);
  if (!found || (found->owner && found->owner != context)) return nullptr;
  return bytes <= found->bytes && offset_of(address) <= found->bytes - bytes ? found->host + offset_of(address) : nullptr;
}

uint64_t standin::operand_bytes(const void* parameters, size_t bytes) {
  std::set<Allocation*> seen;
  uint64_t total = 0;
  for (size_t i = 0; i < bytes / sizeof(uint64_t); i++) {
    Allocation* found = find_allocation(((const uint64_t*)parameters)[i]);
    if (found && found->owner && seen.insert(found).second) total += found->bytes;
  }
  return total;
}

static Result allocate(uint64_t* address, size_t bytes, Context* owner) {
  if (bytes == 0) return INVALID_VALUE;
  if (bytes >> OFFSET_BITS || bytes > total_memory() - (owner ? owner->used : 0)) return OUT_OF_MEMORY;
  void* host = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (host == MAP_FAILED) return OUT_OF_MEMORY;
  if (bytes <= POISONED_BYTES && !counts_only()) memset(host, 0xff, bytes);
  if (owner) owner->used += bytes;
  *address = DEVICE_BIT | uint64_t(allocations.size()) << OFFSET_BITS;
  allocations.push_back({(char*)host, bytes, owner});
  return SUCCESS;
}

static Result release(uint64_t address, Context* owner) {
  Allocation* found = find_allocation(address);
  if (!found || found->owner != owner || offset_of(address) != 0) return INVALID_VALUE;
  if (owner) owner->used -= found->bytes;
  munmap(found->host, found->bytes);
  found->host = nullptr;
  return SUCCESS;
}

// pinned_address returns the device address of pinned host memory, or 0 for pageable memory.
static uint64_t pinned_address(const char* host) {
  auto after = pinned.upper_bound(host);
  if (after == pinned.begin()) return 0;
  auto [start, address] = *--after;
  return size_t(host - start) < find_allocation(address)->bytes ? address + (host - start) : 0;
}

API Result cuMemAlloc_v2(uint64_t* address, size_t bytes) {
  ENTER;
  return allocate(address, bytes, context);
}

API Result cuMemFree_v2(uint64_t address) {
  ENTER;
  return release(address, context);
}

API Result cuMemGetInfo_v2(size_t* free, size_t* total) {
  ENTER;
  *free = total_memory() - context->used;
  *total = total_memory();
  return SUCCESS;
}

API Result cuMemHostAlloc(char** host, size_t bytes, unsigned flags) {
  ENTER;
  // Only portable, mapped memory is modelled.
  if (flags != 3) return INVALID_VALUE;
  uint64_t address;
  if (Result result = allocate(&address, bytes, nullptr)) return result;
  pinned[*host = find_allocation(address)->host] = address;
  return SUCCESS;
}

API Result cuMemFreeHost(char* host) {
  ENTER;
  if (Result result = release(pinned_address(host), nullptr)) return result;
  pinned.erase(host);
  return SUCCESS;
}

API Result cuMemHostGetDevicePointer_v2(uint64_t* address, char* host, unsigned flags) {
  ENTER;
  *address = pinned_address(host);
  return *address && flags == 0 ? SUCCESS : INVALID_VALUE;
}

static Result queue_copy(Stream* stream, Context* target, uint64_t to, Context* source, uint64_t from, size_t bytes) {
  if (!stream) return INVALID_HANDLE;
  if (!host_view(target, to, bytes) || !host_view(source, from, bytes)) return INVALID_VALUE;
  int device_ends = bool(find_allocation(to)->owner) + bool(find_allocation(from)->owner);
  return stream->enqueue([=] {
    count_launch("memcpy", device_ends * bytes);
    if (counts_only() && device_ends == 2) return;
    char *into = host_view(target, to, bytes), *out_of = host_view(source, from, bytes);
    if (into && out_of) memcpy(into, out_of, bytes);
    else stream->context->lose(ILLEGAL_ADDRESS, "memory was freed before its copy ran");
  });
}

API Result cuMemcpyHtoDAsync_v2(uint64_t to, const char* from, size_t bytes, Stream* stream) {
  ENTER;
  if (!(stream = find_stream(context, stream))) return INVALID_HANDLE;
  if (uint64_t address = pinned_address(from)) return queue_copy(stream, context, to, context, address, bytes);
  if (!host_view(context, to, bytes) || uint64_t(from) & DEVICE_BIT) return INVALID_VALUE;
  if (Result refusal = stream->forbid_capture()) return refusal;
  stream->enqueue([context, to, staged = std::string(from, bytes)] {
    count_launch("memcpy", staged.size());
    if (char* into = host_view(context, to, staged.size())) memcpy(into, staged.data(), staged.size());
    else context->lose(ILLEGAL_ADDRESS, "memory was freed before its copy ran");
  });
  return SUCCESS;
}

API Result cuMemcpyDtoHAsync_v2(char* to, uint64_t from, size_t bytes, Stream* stream) {
  ENTER;
  if (!(stream = find_stream(context, stream))) return INVALID_HANDLE;
  if (uint64_t address = pinned_address(to)) return queue_copy(stream, context, address, context, from, bytes);
  if (!host_view(context, from, bytes) || uint64_t(to) & DEVICE_BIT) return INVALID_VALUE;
  if (Result refusal = stream->forbid_capture()) return refusal;
  stream->drain();
  count_launch("memcpy", bytes);
  memcpy(to, host_view(context, from, bytes), bytes);
  return context->lost;
}

API Result cuMemcpyDtoDAsync_v2(uint64_t to, uint64_t from, size_t bytes, Stream* stream) {
  ENTER;
  return queue_copy(find_stream(context, stream), context, to, context, from, bytes);
}

API Result cuMemcpyPeerAsync(uint64_t to, Context* target, uint64_t from, Context* source, size_t bytes, Stream* stream) {
  ENTER;
  return queue_copy(find_stream(context, stream), target, to, source, from, bytes);
}
