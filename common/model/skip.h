// Every reason to leave a function alone. Doing so is always safe: its original keeps running.
#pragma once

// X(constant, name in reports, explanation)
#define SKIP_REASONS(X)                                                                            \
  X(UNDECODABLE, "undecodable", "reachable bytes are not a known instruction")                     \
  X(OVERLAPS, "overlaps", "its unwind record overlaps another function's")                         \
  X(SIGNAL_FRAME, "signal-frame", "unwinders know a signal trampoline by its address or bytes")    \
  X(UNWIND_DATA, "unwind-data", "its unwind rules are unknown or depend on the program counter")   \
  X(EXCEPTION_TABLE, "exception-table", "its exception table cannot be read or moved")             \
  X(TEXT_RELOCATION, "text-relocation", "the loader writes into its code")                         \
  X(RESTARTABLE, "restartable-sequence", "the kernel knows its critical section by address")       \
  X(PATCHED_AT_RUN_TIME, "patched-at-run-time", "a tracer or a live patch may rewrite its code")   \
  X(DEBUGGER_HOOK, "debugger-hook", "debuggers expect it to be called at its address")             \
  X(READS_PC, "reads-own-pc", "it calls into itself to learn or replace a return address")         \
  X(RETURN_ADDRESS_NAMED, "return-address-named", "data names one of its return addresses")        \
  X(INSTRUCTION_NAMED, "instruction-named", "other code or data knows a place in it by address")   \
  X(SPLIT_STACK, "split-stack", "__morestack resumes it at a fixed distance from a call")          \
  X(EXCLUSIVE_SEQUENCE, "exclusive-sequence", "a load-exclusive and its store cannot stay close")  \
  X(OUT_OF_REACH, "out-of-reach", "an instruction of the copy cannot reach its target")            \
  X(TOO_LARGE, "too-large", "it exceeds the limit on a function's size")                           \
  X(EXCLUDED, "excluded", "the manifest or a failed check excludes it")                            \
  X(NOT_VERIFIED, "not-verified", "its copy failed verification")                                  \
  X(WORKER_CRASH, "worker-crash", "it crashed a worker three times")                               \
  X(LOADER_FRAME, "loader-frame", "it must stay for unwinders to get through glibc's loader")      \
  X(RETURN_ADDRESS_FORMED, "return-address-formed", "it forms one of its own return addresses")    \
  X(BYTES_READ, "bytes-read", "the program reads its code as data")                                \
  X(BYTES_WRITTEN, "bytes-written", "the program writes to its code, or changes its protection")   \
  X(BOUNDS_TESTED, "bounds-tested", "the program tests whether an address lies in it")             \
  X(SITE_LISTED, "site-listed", "a table lists one of its instructions")                           \
  X(WHOLE_PAGES, "whole-pages", "it fills whole pages, which may be mapped again elsewhere")       \
  X(DATA_AT_ENTRY, "data-at-entry", "it holds data that callers read at or before an entry")       \
  X(RETURN_ADDRESS_USED, "return-address-used",                                                    \
    "one of its return addresses serves to reach what lies near")                                  \
  X(NOTHING_TO_GAIN, "nothing-to-gain", "its copy would save no more than the jump to it costs")   \
  X(UNKNOWN_PERSONALITY, "unknown-personality", "its language's runtime may know it by address")   \
  X(SYSTEM_CALL, "system-call", "other libraries may hook it, since it makes a system call")       \
  X(CALLS_INDEX, "calls-index", "it is where the loader asks the index of symbols")                \
  X(ASKS_PROCESSOR, "asks-processor", "its cpuid instructions get remembered answers where it is") \
  X(MAY_BE_PATCHED, "may-be-patched", "the program patches code, and can get its address")         \
  X(TRAP_RESUMED, "trap-resumed", "a signal handler may step over what follows one of its traps")

enum skip_reason {
  SKIP_NONE,
#define X(constant, name, explanation) SKIP_##constant,
  SKIP_REASONS(X)
#undef X
  SKIP_REASON_COUNT
};

struct skip_info {
  const char *name;
  const char *explanation;
};
extern const struct skip_info skip_infos[SKIP_REASON_COUNT];
