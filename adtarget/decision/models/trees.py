"""Whether LightGBM can run. Its wheel needs the system's OpenMP library, which some hosts lack."""

from adtarget.domain.warnings import warn


def available() -> bool:
    try:
        import lightgbm  # noqa: F401
    except (ImportError, OSError):
        warn(
            "LightGBM cannot be loaded, so the strategies best and attributes go without their"
            " tree models. It needs OpenMP: brew install libomp, apt install libgomp1, or dnf"
            " install libgomp"
        )
        return False
    return True
