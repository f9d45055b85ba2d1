// The 910B's functions that have no row in the instruction table, or that C spells otherwise than their row does.
// cce_intrinsics.h expands this within the chip's namespace, after the rows' own cce_ functions.
#pragma once

#define CCE_FRACTAL_LOADS(side)                                                                                     \
  template <typename T>                                                                                             \
  CCE_INLINE void load_cbuf_to_##side(T* dst, T* src, cce_field base, cce_field repeat, cce_field stride,           \
      cce_field gap, cce_field sid, bool transpose, addr_cal_mode_t) {                                              \
    cce_require(sid == 0);                                                                                          \
    cce_load_cbuf_to_##side##_spaced(dst, src, base, repeat, stride, gap, transpose);                               \
  }                                                                                                                 \
  template <typename T>                                                                                             \
  CCE_INLINE void load_gm_to_##side(T* dst, T* src, cce_field base, cce_field repeat, cce_field stride,             \
      cce_field gap, cce_field sid, addr_cal_mode_t) {                                                              \
    cce_require(gap == 0);                                                                                          \
    cce_load_gm_to_##side(dst, src, base, repeat, stride, sid);                                                     \
  }                                                                                                                 \
  template <typename T>                                                                                             \
  CCE_INLINE void load_cbuf_to_##side##_transpose(T* dst, T* src, cce_field base, cce_field repeat,                 \
      cce_field stride, cce_field gap, addr_cal_mode_t, cce_field fractal_gap) {                                    \
    cce_load_cbuf_to_##side##_transpose(dst, src, base, repeat, stride, gap, fractal_gap);                          \
  }

#define CCE_A2_FUNCTIONS                                                                                            \
  enum addr_cal_mode_t { inc };                                                                                     \
  CCE_INLINE int64_t get_ctrl() { return cce_host->control; }                                                       \
  CCE_INLINE void set_ctrl(int64_t control) { cce_host->control = control; }                                        \
  CCE_INLINE int64_t sbitset0(int64_t x, int bit) { return x & ~(1ll << bit); }                                     \
  CCE_INLINE int64_t sbitset1(int64_t x, int bit) { return x | 1ll << bit; }                                        \
  CCE_INLINE int64_t get_subblockid() { return cce_host->part; }                                                    \
  CCE_INLINE int64_t get_subblockdim() { return cce_host->parts; }                                                  \
  CCE_INLINE void trap() { cce_stop("an assertion does not hold"); }                                                \
  CCE_INLINE void cce_require(bool holds) {                                                                         \
    if (!holds) cce_stop("an operand asks for a form of the instruction that is not simulated");                    \
  }                                                                                                                 \
  CCE_FRACTAL_LOADS(ca)                                                                                             \
  CCE_FRACTAL_LOADS(cb)                                                                                             \
  template <typename C, typename T, typename = std::enable_if_t<sizeof(C) == 4>>                                    \
  CCE_INLINE void mad(C* c, T* a, T* b, cce_field m, cce_field k, cce_field n, cce_field unit_flag, bool k_align,   \
      bool from_bias, bool init) {                                                                                  \
    cce_require(unit_flag == 0 && !from_bias);                                                                      \
    cce_mad(c, a, b, m, k, n, init, k_align);                                                                       \
  }                                                                                                                 \
  template <typename C, typename T>                                                                                 \
  CCE_INLINE void mad(C* c, T* a, T* b, uint64_t bias, cce_field m, cce_field k, cce_field n, cce_field unit_flag,  \
      bool k_align, bool from_bias, bool init) {                                                                    \
    cce_require(unit_flag == 0);                                                                                    \
    if (from_bias && !init) cce_mad_bias(c, a, b, m, k, n, bias, k_align);                                          \
    else cce_mad(c, a, b, m, k, n, init, k_align);                                                                  \
  }                                                                                                                 \
  CCE_INLINE void create_cbuf_matrix(uint32_t* dst, int64_t config, uint32_t bits) {                                \
    cce_create_cbuf_matrix(dst, config & 0xffff, config >> 16 & 0xffff, config >> 32, bits);                        \
  }                                                                                                                 \
  CCE_INLINE void copy_cbuf_to_bt(uint64_t dst, cce_any_pointer src, cce_field widens, cce_field bursts,            \
      cce_field length, cce_field, cce_field) {                                                                     \
    cce_require(!widens && bursts == 1);                                                                            \
    cce_copy_cbuf_to_bt(dst, src, length);                                                                          \
  }                                                                                                                 \
  CCE_INLINE void copy_cbuf_to_fbuf(cce_any_pointer dst, cce_any_pointer src, cce_field bursts, cce_field length,   \
      cce_field, cce_field) {                                                                                       \
    cce_require(bursts == 1);                                                                                       \
    cce_copy_cbuf_to_fbuf(dst, src, length);                                                                        \
  }                                                                                                                 \
  CCE_INLINE void set_fpc(uint64_t config) { cce_set_fpc((config >> 8 & 0xff) * 128); }
