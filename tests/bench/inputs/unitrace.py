"""A constructed unitrace log: a timeline, counters for each launch, and stalls with lines."""

from pathlib import Path

LAUNCHES = 12_000
KERNELS = 40


def write(directory: Path, scale: int) -> Path:
    count = LAUNCHES * scale
    names = [f'"kernel<{i}>[SIMD32 {{64; 1; 1}} {{256; 1; 1}}]"' for i in range(KERNELS)]
    path = directory / "unitrace.log"
    with path.open("w") as log:
        for i in range(count):
            start = 10**12 + i * 20_000
            log.write(f"Thread 7 Device 1 : {names[i % KERNELS]} [ns] {start} (append) {start} (submit) "
                      f"{start} (start) {start + 10_000} (end)\n")
        log.write("\n=== Device #0 Metrics ===\n\nKernel,GlobalInstanceId,GpuTime[ns],XVE_ACTIVE[%],"
                  "XVE_STALL[%],GPU_MEMORY_BYTE_READ[bytes],QueryBeginTime[ns]\n")
        for i in range(count):
            log.write(f"{names[i % KERNELS]},{i},10000,{i % 50},{i % 40},{i * 64},{10**9 + i * 20_000}\n\n")
        for kernel in range(KERNELS):
            log.write(f'\nKernel,Pid,KernelId\n"kernel<{kernel}>",7,{kernel}\n'
                      "Source,Offset,Instruction,Dependency,Active[Events],SbidStall[Events]\n")
            for i in range(count // KERNELS):
                log.write(f'"kernel.hpp:{i // 4 + 1}",0x{i * 16:08x},"add r{i % 128}","NA",{i % 7 + 1},{i % 11}\n')
    return path
