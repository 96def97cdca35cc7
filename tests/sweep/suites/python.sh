#!/bin/bash
# CPython's test suite, without its network and other optional resources.
# shellcheck source=tests/sweep/suites/common.bash
. /sweep/suites/common.bash

modules=(array binascii bisect bool call cmath codeccallbacks collections contextlib copy csv ctypes
  dataclasses dict enum exceptions float fractions functools generators grammar heapq json list long
  math mmap operator re scope struct thread types xml_etree_c)
[ -n "${EMULATED:-}" ] || modules+=(ast builtin bytes bz2 class codecencodings_cn
  codecencodings_jp codecs compile complex coroutines deque descr epoll fcntl format fstring gc gzip
  hashlib hmac itertools lzma marshal memoryview ordered_dict patma pickle posix pyexpat random range
  set sort ssl syntax sys_settrace time tuple typing unicode unicodedata uuid zlib zoneinfo)
online='smtpnet|urllib2net|urllibnet|xmlrpc_net|nntplib|timeout|socket|socketserver'
[ -z "$SWEEP_FULL" ] || mapfile -t modules < <(python3 -m test --list-tests | sed 's/^test_//' | grep -vxE "$online")

export PYTHONHASHSEED=1
for module in "${modules[@]}"; do
  count "$module" '(\.\.\. |^)ok$' python3 -m test -v -u none "test_$module"
done
