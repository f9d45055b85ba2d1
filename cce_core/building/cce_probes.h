// What a kernel calls if it is compiled with -fsanitize=thread and -fsanitize-coverage=trace-pc. With these in place of
// the sanitiser's own library, the simulator sees scalar code's loads and stores, and counts its steps.
#include "cce_bridge.h"

#define CCE_CALLER ((uintptr_t)__builtin_return_address(0))

// The linker's: where this library lies.
extern "C" __attribute__((visibility("hidden"))) const char __ehdr_start, _end;

static bool cce_within(const void* pointer, const void* start, uintptr_t size) {
  return (uintptr_t)pointer - (uintptr_t)start < size;
}

static void cce_access(uintptr_t caller, const void* pointer, int64_t size, bool writes) {
  cce_bridge* const host = cce_host;
  if (!host || cce_within(pointer, host->stack, host->stack_bytes)) return;
  if (cce_within(pointer, &__ehdr_start, (uintptr_t)&_end - (uintptr_t)&__ehdr_start)) return;
  if (cce_within(pointer, host, sizeof *host) || cce_within(pointer, host->from_half, sizeof(float) << 16)) return;
  *host->place = caller;
  host->access(host->chip, pointer, size, writes);
}

#define CCE_PROBES(kind, size)                                                                            \
  extern "C" void __tsan_##kind##read##size(const void* at) { cce_access(CCE_CALLER, at, size, false); } \
  extern "C" void __tsan_##kind##write##size(const void* at) { cce_access(CCE_CALLER, at, size, true); }
#define CCE_ALL_SIZES(kind) \
  CCE_PROBES(kind, 1) CCE_PROBES(kind, 2) CCE_PROBES(kind, 4) CCE_PROBES(kind, 8) CCE_PROBES(kind, 16)
CCE_ALL_SIZES()
CCE_ALL_SIZES(unaligned_)

extern "C" void __tsan_read_range(const void* at, int64_t size) { cce_access(CCE_CALLER, at, size, false); }
extern "C" void __tsan_write_range(const void* at, int64_t size) { cce_access(CCE_CALLER, at, size, true); }
extern "C" void __tsan_init() {}
extern "C" void __tsan_func_entry(void*) {}
extern "C" void __tsan_func_exit(void*) {}

extern "C" void __sanitizer_cov_trace_pc() {
  if (!cce_host) return;
  *cce_host->place = CCE_CALLER;
  if (--cce_host->fuel < 0) cce_host->refuel(cce_host->chip);
}
