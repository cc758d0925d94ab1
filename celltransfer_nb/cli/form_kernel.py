"""The Python behind one tab of `celltransfer app`. It runs only the form, so it takes a command's settings."""

from .process import run_alone


def _run_kernel() -> int:
    from ipykernel.kernelapp import launch_new_instance

    launch_new_instance()
    return 0


if __name__ == "__main__":
    run_alone(_run_kernel)
