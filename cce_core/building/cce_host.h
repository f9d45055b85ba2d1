// Lets the CCE C that cce_core prints compile with a host's C++17 compiler:
//   g++ -x c++ -std=c++17 -Wall -Werror -include cce_host.h -c kernel.cce
// Scalar code runs natively. Each intrinsic is handed to the simulator, which cce_core.run_on_host binds.
// What the vendor's compiler is known to refuse does not compile here either.
#pragma once

#include "cce_a2.h"
#include "cce_scalars.h"

#define __CCE_KT_TEST__
#define __global__
#define __gm__
#define __ubuf__
#define __cbuf__
#define __ca__
#define __cb__
#define __cc__
#define __fbuf__
#define block_idx (cce_host->core)
#define block_num (cce_host->cores)
#define CCE_HOST_CHIP(architecture) using namespace architecture;
#define CCE_ADDRESS(scope, bytes) (cce_host->scopes[CCE_##scope] + (bytes))
#define CCE_OFFSET(pointer) cce_offset(pointer)

inline uint64_t cce_offset(const void* pointer) {
  for (int scope = CCE_SCOPES - 1; scope > CCE_UB; --scope) {
    const uint64_t offset = (uintptr_t)pointer - (uintptr_t)cce_host->scopes[scope];
    if (offset < (uint64_t)cce_host->scope_bytes[scope]) return offset;
  }
  return (uintptr_t)pointer - (uintptr_t)cce_host->scopes[CCE_UB];
}

typedef const char* cce_text;
struct cce_stop {
  cce_text why;
};

struct cce_word {
  cce_text name;
};
struct event_t : cce_word {  // an id that is computed
  explicit event_t(int64_t id) {
    constexpr cce_text names[] = {"EVENT_ID0", "EVENT_ID1", "EVENT_ID2", "EVENT_ID3",
                                  "EVENT_ID4", "EVENT_ID5", "EVENT_ID6", "EVENT_ID7"};
    name = id >= 0 && id < 8 ? names[id] : "no EVENT_ID";
  }
};
typedef int64_t cce_field;  // wider than the chip's fields, so that the simulator sees a value that would wrap
#define CCE_WORD(name) constexpr cce_word name{#name};
CCE_WORD(PIPE_S) CCE_WORD(PIPE_V) CCE_WORD(PIPE_M) CCE_WORD(PIPE_MTE1) CCE_WORD(PIPE_MTE2) CCE_WORD(PIPE_MTE3)
CCE_WORD(PIPE_FIX) CCE_WORD(PIPE_ALL) CCE_WORD(PAD_NONE)
CCE_WORD(NoQuant) CCE_WORD(F322F16) CCE_WORD(F322BF16) CCE_WORD(DEQF16) CCE_WORD(QF322B8_PRE) CCE_WORD(REQ8)
CCE_WORD(VDEQF16) CCE_WORD(VQF322B8_PRE) CCE_WORD(VREQ8)
CCE_WORD(EVENT_ID0) CCE_WORD(EVENT_ID1) CCE_WORD(EVENT_ID2) CCE_WORD(EVENT_ID3)
CCE_WORD(EVENT_ID4) CCE_WORD(EVENT_ID5) CCE_WORD(EVENT_ID6) CCE_WORD(EVENT_ID7)
CCE_WORD(VA0) CCE_WORD(VA1) CCE_WORD(VA2) CCE_WORD(VA3) CCE_WORD(VA4) CCE_WORD(VA5) CCE_WORD(VA6) CCE_WORD(VA7)
CCE_WORD(CRMODE_NONE) CCE_WORD(CRMODE_F32toF16_NONE) CCE_WORD(CRMODE_F16toF32_NONE) CCE_WORD(CRMODE_S32toF16_NONE)
enum Order_t { VALUE_INDEX, INDEX_VALUE, ONLY_VALUE, ONLY_INDEX };

template <typename T> constexpr cce_text cce_type = "uint8";
#define CCE_TYPE(type, name) template <> constexpr cce_text cce_type<type> = #name;
CCE_TYPE(bool, bool) CCE_TYPE(half, float16) CCE_TYPE(bfloat16_t, bfloat16) CCE_TYPE(cce_float, float32)
CCE_TYPE(int8_t, int8) CCE_TYPE(int16_t, int16) CCE_TYPE(int32_t, int32) CCE_TYPE(int64_t, int64)
CCE_TYPE(uint16_t, uint16) CCE_TYPE(uint32_t, uint32) CCE_TYPE(uint64_t, uint64)

struct cce_any_pointer {
  cce_operand operand;
  template <typename T> cce_any_pointer(T* pointer) : operand{cce_type<T>, (uint8_t*)pointer, nullptr, 0, 0} {}
};

inline cce_operand cce_pass(cce_word word) { return {nullptr, nullptr, word.name, 0, 0}; }
inline cce_operand cce_pass(cce_float number) { return {cce_type<cce_float>, nullptr, nullptr, 0, number.value}; }
inline cce_operand cce_pass(half number) { return {cce_type<half>, nullptr, nullptr, 0, ((cce_float)number).value}; }
inline cce_operand cce_pass(bfloat16_t number) {
  const uint32_t bits = (uint32_t)number.bits << 16;
  return {cce_type<bfloat16_t>, nullptr, nullptr, 0, __builtin_bit_cast(float, bits)};
}
inline cce_operand cce_pass(Order_t order) {
  constexpr cce_text names[] = {"VALUE_INDEX", "INDEX_VALUE", "ONLY_VALUE", "ONLY_INDEX"};
  return cce_pass(cce_word{names[order]});
}
inline cce_operand cce_pass(cce_any_pointer pointer) { return pointer.operand; }
template <typename T> cce_operand cce_pass(T* pointer) { return cce_any_pointer(pointer).operand; }
template <typename T> cce_operand cce_pass(T value) { return {cce_type<int64_t>, nullptr, nullptr, (int64_t)value, 0}; }

template <typename... Operands> void cce_run(cce_text instruction, Operands... operands) {
  const cce_operand passed[] = {cce_pass(operands)..., {}};
  cce_bridge* const host = cce_host;
  if ((instruction[0] == 'v' || instruction[0] == 'm') && (host->control & CCE_MODE_BITS) != CCE_USUAL_MODES)
    throw cce_stop{"a vector instruction or mad relies on the CTRL bits that the last kernel left"};
  const cce_text why = host->execute(host->chip, instruction, passed, sizeof...(operands));
  cce_host = host;  // other cores may have run during a wait
  if (why) throw cce_stop{why};
}

#define CCE_OLD_ATOMICS                                            \
  inline void set_atomic_f32() { cce_run("set_atomic_add_open"); } \
  inline void set_atomic_none() { cce_run("set_atomic_add_close"); }

template <typename Call> void cce_apply(Call call, void**, void (*)()) { call(); }
template <typename Call, typename First, typename... Rest>
void cce_apply(Call call, void** values, void (*)(First, Rest...)) {
  cce_apply([=](Rest... rest) { call(*(First*)values[0], rest...); }, values + 1, (void (*)(Rest...)) nullptr);
}

// Defines cce_main, which runs a kernel on one core. `values` points to each argument. Returns why it stopped, or null.
#define CCE_EXPORT(kernel)                                        \
  extern "C" __attribute__((visibility("default")))               \
  cce_text cce_main(cce_bridge* host, void** values) {            \
    cce_host = host;                                              \
    try {                                                         \
      cce_apply(kernel, values, kernel);                          \
    } catch (cce_stop stop) {                                     \
      return stop.why;                                            \
    }                                                             \
    return nullptr;                                               \
  }

#define float cce_float
#define sqrt cce_sqrt
// On a chip a string literal lies in GM, so it is no `const char*`.
#define char signed char
#pragma GCC poison double

#ifndef CCE_INTRINSICS
#define CCE_INTRINSICS "cce_intrinsics.h"
#endif
#include CCE_INTRINSICS
