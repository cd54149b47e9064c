import subprocess
import sys

WATCHED_IMPORT = """
import torch
from torch.overrides import TorchFunctionMode

def refuse(*_):
    raise SystemExit("CUDA was queried")

class Counting(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        if isinstance(result := function(*args, **(kwargs or {})), torch.Tensor):
            print(function.__name__)
        return result

torch.cuda.is_available = torch.cuda.device_count = torch.cuda.init = refuse
with Counting():
    import worker.job
    worker.job.preload()
"""


def test_what_the_launcher_imports_neither_computes_nor_touches_cuda_so_forking_it_is_safe():
    run = subprocess.run([sys.executable, "-c", WATCHED_IMPORT], capture_output=True, text=True)

    assert (run.returncode, run.stdout) == (0, ""), run.stderr
