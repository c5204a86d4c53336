"""A constructed PyTorch trace with Python stacks: about 10 MB for each unit of scale."""

import random
from pathlib import Path

OPERATORS_PER_SCALE = 6000
KERNEL = ("void at::native::vectorized_elementwise_kernel<4, at::native::Functor%d<float>, "
          "std::array<char*, 3ul> >(int, at::native::Functor<float>, std::array<char*, 3ul>)")
SPAN = ('  {\n    "ph": "X", "cat": "%s", "name": "%s", "pid": %d, "tid": %d,\n'
        '    "ts": %d.125, "dur": %.3f,\n    "args": {\n      %s\n    }\n  },\n')
FLOW = ('  {\n    "ph": "%s", "id": %d, "pid": %d, "tid": %d, "ts": %d.125,\n'
        '    "cat": "ac2g", "name": "ac2g"\n  },\n')


def operator(number: int, chance: random.Random) -> str:
    """Lengths vary to the nanosecond, as real ones do: equal ones would flatter a pack."""
    jitter = [3 * chance.random() for _ in range(5)]
    time = 7_341_178_000_000 + number * 60
    ids = f'"External id": {number}, "correlation": {number}'
    frame = f'"Python parent id": {number}, "Python id": {number + 1}, "Ev Idx": {number}'
    return "".join((
        SPAN % ("python_function", f"model.py({10 + number % 50}): layer{number % 50}", 9, 9, time,
                50 + jitter[0], frame),
        SPAN % ("python_function", "torch/nn/modules/module.py(1783): _call_impl", 9, 9, time + 1,
                45 + jitter[1], frame),
        SPAN % ("cpu_op", f"aten::op{number % 200}", 9, 9, time + 2, 40 + jitter[2],
                f'"External id": {number}, "Sequence number": {number}, "Input type": ["float"], '
                '"Input Dims": [[256, 1024]]'),
        SPAN % ("cuda_runtime", "cudaLaunchKernel", 9, 9, time + 5, 6 + jitter[3], ids + ', "cbid": 211'),
        FLOW % ("s", number, 9, 9, time + 5),
        SPAN % ("kernel", KERNEL % (number % 200), 0, 7, time + 15, 5 + number % 47 + jitter[4],
                ids + ', "device": 0, "context": 1, "stream": 7, "registers per thread": 32, '
                '"shared memory": 0, "grid": [512, 1, 1], "block": [128, 1, 1], '
                '"est. achieved occupancy %": 24'),
        FLOW % ("f", number, 0, 7, time + 15),
    ))


def write(directory: Path, scale: int) -> Path:
    path = directory / f"chrome-{scale}.json"
    with path.open("w") as file:
        file.write('{"deviceProperties": [{"id": 0, "name": "Constructed"}], "traceEvents": [\n')
        chance = random.Random(1)
        file.writelines(operator(number, chance) for number in range(1, OPERATORS_PER_SCALE * scale + 1))
        file.write("  {}\n]}\n")
    return path
