"""The result of one job: a summary or an error message."""

from collections.abc import Callable
from typing import NamedTuple

from hoi_perception.errors import InputError, collapse_whitespace, format_error

OPENCV_OUT_OF_MEMORY = -4  # cv2.Error.StsNoMem; this module is imported before OpenCV may be


class JobResult(NamedTuple):
    text: str
    failed: bool = False
    job_input: object = None


def run_job[Input](process_input: Callable[[Input], str], job_input: Input) -> JobResult:
    """Convert any failure to a one-line result, so that the remaining inputs of a batch are still processed."""
    return _catch_failure(process_input, job_input)._replace(job_input=job_input)


def _catch_failure[Input](process_input: Callable[[Input], str], job_input: Input) -> JobResult:
    try:
        return JobResult(process_input(job_input))
    except (InputError, OSError) as error:
        return JobResult(format_error(error), failed=True)
    except ModuleNotFoundError:
        raise  # an incomplete installation fails every input alike
    except Exception as error:  # ONNX Runtime and threading report a failed allocation as a generic error
        if isinstance(error, MemoryError) or getattr(error, "code", None) == OPENCV_OUT_OF_MEMORY:
            return JobResult(f"{job_input}: out of memory", failed=True)
        return JobResult(f"{job_input}: {type(error).__name__}: {collapse_whitespace(error)}", failed=True)
