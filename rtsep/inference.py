"""Opens a network in ONNX Runtime."""

from pathlib import Path

import onnxruntime


def inference_session(path: Path, threads: int = 1, *, arena: bool = True) -> onnxruntime.InferenceSession:
    """An `arena` is quicker, but keeps for good the most memory that any run took."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.enable_cpu_mem_arena = threads, arena
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # it would take the audio path's core
    options.enable_mem_pattern = False  # it would keep a plan for each length of input
    options.log_severity_level = 4  # failures are raised; the log would only repeat them
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
