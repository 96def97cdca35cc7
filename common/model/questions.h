// glibc's loader asks the processor the same questions many times as it starts. In a virtual
// machine, each `cpuid` goes to the hypervisor and takes microseconds. So the instruction that
// names a question is replaced with a jump to a stub, which asks only if it has no answer yet.
#pragma once

#include "common/base/vector.h"

#define QUESTIONS_SECTION ".bfarm.text.cpuid"
#define ANSWERS_SECTION ".bfarm.cpuid"

// The instructions from the one that names the question to the one that asks it.
struct processor_question {
  uint64_t address;
  uint32_t size;
  uint32_t number;
};
typedef VECTOR(struct processor_question) question_vector;

// As it lies in an output's memory.
struct processor_answer {
  uint32_t number;  // Of the question.
  uint32_t scratch; // Written first, since reading the page before writing it would fault twice.
  uint32_t is_known;
  uint32_t words[4];
};
