"""alter_rpm.py INPUT OUTPUT CHANGE...: makes what rpmbuild would not, or only at great cost.

INPUT must have an uncompressed payload. OUTPUT gets digests that fit, whatever the changes.
"""
import hashlib
import struct
import sys

INT32, INT64, TEXT, BYTES, TEXTS = 4, 5, 6, 7, 8
NUMBERS = {1: "B", 2: "B", 3: "H", INT32: "I", INT64: "Q"}
SIGNATURE_REGION, HEADER_REGION = 62, 63
RSA, SHA256, IMA, IMA_LENGTH, VERITY, VERITY_ALGORITHM, SIZE, MD5 = 268, 273, 274, 275, 276, 277, 1000, 1004
SIZES, MODES, DIGESTS, NAMES, FOLDER_INDICES, FOLDERS = 1028, 1030, 1035, 1117, 1116, 1118
FORMAT, COMPRESSOR, LONG_SIZES, PAYLOAD_DIGEST, PLAIN_DIGEST = 1124, 1125, 5008, 5092, 5097


def padded(data, alignment):
    return data + bytes(-len(data) % alignment)


def read_header(data, start):
    count, size = struct.unpack_from(">II", data, start + 8)
    store = start + 16 + 16 * count
    tags = {}
    for tag, kind, offset, length in struct.iter_unpack(">4I", data[start + 32:store]):
        rest = data[store + offset:store + size]
        if kind in NUMBERS:
            tags[tag] = kind, list(struct.unpack_from(f">{length}{NUMBERS[kind]}", rest))
        else:
            tags[tag] = kind, rest[:length] if kind == BYTES else rest.split(b"\0")[:length]
    return tags, store + size


def write_header(tags, region):
    index = store = b""
    for tag, (kind, values) in sorted(tags.items()):
        if kind in NUMBERS:
            store = padded(store, struct.calcsize(NUMBERS[kind]))
            data = struct.pack(f">{len(values)}{NUMBERS[kind]}", *values)
        else:
            data = values if kind == BYTES else b"\0".join(values) + b"\0"
        index += struct.pack(">4I", tag, kind, len(store), len(values))
        store += data
    count = len(tags) + 1
    return (struct.pack(">8I", 0x8EADE801, 0, count, len(store) + 16, region, BYTES, len(store), 16)
            + index + store + struct.pack(">IIiI", region, BYTES, -16 * count, 16))


def stripped(payload, paths):
    """The form of cpio that goes with long sizes."""
    result = b""
    while payload[110:120] != b"TRAILER!!!":
        size, name_size = int(payload[54:62], 16), int(payload[94:102], 16)
        start = len(padded(payload[:110 + name_size], 4))
        content = padded(payload[start:start + size], 4)
        result += b"07070X%08x\0\0" % paths.index(payload[111:109 + name_size]) + content
        payload = payload[start + len(content):]
    return result + payload


def main(source, target, *changes):
    data = open(source, "rb").read()
    lead = bytearray(data[:96])
    header, end = read_header(data, -(-read_header(data, 96)[1] // 8) * 8)
    payload, signature = data[end:], {}
    paths = [header[FOLDERS][1][index] + name for index, name in zip(header[FOLDER_INDICES][1], header[NAMES][1])]
    regular = [row for row, mode in enumerate(header[MODES][1]) if mode >> 12 == 8]
    for change in changes:
        if change == "long-sizes":
            header[LONG_SIZES] = INT64, header.pop(SIZES)[1]
            payload = stripped(payload, paths)
        elif change == "oversized":
            header[LONG_SIZES][1][regular[-1]] = 1 << 40
        elif change == "long-link":
            header[LONG_SIZES][1][[mode >> 12 for mode in header[MODES][1]].index(10)] = 1 << 50
        elif change == "file-signatures":
            marks = [hashlib.md5(path).hexdigest().encode() for path in paths]
            signature.update({IMA: (TEXTS, marks), IMA_LENGTH: (INT32, [16]),
                              VERITY: (TEXTS, marks), VERITY_ALGORITHM: (INT32, [1])})
        elif change == "signature":
            signature[RSA] = BYTES, b"an old signature"
        elif change == "outside":
            header[FOLDERS][1][-1] = b"/usr/../../"
        elif change == "file-digest":
            header[DIGESTS][1][regular[-1]] = b"0" * 64
        elif change == "short-column":
            header[MODES][1].pop()
        elif change == "missing-files":
            payload = payload[payload.rindex(b"070701"):]
        elif change == "unlisted-file":
            header[NAMES][1][regular[-1]] += b"x"
        elif change == "short-payload":
            payload = payload[:len(payload) // 2]
        elif change == "compressor":
            header[COMPRESSOR] = TEXT, [b"brotli"]
        elif change == "delta":
            header[FORMAT] = TEXT, [b"drpm"]
        elif change == "format-6":
            lead[4] = 4
    # As before RPM 4.14, one MD5 covers the payload.
    del header[PAYLOAD_DIGEST], header[PLAIN_DIGEST]
    packed = write_header(header, HEADER_REGION)
    signature[SIZE] = INT32, [len(packed + payload)]
    if "no-digests" not in changes:
        signature[SHA256] = TEXT, [hashlib.sha256(packed).hexdigest().encode()]
        signature[MD5] = BYTES, hashlib.md5(packed + payload).digest()
    open(target, "wb").write(lead + padded(write_header(signature, SIGNATURE_REGION), 8) + packed + payload)


main(*sys.argv[1:])
