# shellcheck shell=sh
# programs: /usr/bin/python3.11
# packages: python3.11
train() { repeat 5 /usr/bin/python3.11 -I -c 'import os, re; print(re.sub("a", "b", os.name))'; }
measure() { repeat 30 /usr/bin/python3.11 -I -c 'import argparse; print(argparse.ArgumentParser().parse_args([]))'; }
