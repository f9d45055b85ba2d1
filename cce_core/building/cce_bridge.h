// What a kernel compiled for the host and the simulator share.
#pragma once

#include <stdint.h>

enum { CCE_UB, CCE_L1, CCE_L0A, CCE_L0B, CCE_L0C, CCE_BT, CCE_FB, CCE_SCOPES };

#define CCE_USUAL_MODES (1ll << 48)
#define CCE_MODE_BITS (1ll << 46 | 1ll << 48 | 1ll << 53 | 1ll << 59)

struct cce_operand {  // a word, a pointer, or a number in `integer` or `real`
  const char* type;
  uint8_t* pointer;
  const char* word;
  int64_t integer;
  double real;
};

struct cce_bridge {
  void* chip;
  int64_t core, cores;  // in a mixed launch, these count groups
  int64_t part, parts;  // and these the group's cores of this kind
  uint8_t* scopes[CCE_SCOPES];
  int64_t scope_bytes[CCE_SCOPES];
  uint8_t* stack;
  int64_t stack_bytes;
  const float* from_half;
  int64_t control;  // the 910B's CTRL register
  const cce_operand *pointers, *numbers;  // the kernel's arguments
  uintptr_t* place;  // the return address of the last call or basic block in the kernel
  int64_t fuel;  // basic blocks until `refuel` is due
  uint16_t (*to_half)(void* chip, double value);
  // These do not return after a fault.
  void (*execute)(void* chip, const char* instruction, const cce_operand* operands, int count);
  void (*access)(void* chip, const void* pointer, int64_t size, int writes);
  void (*refuel)(void* chip);
  void (*stop)(void* chip, const char* why);
};

typedef void (*cce_entry)(cce_bridge* host);

inline cce_bridge* cce_host;
