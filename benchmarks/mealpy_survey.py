"""Run the conformance checks over every mealpy class, and store which ones work.

    python benchmarks/mealpy_survey.py [CLASS...]

Each class runs in a process of its own, since some never return.
"""

import json
import multiprocessing
import signal
import sys
from importlib.metadata import version
from pathlib import Path

from featsift.errors import FeatsiftError, OptionError
from featsift.optimizers import GreyWolf, Mealpy, mealpy_adapter, mealpy_status
from featsift.testing import check_optimizer

STATUS = Path(mealpy_adapter.__file__).with_name("mealpy_status.json")
CPU_SECONDS_PER_CLASS = 12


class Unsurveyed(Mealpy):
    def known_fault(self):
        return None


def report_fault(name, pipe):
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS_PER_CLASS)
    try:
        # Weak results on one toy problem are no reason to refuse a class.
        check_optimizer(Unsurveyed(name), improves=False)
        pipe.send(None)
    except AssertionError as error:
        pipe.send(str(error))
    except FeatsiftError as error:
        cause = error.__cause__ or error
        detail = f"{type(cause).__name__}: {str(cause).strip().rstrip('.')}"
        refused = isinstance(error, OptionError)
        pipe.send(
            f"{mealpy_adapter.NEEDS_OPTIONS} ({detail})" if refused else f"it raises {detail}"
        )


def fault(name):
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=report_fault, args=(name, sender))
    process.start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        process.join()
        if process.exitcode != -signal.SIGPROF:
            raise
        return f"it did not finish the checks in {CPU_SECONDS_PER_CLASS} s of CPU time"
    finally:
        process.kill()
        process.join()


def main():
    check_optimizer(GreyWolf())  # Loads the kernels once, for every child to inherit.
    status = mealpy_status() if sys.argv[1:] else {}
    for name in sys.argv[1:] or mealpy_adapter.mealpy_classes():
        status[name] = fault(name)
        print(f"{name}: {status[name] or 'works'}", flush=True)
    survey = {"mealpy": version("mealpy"), "classes": dict(sorted(status.items()))}
    STATUS.write_text(json.dumps(survey, indent=1) + "\n", encoding="utf-8")
    print(f"{sum(reason is None for reason in status.values())} of {len(status)} classes work")


if __name__ == "__main__":
    main()
