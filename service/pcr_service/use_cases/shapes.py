"""Options that no data of some shape could meet. The core would find out only in mid-fit."""

from pcr_core import DataError, FitSpec, OptionError
from pcr_core.errors import counted
from pcr_core.methods.kernel import KernelMethod
from pcr_core.methods.supervised import SupervisedMethod


def check_shape(n_rows: int, n_features: int, spec: FitSpec) -> None:
    method = spec.method
    shape = f"X has {counted(n_rows, 'row')} and {counted(n_features, 'column')}"
    for step in spec.preprocessing:
        if n_features < step.fewest_columns:
            raise OptionError(
                "too_few_features",
                f"The {step.step} step needs rows of at least {step.fewest_columns} values, but "
                f"{shape}. Leave the step out, or narrow its window.",
                "preprocessing",
            )
    sizes = method.given_values() if isinstance(method, SupervisedMethod) else []
    if sizes and sizes[-1] > n_features:
        field = "method.n_features_grid" if method.needs_tuning else "method.n_features"
        raise OptionError(
            "too_many_features",
            f"{field} asks for {sizes[-1]} features but {shape}; the largest that works is "
            f"{n_features}.",
            field,
        )
    kernel = method.kernel if isinstance(method, KernelMethod) else "linear"
    if kernel == "precomputed" and n_rows != n_features:
        raise DataError(
            "invalid_kernel",
            f"A precomputed kernel must be square, but {shape}; give the kernel value of every "
            "pair of training rows.",
            "X",
        )
    most = min(n_rows - 1, n_features) if kernel == "linear" else n_rows - 1
    if spec.n_components and spec.n_components > most:
        raise OptionError(
            "too_many_components",
            f"n_components is {spec.n_components}, but {shape}, so the centred data has rank "
            f"{most} at most. Ask for no more than that.",
            "n_components",
        )
