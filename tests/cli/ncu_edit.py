"""Takes a recorded Nsight Compute report apart and puts it together again, to construct odd ones."""

import struct
from dataclasses import dataclass

from support import new_directory

VARINT, FIXED64, BYTES, FIXED32 = 0, 1, 2, 5


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def read_varint(data, at):
    value = shift = 0
    while True:
        value |= (data[at] & 127) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 128:
            return value, at


def fields(message):
    """A list of (number, wire type, value)."""
    found, at = [], 0
    while at < len(message):
        tag, at = read_varint(message, at)
        if tag & 7 == VARINT:
            value, at = read_varint(message, at)
        else:
            size = {FIXED64: 8, FIXED32: 4}.get(tag & 7)
            if size is None:
                size, at = read_varint(message, at)
            value, at = message[at:at + size], at + size
        found.append((tag >> 3, tag & 7, value))
    return found


def field(number, value, wire=None):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    if wire in (FIXED64, FIXED32):
        return varint(number << 3 | wire) + value
    return varint(number << 3 | BYTES) + varint(len(value)) + value


def get(message, number, default=0):
    return next((value for found, _, value in fields(message) if found == number), default)


def change(message, number, edit):
    """Passes each field of this number through `edit`, which drops it by returning None."""
    edited = ((found, wire, edit(value) if found == number else value)
              for found, wire, value in fields(message))
    return b"".join(field(found, value, wire) for found, wire, value in edited if value is not None)


def record(message):
    return struct.pack("<I", len(message)) + message


def records(data):
    at = 0
    while at < len(data):
        end = at + 4 + struct.unpack_from("<I", data, at)[0]
        yield data[at + 4:end]
        at = end


@dataclass
class Block:
    header: bytes
    modules: list
    results: list

    def encode(self):
        payload = b"".join(map(record, self.modules + self.results))
        return record(change(self.header, 5, lambda _: len(payload))) + payload


class Report:
    def __init__(self, path):
        parts = records(path.read_bytes()[4:])
        self.header = next(parts)
        self.blocks = [Block(header, [next(parts) for _ in range(get(header, 1))],
                             [next(parts) for _ in range(get(header, 2) + get(header, 7))])
                       for header in parts]
        self.names = [name.decode() for block in self.blocks
                      for _, _, name in fields(get(block.header, 4, b""))]

    def edit_modules(self, number, edit):
        for block in self.blocks:
            block.modules = [change(module, number, edit) for module in block.modules]
        return self

    def edit_results(self, number, edit):
        for block in self.blocks:
            block.results = [change(result, number, edit) for result in block.results]
        return self

    def edit_metrics(self, prefix, edit):
        return self.edit_results(
            13, lambda metric: edit(metric) if self.names[get(metric, 1)].startswith(prefix) else metric)

    def save(self):
        path = new_directory() / "edited.ncu-rep"
        path.write_bytes(b"NVR\0" + record(self.header) + b"".join(map(Block.encode, self.blocks)))
        return path
