"""Runs a command as on a kernel that lacks some system calls: without.py NAME,NAME COMMAND..."""

import ctypes
import errno
import os
import platform
import struct
import sys

NUMBERS = {"landlock": 444, "unshare": {"x86_64": 272, "aarch64": 97}[platform.machine()]}
LOAD, IF_EQUAL, RETURN = 0x20, 0x15, 0x06
ALLOW, FAIL = 0x7FFF0000, 0x50000
PR_SET_SECCOMP, SECCOMP_MODE_FILTER = 22, 2

steps = [(LOAD, 0, 0, 0)]
for name in filter(None, sys.argv[1].split(",")):
    steps += [(IF_EQUAL, 0, 1, NUMBERS[name]), (RETURN, 0, 0, FAIL | errno.ENOSYS)]
steps.append((RETURN, 0, 0, ALLOW))
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
program = struct.pack("HP", len(steps), ctypes.addressof(code))
if ctypes.CDLL(None).prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, program, 0, 0):
    sys.exit("cannot set the filter")
os.execvp(sys.argv[2], sys.argv[2:])
