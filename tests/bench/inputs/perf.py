"""A constructed perf.data of 100,000 samples per unit of scale, over a real compiled program.

The program has 3,000 functions in layers, each calling a few of the next layer. A sample is a walk
down that graph, 22 frames long on average; early call sites are taken more often, so some paths are
hot and there is a long tail of rare ones. `perf report` reads the file too."""

import random
import re
import struct
import subprocess
from pathlib import Path

LAYERS = 30
WIDTH = 100
CALLEES = 3
SAMPLES_PER_SCALE = 100_000
BASE = 0x5555_0000_0000
PID = 4000
THREADS = 4
PERIOD = 250_000
USER_CONTEXT = 2**64 - 512
SAMPLE_FIELDS = 0x127  # address, thread, time, chain, period

Calls = dict[str, list[tuple[int, str]]]


def program_text(generator: random.Random) -> str:
    lines = ["volatile unsigned sink;"]
    for layer in reversed(range(LAYERS)):
        for index in range(WIDTH):
            others = [other for other in range(WIDTH) if other != index]
            callees = [index, *generator.sample(others, CALLEES - 1)] if layer + 1 < LAYERS else []
            lines += [f"void f{layer}_{index}(void)", "{", f"    sink += {layer * WIDTH + index};"]
            lines += [f"    f{layer + 1}_{callee}();" for callee in callees]
            lines += ["    sink ^= 1;", "}"]
    lines += ["int main(void)", "{", *(f"    f0_{index}();" for index in range(WIDTH)), "}"]
    return "\n".join(lines) + "\n"


def compile_program(directory: Path, generator: random.Random) -> Path:
    source, program = directory / "layers.c", directory / "layers"
    source.write_text(program_text(generator))
    subprocess.run(["gcc", "-Og", "-g", "-fno-inline", "-fno-omit-frame-pointer", "-fPIE", "-pie",
                    "-Wl,--build-id", source, "-o", program], check=True)
    return program


def output_of(*command: object) -> str:
    return subprocess.run(list(map(str, command)), check=True, capture_output=True,
                          text=True).stdout


def read_code(program: Path) -> tuple[dict[str, list[int]], Calls]:
    """Each function's instructions, and the return address and callee of each of its calls."""
    instructions: dict[str, list[int]] = {}
    calls: Calls = {}
    function = callee = ""
    for line in output_of("objdump", "-d", "--no-show-raw-insn", program).splitlines():
        if heading := re.fullmatch(r"[0-9a-f]+ <(.*)>:", line):
            function, callee = heading[1], ""
            instructions[function], calls[function] = [], []
        elif instruction := re.match(r" +([0-9a-f]+):\t(?!nop)", line):
            address = BASE + int(instruction[1], 16)
            instructions[function].append(address)
            if callee:
                calls[function].append((address, callee))
            target = re.search(r"<(f\d+_\d+)>$", line)
            callee = target[1] if target else ""
    return instructions, calls


def record(kind: int, misc: int, body: bytes) -> bytes:
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def padded(text: str) -> bytes:
    return text.encode() + bytes(8 - len(text.encode()) % 8)


def opening_records(program: Path) -> bytes:
    ids, trailer = struct.pack("<II", PID, PID), struct.pack("<IIQ", PID, PID, 10**9)
    status = program.stat()
    mapping = struct.pack("<QQQIIQQII", BASE, status.st_size, 0, 0, 0, status.st_ino, 0, 5, 2)
    records = record(3, 0x2000, ids + padded(program.name) + trailer)
    records += record(10, 2, ids + mapping + padded(str(program)) + trailer)
    for tid in range(PID + 1, PID + THREADS):
        records += record(7, 0, struct.pack("<IIIIQ", PID, PID, tid, PID, 10**9) + trailer)
    return records


def sample_records(program: Path, generator: random.Random, count: int) -> bytearray:
    instructions, calls = read_code(program)
    # Most calls go to the first callee.
    choices = {name: [sites[0]] * 50 + sites[1:] if name != "main" else sites
               for name, sites in calls.items() if sites}
    layouts = [struct.Struct(f"<IHHQIIQQQQ{length}Q") for length in range(LAYERS + 2)]
    records = bytearray()
    draw = generator.random
    for number in range(count):
        function, chain = "main", []
        for _ in range(LAYERS - int(LAYERS * draw() ** 2.16)):
            sites = choices[function]
            address, function = sites[int(draw() * len(sites))]
            chain.append(address)
        body = instructions[function][2:-2]
        chain.append(body[int(draw() * len(body))])
        layout = layouts[len(chain)]
        records += layout.pack(9, 2, layout.size, chain[-1], PID, PID + number % THREADS,
                               10**9 + 1 + number * PERIOD // THREADS, PERIOD, len(chain) + 1,
                               USER_CONTEXT, *reversed(chain))
        if number % 1000 == 999:
            records += record(68, 0, b"")
    return records


def write(directory: Path, scale: int) -> Path:
    generator = random.Random(1)
    program = compile_program(directory.resolve(), generator)
    data = sample_records(program, generator, SAMPLES_PER_SCALE * scale)
    data[:0] = opening_records(program)
    build_id = re.findall(r"Build ID: (\w+)", output_of("readelf", "-n", program))[0]
    build_ids = record(0, 2, struct.pack("<i24s", -1, bytes.fromhex(build_id)) + padded(str(program)))

    cpu_clock = struct.pack("<IIQQQQQ", 1, 128, 0, PERIOD, SAMPLE_FIELDS, 0, 1 << 18).ljust(144, b"\0")
    start = 104 + len(cpu_clock)
    header = struct.pack("<8s8Q4Q", b"PERFILE2", 104, len(cpu_clock), 104, len(cpu_clock), start,
                         len(data), 0, 0, 1 << 2, 0, 0, 0)
    path = directory / "perf.data"
    with path.open("wb") as file:
        file.writelines([header, cpu_clock, data,
                         struct.pack("<QQ", start + len(data) + 16, len(build_ids)), build_ids])
    return path
