// The x86-64 encodings that the verifier knows. They are not taken from the code that it checks.
#pragma once

#include "worker/verify/calls.h"
#include "worker/x86_64/decode.h"

enum {
  ADD_TO_OPERAND = 0x01,
  ADD_TO_REGISTER = 0x03,
  SUBTRACT_FROM_REGISTER = 0x2b,
  COMPARE = 0x39,
  PUSH = 0x50,
  POP = 0x58,
  LOAD_SIGNED = 0x63,
  SHORT_BRANCH = 0x70,
  WITH_IMMEDIATE = 0x81,
  WITH_SHORT_IMMEDIATE = 0x83,
  STORE = 0x89,
  LOAD = 0x8b,
  LOAD_ADDRESS = 0x8d,
  PUSH_FLAGS = 0x9c,
  POP_FLAGS = 0x9d,
  FIRST_STRING_OPERATION = 0xa4,
  TEST_ACCUMULATOR = 0xa8,
  LAST_STRING_OPERATION = 0xaf,
  RETURN = 0xc3,
  LOAD_IMMEDIATE = 0xc7,
  UNARY = 0xff,

  // The operations of WITH_IMMEDIATE and UNARY.
  EXTENSION_INCREMENT = 0,
  EXTENSION_CALL = 2,
  EXTENSION_AND = 4,
  EXTENSION_JUMP = 4,
  EXTENSION_SUBTRACT = 5,
  EXTENSION_COMPARE = 7,

  LOW_REGISTER_BITS = 7,
  CONDITION_BITS = 0xf,
  CONDITION_NOT_BELOW = 3,
  CONDITION_EQUAL = 4,
  CONDITION_NOT_EQUAL = 5,
  SLOT = 8,
  RED_ZONE = 128,
};

// x86_64_questions.c
uint64_t x86_64_check_question(struct check *check, uint64_t address, uint64_t stub);
