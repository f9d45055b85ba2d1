// Lets the CCE C that cce_core prints compile with a host's C++17 compiler:
//   g++ -x c++ -std=c++17 -Wall -Werror -include cce_host.h -c kernel.cce
// Scalar code runs natively. Each intrinsic is handed to the simulator, which cce_core.run_on_host binds.
#pragma once

#include "cce_bridge.h"

#define __CCE_KT_TEST__
#define __global__
#define __gm__
#define __ubuf__
#define __cbuf__
#define __ca__
#define __cb__
#define __cc__
#define block_idx (cce_host->core)
#define CCE_ADDRESS(scope, bytes) (cce_host->scopes[CCE_##scope] + (bytes))
#define CCE_OFFSET(pointer) ((uint64_t)((uint8_t*)(pointer) - cce_host->scopes[CCE_UB]))
#define CCE_FAIL(message) throw cce_stop{message}

static cce_bridge* cce_host;
struct cce_stop {
  const char* why;
};

struct half {
  uint16_t bits;
  half() = default;
  explicit half(double value, bool is_cast = true) : bits(cce_host->to_half(cce_host->chip, value, is_cast)) {}
  operator float() const { return cce_host->from_half[bits]; }
};
#define CCE_HALF_OPERATOR(op) \
  static inline half operator op(half a, half b) { return half((double)a op (double)b, false); }
CCE_HALF_OPERATOR(+) CCE_HALF_OPERATOR(-) CCE_HALF_OPERATOR(*) CCE_HALF_OPERATOR(/)
#define sqrt __builtin_sqrt

typedef const char* cce_word;
typedef int64_t cce_field;  // wider than the chip's fields, so that the simulator sees a value that would wrap
#define CCE_WORD(name) constexpr cce_word name = #name;
CCE_WORD(PIPE_S) CCE_WORD(PIPE_V) CCE_WORD(PIPE_M) CCE_WORD(PIPE_MTE1) CCE_WORD(PIPE_MTE2) CCE_WORD(PIPE_MTE3)
CCE_WORD(PIPE_ALL) CCE_WORD(PAD_NONE)
CCE_WORD(EVENT_ID0) CCE_WORD(EVENT_ID1) CCE_WORD(EVENT_ID2) CCE_WORD(EVENT_ID3)
CCE_WORD(EVENT_ID4) CCE_WORD(EVENT_ID5) CCE_WORD(EVENT_ID6) CCE_WORD(EVENT_ID7)
CCE_WORD(VA0) CCE_WORD(VA1) CCE_WORD(VA2) CCE_WORD(VA3) CCE_WORD(VA4) CCE_WORD(VA5) CCE_WORD(VA6) CCE_WORD(VA7)
CCE_WORD(CRMODE_NONE) CCE_WORD(CRMODE_F32toF16_NONE) CCE_WORD(CRMODE_F16toF32_NONE) CCE_WORD(CRMODE_S32toF16_NONE)
enum class Order_t { VALUE_INDEX };

template <typename T> constexpr cce_word cce_type = nullptr;
#define CCE_TYPE(type, name) template <> constexpr cce_word cce_type<type> = #name;
CCE_TYPE(bool, bool) CCE_TYPE(half, float16) CCE_TYPE(float, float32) CCE_TYPE(double, float64)
CCE_TYPE(int8_t, int8) CCE_TYPE(int16_t, int16) CCE_TYPE(int32_t, int32) CCE_TYPE(int64_t, int64)
CCE_TYPE(uint8_t, uint8) CCE_TYPE(uint16_t, uint16) CCE_TYPE(uint32_t, uint32) CCE_TYPE(uint64_t, uint64)

static inline cce_operand cce_pass(cce_word word) { return {nullptr, nullptr, word, 0, 0}; }
static inline cce_operand cce_pass(float value) { return {cce_type<float>, nullptr, nullptr, 0, value}; }
static inline cce_operand cce_pass(half value) { return {cce_type<half>, nullptr, nullptr, 0, value}; }
template <typename T> cce_operand cce_pass(T* pointer) { return {cce_type<T>, (uint8_t*)pointer, nullptr, 0, 0}; }
template <typename T> cce_operand cce_pass(T value) { return {cce_type<int64_t>, nullptr, nullptr, (int64_t)value, 0}; }

template <typename... Operands> void cce_run(const char* instruction, Operands... operands) {
  const cce_operand passed[] = {cce_pass(operands)..., {}};
  if (const char* why = cce_host->execute(cce_host->chip, instruction, passed, sizeof...(operands))) CCE_FAIL(why);
}

// The signatures. bs is a block stride and rs a repeat stride.
#define CCE_BINARY(name)                                                                                          \
  template <typename D, typename S>                                                                               \
  void name(D* dst, S* src0, S* src1, cce_field repeat, cce_field dst_bs, cce_field src0_bs, cce_field src1_bs,   \
            cce_field dst_rs, cce_field src0_rs, cce_field src1_rs) {                                             \
    cce_run(#name, dst, src0, src1, repeat, dst_bs, src0_bs, src1_bs, dst_rs, src0_rs, src1_rs);                  \
  }
#define CCE_COMPARE(test)                                                                                         \
  CCE_BINARY(vcmpv_##test)                                                                                        \
  template <typename S>                                                                                           \
  void vcmp_##test(S* src0, S* src1, cce_field repeat, cce_field dst_bs, cce_field src0_bs, cce_field src1_bs,    \
                   cce_field dst_rs, cce_field src0_rs, cce_field src1_rs) {                                      \
    cce_run("vcmp_" #test, src0, src1, repeat, dst_bs, src0_bs, src1_bs, dst_rs, src0_rs, src1_rs);               \
  }
#define CCE_WITH_SCALAR(name)                                                                                     \
  template <typename D, typename S>                                                                               \
  void name(D* dst, S* src, S scalar, cce_field repeat, cce_field dst_bs, cce_field src_bs, cce_field dst_rs,     \
            cce_field src_rs) {                                                                                   \
    cce_run(#name, dst, src, scalar, repeat, dst_bs, src_bs, dst_rs, src_rs);                                     \
  }
#define CCE_UNARY(name)                                                                                           \
  template <typename D, typename S>                                                                               \
  void name(D* dst, S* src, cce_field repeat, cce_field dst_bs, cce_field src_bs, cce_field dst_rs,               \
            cce_field src_rs) {                                                                                   \
    cce_run(#name, dst, src, repeat, dst_bs, src_bs, dst_rs, src_rs);                                             \
  }
#define CCE_DIRECTED(name) CCE_UNARY(name##a) CCE_UNARY(name##f) CCE_UNARY(name##c) CCE_UNARY(name##z)
// The 910B's last argument asks for the layout that earlier chips always use.
#define CCE_REDUCTION(name, Layout)                                                                               \
  template <typename T>                                                                                           \
  void name(T* dst, T* src, cce_field repeat, cce_field dst_rs, cce_field src_bs, cce_field src_rs, Layout = {}) { \
    cce_run(#name, dst, src, repeat, dst_rs, src_bs, src_rs);                                                     \
  }
#define CCE_COPY(name)                                                                                            \
  template <typename D, typename S, typename... Mode>                                                             \
  void name(D* dst, S* src, cce_field sid, cce_field bursts, cce_field length, cce_field src_gap,                 \
            cce_field dst_gap, Mode... mode) {                                                                    \
    cce_run(#name, dst, src, sid, bursts, length, src_gap, dst_gap, mode...);                                     \
  }
#define CCE_LOAD(name)                                                                                            \
  template <typename T>                                                                                           \
  void name(T* dst, T* src, cce_field base, cce_field repeat, cce_field src_stride, cce_field sid,                \
            bool transpose = false) {                                                                             \
    cce_run(#name, dst, src, base, repeat, src_stride, sid, transpose);                                           \
  }
// The simulator checks the operands of these.
#define CCE_OTHER(name) \
  template <typename... Operands> void name(Operands... operands) { cce_run(#name, operands...); }

CCE_BINARY(vadd) CCE_BINARY(vsub) CCE_BINARY(vmul) CCE_BINARY(vdiv) CCE_BINARY(vmax) CCE_BINARY(vmin)
CCE_BINARY(vand) CCE_BINARY(vor) CCE_BINARY(vmla) CCE_BINARY(vmadd) CCE_BINARY(vmaddrelu) CCE_BINARY(vsel)
CCE_COMPARE(eq) CCE_COMPARE(ne) CCE_COMPARE(lt) CCE_COMPARE(le) CCE_COMPARE(gt) CCE_COMPARE(ge)
CCE_WITH_SCALAR(vadds) CCE_WITH_SCALAR(vmuls) CCE_WITH_SCALAR(vaxpy)
CCE_UNARY(vabs) CCE_UNARY(vrec) CCE_UNARY(vrsqrt) CCE_UNARY(vexp) CCE_UNARY(vln) CCE_UNARY(vsqrt) CCE_UNARY(vrelu)
CCE_UNARY(vnot) CCE_UNARY(vconv_deq) CCE_UNARY(vconv_f162f32) CCE_UNARY(vconv_f322f16) CCE_UNARY(vconv_f322f16o)
CCE_UNARY(vconv_s82f16) CCE_UNARY(vconv_u82f16) CCE_UNARY(vconv_s322f32)
CCE_UNARY(vconv_f162s8) CCE_UNARY(vconv_f162u8) CCE_UNARY(vconv_f162s32r) CCE_UNARY(vconv_f322s32r)
CCE_DIRECTED(vconv_f162s8) CCE_DIRECTED(vconv_f162u8) CCE_DIRECTED(vconv_f162s32) CCE_DIRECTED(vconv_f322s32)
CCE_REDUCTION(vcadd, int) CCE_REDUCTION(vcmax, Order_t) CCE_REDUCTION(vcmin, Order_t) CCE_REDUCTION(vcpadd, int)
CCE_REDUCTION(vcgadd, int) CCE_REDUCTION(vcgmax, int) CCE_REDUCTION(vcgmin, int)
CCE_COPY(copy_gm_to_ubuf) CCE_COPY(copy_ubuf_to_gm) CCE_COPY(copy_ubuf_to_ubuf) CCE_COPY(copy_ubuf_to_cbuf)
CCE_COPY(copy_cbuf_to_ubuf) CCE_COPY(copy_gm_to_cbuf) CCE_COPY(copy_matrix_cc_to_ubuf) CCE_COPY(copy_matrix_ubuf_to_cc)
CCE_LOAD(load_cbuf_to_ca) CCE_LOAD(load_cbuf_to_cb) CCE_LOAD(load_gm_to_ca) CCE_LOAD(load_gm_to_cb)
CCE_OTHER(img2col_cbuf_to_ca) CCE_OTHER(img2col_cbuf_to_cb) CCE_OTHER(img2col_cbuf_to_ub) CCE_OTHER(broadcast_ub_to_cc)
CCE_OTHER(vtranspose) CCE_OTHER(scatter_vnchwconv_b16) CCE_OTHER(set_va_reg_sb) CCE_OTHER(set_cmpmask)
CCE_OTHER(get_cmpmask) CCE_OTHER(set_deqscale) CCE_OTHER(set_fmatrix) CCE_OTHER(set_padding)

template <typename T>
void vector_dup(T* dst, T scalar, cce_field repeat, cce_field dst_bs, cce_field src_bs, cce_field dst_rs,
                cce_field src_rs) {
  cce_run("vector_dup", dst, scalar, repeat, dst_bs, src_bs, dst_rs, src_rs);
}
template <typename C, typename A, typename B>
void mad(C* c, A* a, B* b, cce_field m, cce_field k, cce_field n, bool init) {
  cce_run("mad", c, a, b, m, k, n, init);
}
static inline void set_vector_mask(uint64_t high, uint64_t low) { cce_run("set_vector_mask", high, low); }
static inline void set_flag(cce_word source, cce_word sink, cce_word id) { cce_run("set_flag", source, sink, id); }
static inline void wait_flag(cce_word source, cce_word sink, cce_word id) { cce_run("wait_flag", source, sink, id); }
static inline void pipe_barrier(cce_word pipe) { cce_run("pipe_barrier", pipe); }
static inline void set_atomic_f32() { cce_run("set_atomic_add_open"); }
static inline void set_atomic_none() { cce_run("set_atomic_add_close"); }
// The 910B's choices of an atomic operation and a mask mode. The simulator has only these two.
static inline void set_atomic_add() {}
static inline void set_mask_norm() {}

template <typename Call> void cce_apply(Call call, void**, void (*)()) { call(); }
template <typename Call, typename First, typename... Rest>
void cce_apply(Call call, void** values, void (*)(First, Rest...)) {
  cce_apply([=](Rest... rest) { call(*(First*)values[0], rest...); }, values + 1, (void (*)(Rest...)) nullptr);
}

// Defines cce_main, which runs a kernel on one core. `values` points to each argument. Returns why it stopped, or null.
#define CCE_EXPORT(kernel)                                           \
  extern "C" const char* cce_main(cce_bridge* host, void** values) { \
    cce_host = host;                                                 \
    try {                                                            \
      cce_apply(kernel, values, kernel);                             \
    } catch (cce_stop stop) {                                        \
      return stop.why;                                               \
    }                                                                \
    return nullptr;                                                  \
  }
