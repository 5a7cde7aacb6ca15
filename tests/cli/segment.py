#!/usr/bin/env python3
"""Copies a shared memory segment to standard output, or makes one of standard input.

usage: segment.py dump KEY
       segment.py plant KEY MODE [OFFSET]...    with the bytes at the offsets spoilt
"""
import ctypes
import sys

IPC_CREAT, SHM_RDONLY = 0o1000, 0o10000
libc = ctypes.CDLL(None)
libc.shmat.restype = ctypes.c_void_p
key = int(sys.argv[2], 16)

if sys.argv[1] == "dump":
    with open("/proc/sysvipc/shm") as table:
        size = next(int(line.split()[3]) for line in table if line.split()[0] == str(key))
    sys.stdout.buffer.write(ctypes.string_at(libc.shmat(libc.shmget(key, 0, 0), None, SHM_RDONLY), size))
else:
    data = bytearray(sys.stdin.buffer.read())
    for offset in sys.argv[4:]:
        data[int(offset)] ^= 0x40
    segment = libc.shmget(key, len(data), IPC_CREAT | int(sys.argv[3], 8))
    ctypes.memmove(libc.shmat(segment, None, 0), bytes(data), len(data))
