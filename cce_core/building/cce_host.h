// Lets CCE C compile with a host's C++17 compiler:
//   g++ -x c++ -std=c++17 -Wall -Werror -include cce_host.h -c kernel.cce
// Scalar code runs natively. Each intrinsic is handed to the simulator, which run_on_host and load_c bind.
// What the vendor's compiler is known to refuse does not compile here either.
#pragma once

#include "cce_a2.h"
#include "cce_scalars.h"

#define __CCE_KT_TEST__
#ifndef CCE_KEEP_QUALIFIERS  // for load_c, which reads them after preprocessing
#define __global__
#define __gm__
#define __ubuf__
#define __cbuf__
#define __ca__
#define __cb__
#define __cc__
#define __fbuf__
#endif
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

// An intrinsic is a call of its own, whose return address gives its line. What it does itself is not the kernel's work.
#if __has_attribute(no_sanitize_coverage)
#define CCE_UNWATCHED __attribute__((no_sanitize("thread"), no_sanitize_coverage))
#else
#define CCE_UNWATCHED __attribute__((no_sanitize("thread")))
#endif
#define CCE_INTRINSIC inline __attribute__((noinline)) CCE_UNWATCHED void
#define CCE_INLINE inline __attribute__((always_inline))
#define CCE_CALLER ((uintptr_t)__builtin_return_address(0))

typedef const char* cce_text;
typedef int64_t cce_field;  // wider than the chip's fields, so that the simulator sees a value that would wrap

CCE_INTRINSIC cce_stop(cce_text why) {
  *cce_host->place = CCE_CALLER;
  cce_host->stop(cce_host->chip, why);
}

// The simulator takes an enumerator by its name, which it finds in the list.
#define CCE_ENUMERATION(type, ...)                                             \
  enum type : int64_t { __VA_ARGS__ };                                         \
  CCE_INLINE cce_operand cce_pass(type value) { return {nullptr, nullptr, #__VA_ARGS__, value, 0}; }
CCE_ENUMERATION(pipe_t, PIPE_S, PIPE_V, PIPE_M, PIPE_MTE1, PIPE_MTE2, PIPE_MTE3, PIPE_FIX, PIPE_ALL)
CCE_ENUMERATION(event_t, EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7)
CCE_ENUMERATION(ub_addr8_t, VA0, VA1, VA2, VA3, VA4, VA5, VA6, VA7)
CCE_ENUMERATION(pad_t, PAD_NONE)
CCE_ENUMERATION(ConvRelu_t, CRMODE_NONE, CRMODE_F32toF16_NONE, CRMODE_F16toF32_NONE, CRMODE_S32toF16_NONE)
CCE_ENUMERATION(QuantMode_t, NoQuant, F322F16, F322BF16, DEQF16, VDEQF16, QF322B8_PRE, VQF322B8_PRE, REQ8, VREQ8)
CCE_ENUMERATION(Order_t, VALUE_INDEX, INDEX_VALUE, ONLY_VALUE, ONLY_INDEX)

struct cce_word {
  cce_operand operand;
  template <typename T, typename = std::enable_if_t<std::is_enum_v<T>>>
  CCE_INLINE cce_word(T value) : operand(cce_pass(value)) {}
};

template <typename T> constexpr cce_text cce_type = "uint8";
#define CCE_TYPE(type, name) template <> constexpr cce_text cce_type<type> = #name;
CCE_TYPE(bool, bool) CCE_TYPE(half, float16) CCE_TYPE(bfloat16_t, bfloat16) CCE_TYPE(cce_float, float32)
CCE_TYPE(int8_t, int8) CCE_TYPE(int16_t, int16) CCE_TYPE(int32_t, int32) CCE_TYPE(int64_t, int64)
CCE_TYPE(uint16_t, uint16) CCE_TYPE(uint32_t, uint32) CCE_TYPE(uint64_t, uint64)

struct cce_any_pointer {
  cce_operand operand;
  template <typename T> CCE_INLINE cce_any_pointer(T* pointer) : operand{cce_type<T>, (uint8_t*)pointer, nullptr, 0, 0} {}
};

CCE_INLINE cce_operand cce_pass(cce_word word) { return word.operand; }
CCE_INLINE cce_operand cce_pass(cce_float number) { return {cce_type<cce_float>, nullptr, nullptr, 0, number.value}; }
CCE_INLINE cce_operand cce_pass(half number) {
  return {cce_type<half>, nullptr, nullptr, 0, cce_host->from_half[number.bits]};
}
CCE_INLINE cce_operand cce_pass(bfloat16_t number) {
  const uint32_t bits = (uint32_t)number.bits << 16;
  return {cce_type<bfloat16_t>, nullptr, nullptr, 0, __builtin_bit_cast(float, bits)};
}
CCE_INLINE cce_operand cce_pass(cce_any_pointer pointer) { return pointer.operand; }
template <typename T> CCE_INLINE cce_operand cce_pass(T* pointer) { return cce_any_pointer(pointer).operand; }
template <typename T> CCE_INLINE cce_operand cce_pass(T value) {
  return {cce_type<int64_t>, nullptr, nullptr, (int64_t)value, 0};
}

template <typename... Operands>
CCE_UNWATCHED void cce_run(uintptr_t caller, cce_text instruction, Operands... operands) {
  const cce_operand passed[] = {cce_pass(operands)..., {}};
  *cce_host->place = caller;
  if ((instruction[0] == 'v' || instruction[0] == 'm') && (cce_host->control & CCE_MODE_BITS) != CCE_USUAL_MODES)
    cce_host->stop(cce_host->chip, "CTRL must ask for IEEE floats, integers that wrap and casts that saturate");
  cce_host->execute(cce_host->chip, instruction, passed, sizeof...(operands));
}

#define CCE_OLD_ATOMICS                                                          \
  CCE_INTRINSIC set_atomic_f32() { cce_run(CCE_CALLER, "set_atomic_add_open"); } \
  CCE_INTRINSIC set_atomic_none() { cce_run(CCE_CALLER, "set_atomic_add_close"); }

CCE_INLINE int64_t get_imm(int64_t value) { return value; }
CCE_INLINE int64_t get_block_idx() { return cce_host->core; }
CCE_INLINE int64_t get_block_num() { return cce_host->cores; }

// load_c casts through this where C makes a pointer into a scope, since on the chip a number is such an address.
template <int scope> struct cce_in {
  uintptr_t address;
  template <typename T> CCE_INLINE cce_in(T given) : address((uintptr_t)given) {
    if (address < (uintptr_t)1 << 32) address += (uintptr_t)cce_host->scopes[scope];
  }
  template <typename T> CCE_INLINE explicit operator T*() const { return (T*)address; }
};
template <int scope, typename T, typename Given> CCE_INLINE T cce_cast(Given given) { return (T)cce_in<scope>(given); }

struct cce_arguments {
  int pointers = 0, numbers = 0;
  template <typename T> CCE_UNWATCHED T take() {
    if constexpr (std::is_pointer_v<T>) {
      return (T)cce_host->pointers[pointers++].pointer;
    } else {
      const cce_operand& given = cce_host->numbers[numbers++];
      [[maybe_unused]] const float single = given.real;
      if constexpr (std::is_same_v<T, bfloat16_t>) return {uint16_t(__builtin_bit_cast(uint32_t, single) >> 16)};
      else if constexpr (std::is_class_v<T>) return T(given.real);
      else return (T)given.integer;
    }
  }
};

// The kernel's pointers take the buffers in order, and its other parameters the numbers. A mixed launch has one spare.
template <int pointers, int numbers, int spare, typename... Parameters> void cce_call(void (*kernel)(Parameters...)) {
  constexpr int wanted = (0 + ... + std::is_pointer_v<Parameters>), all = sizeof...(Parameters);
  static_assert(wanted >= pointers && all - wanted >= numbers && all <= pointers + numbers + spare,
                "the kernel's pointers and numbers are not as many as were declared");
  struct in_order {
    in_order(void (*call)(Parameters...), Parameters... values) { call(values...); }
  };
  [[maybe_unused]] cce_arguments arguments;
  in_order{kernel, arguments.take<Parameters>()...};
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
