"""A constructed rocprofv3 kernel trace: 100,000 launches on four queues for each unit of scale."""

from pathlib import Path

LAUNCHES_PER_SCALE = 100_000
KERNELS = 40
QUEUES = 4


def write(directory: Path, scale: int) -> Path:
    path = directory / "1_kernel_trace.csv"
    with path.open("w") as file:
        file.write("Kind,Agent_Id,Queue_Id,Thread_Id,Dispatch_Id,Kernel_Name,Correlation_Id,"
                   "Start_Timestamp,End_Timestamp,Workgroup_Size_X,Grid_Size_X\n")
        for number in range(1, LAUNCHES_PER_SCALE * scale + 1):
            kernel, start = number * 7 % KERNELS, 10**9 + number * 5000
            file.write(f"KERNEL_DISPATCH,Agent 1,{number % QUEUES + 1},1,{number},step_{kernel},"
                       f"{number},{start},{start + 1000 + 300 * kernel},64,1024\n")
    return path
