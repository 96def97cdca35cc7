// Unix sockets by their paths.
#pragma once

#include "common/base/error.h"

// Both return a descriptor, or -1. Only the owner, and `group` if it is set, can connect.
int socket_bind(const char *path, const char *group, struct error *error);
int socket_connect(const char *path, struct error *error);

// Does nothing without $NOTIFY_SOCKET.
void socket_tell_systemd_ready(void);
