"""Lightning imports torchvision, which fails obscurely beside a torch that it was not built for."""

from importlib import metadata

from crnn.errors import CrnnError


def torchvision_version() -> str:
    try:
        import torchvision
    except (AttributeError, ImportError, OSError, RuntimeError) as error:
        raise CrnnError(
            f"torchvision does not load beside torch {metadata.version('torch')} ({error}); "
            "install it from the index that torch came from, or run "
            "`pip install --force-reinstall torch torchvision`"
        ) from error
    return str(torchvision.__version__)
