# Debug sections are compressed with zlib, and a debug link holds zlib's CRC.
LIBRARIES += -lz
