// The sandbox's side of the fork. The coordinator has threads, so all of it keeps to system calls.
#pragma once

#include "coordinator/trial/sandbox.h"

enum supervisor_event {
  EVENT_READY, // The view is made.
  EVENT_ENDED, // `value` is the command's wait status.
  EVENT_TIMED_OUT,
  EVENT_USE, // A struct path_use follows in the same message.
  EVENT_BLIND_SPOT,
  EVENT_DEBUGGER,
  EVENT_CPU_TIME, // It comes last.
  // For the rest, `value` is an errno.
  EVENT_NO_NAMESPACE, // `index` is an enum refused_step.
  EVENT_NO_TRACER,
  EVENT_NO_MOUNT, // Of binding `index`.
  EVENT_NO_LOG,   // For command `index`.
  EVENT_NO_PROCESS,
  EVENT_NO_FOLDER,
  EVENT_NO_ACCOUNT,
  EVENT_NO_SHELL,
};

struct supervisor_message {
  enum supervisor_event event;
  int value;
  size_t index;
  struct cpu_time cpu_time;
};

struct supervision {
  const struct sandbox *sandbox;
  char *const *environment;
  const char *user_map; // For /proc/self/uid_map.
  const char *group_map;
  struct tracer *tracer; // Set by supervise().
  int channel;           // Messages go out on it, and its closing means "stop".
};

_Noreturn void supervise(struct supervision supervision);
