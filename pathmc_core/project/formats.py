"""Tables as Parquet and fits as NetCDF: how both are saved, and how they pass to and from a worker."""

from io import BytesIO

import pandas as pd
import xarray as xr

from pathmc_core.data.kinds import as_saved, settled
from pathmc_core.fit.result import Fit, saved_design
from pathmc_core.model.build import Model, build_model
from pathmc_core.model.recipe import Recipe


def frame_to_bytes(frame: pd.DataFrame) -> bytes:
    return settled(frame).to_parquet()


def frame_from_bytes(content: bytes) -> pd.DataFrame:
    return as_saved(pd.read_parquet(BytesIO(content)))


def fit_to_bytes(fit: Fit) -> bytes:
    return bytes(fit.to_datatree(with_plain=True).to_netcdf(engine="h5netcdf"))


def fit_from_bytes(model: Model, content: bytes) -> Fit:
    """For draws that have just been made from this model."""
    return Fit.from_datatree(model, _tree(content))


def reopened_fit(recipe: Recipe, frame: pd.DataFrame, content: bytes) -> Fit:
    """For draws that another version of the app may have made. Raises a PathError if they no longer suit the recipe."""
    tree = _tree(content)
    return Fit.from_datatree(build_model(recipe, frame, saved_design(tree)), tree)


def _tree(content: bytes) -> xr.DataTree:
    with xr.open_datatree(BytesIO(content), engine="h5netcdf") as tree:
        return tree.load()
