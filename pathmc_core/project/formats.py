"""Tables as Parquet and fits as NetCDF: how both are saved, and how they pass to and from a worker."""

from io import BytesIO

import pandas as pd
import xarray as xr

from pathmc_core.data.kinds import as_saved, settled
from pathmc_core.fit.result import Fit
from pathmc_core.model.build import Model


def frame_to_bytes(frame: pd.DataFrame) -> bytes:
    return settled(frame).to_parquet()


def frame_from_bytes(content: bytes) -> pd.DataFrame:
    return as_saved(pd.read_parquet(BytesIO(content)))


def fit_to_bytes(fit: Fit) -> bytes:
    return bytes(fit.to_datatree(with_plain=True).to_netcdf(engine="h5netcdf"))


def fit_from_bytes(model: Model, content: bytes) -> Fit:
    with xr.open_datatree(BytesIO(content), engine="h5netcdf") as tree:
        return Fit.from_datatree(model, tree.load())
