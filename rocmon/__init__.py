"""Exact confusion matrices, rates and ROC curves for binary classifiers in production.

Importing this package starts nothing. Each name loads its libraries when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rocmon.api import read_metrics, run
    from rocmon.config import load_config
    from rocmon.errors import RocmonError
    from rocmon.evaluation.arrays import evaluate
    from rocmon.service.scheduler import add_jobs
    from rocmon.service.web import create_app

__all__ = ["RocmonError", "add_jobs", "create_app", "evaluate", "load_config", "read_metrics", "run"]

_HOMES = {
    "RocmonError": "errors",
    "add_jobs": "service.scheduler",
    "create_app": "service.web",
    "evaluate": "evaluation.arrays",
    "load_config": "config",
    "read_metrics": "api",
    "run": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
