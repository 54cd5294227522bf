"""`gwl fetch`: public data sets, from their publisher's pinned commit and checked against checksums."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from gwlcore.errors import InputError

Tables = dict[str, pd.DataFrame]


@dataclass(frozen=True)
class DataSet:
    title: str
    credit: str
    url: str
    """The root of the repository at its pinned commit."""
    build: Callable[[Path], Tables]
    remark: str


def _seppe(root: Path) -> Tables:
    from pyproj import Transformer

    data = root / "doc/examples/groundwater_paper/Ex2_monitoring_network/data"

    def series(path: Path, name: str, factor: float = 1) -> pd.Series:
        values = pd.read_csv(path, index_col=0, parse_dates=True, date_format="ISO8601").iloc[:, 0]
        return (values.dropna() * factor).round(6).rename(name).rename_axis("date")

    def places(name: str, key: str) -> pd.DataFrame:
        rows = pd.read_csv(data / name, index_col=0).rename_axis(key)
        lon, lat = Transformer.from_crs(28992, 4326, always_xy=True).transform(rows.pop("x"), rows.pop("y"))
        return rows.assign(lon=lon.round(6), lat=lat.round(6))

    heads = {path.stem: series(path, "level_m") for path in sorted((data / "heads").glob("*.csv"))}
    wells = places("metadata_heads.csv", "well_id").loc[list(heads)].rename(columns={"z": "screen_depth_m"})
    # The authors' limits between the aquifers.
    wells["aquifer"] = pd.cut(
        wells["screen_depth_m"], [-1e3, 96, 186, 1e3], labels=["upper", "pumped", "deep"]
    )
    rain = series(data / "rain.csv", "precipitation_mm", 1000)
    evaporation = series(data / "evap.csv", "evaporation_mm", 1000)
    return {
        "levels": pd.concat(heads, names=["well_id"]).reset_index(),
        "wells": wells.reset_index().astype({"aquifer": "str"}),
        "drivers": pd.concat([rain, evaporation], axis=1, join="inner").reset_index(),
        "pumps": places("metadata_stresses.csv", "pump_id").loc[["Seppe"]].reset_index(),
        "pumping": series(data / "well.csv", "volume_m3").reset_index().assign(pump_id="Seppe"),
    }


def _germany(root: Path) -> Tables:
    data = root / "01data"
    features = pd.read_csv(data / "features/envfeat.csv", sep=";", index_col=0).rename_axis("well_id")

    def series(pattern: str, names: dict[str, str]) -> pd.DataFrame:
        frames = {well: pd.read_csv(data / pattern.format(well), index_col="Date") for well in features.index}
        rows = (
            pd.concat(frames, names=["well_id", "date"])[list(names)]
            .rename(columns=names)
            .round(4)
            .reset_index()
        )
        return rows.assign(date=pd.to_datetime(rows["date"], format="%d.%m.%Y %H:%M:%S"))

    quantities = {
        "gwn_recharge": "recharge_mm_yr",
        "hengl_clay": "clay_pct",
        "hengl_sand": "sand_pct",
        "twi": "wetness_index",
        "eumohp_sd3": "stream_distance_m",
        "eumohp_dsd3": "divide_to_stream_m",
    }
    classes = {
        "clc2018": "land_use",
        "buek5000_bt": "soil_type",
        "hyraum_gr": "hydrogeological_region",
        "huek250_kf": "conductivity_class",
    }
    wells = features[list(quantities)].rename(columns=quantities)
    for column, name in classes.items():
        wells[name] = features[column].dropna().map("class-{:g}".format)
    weather = {"P": "precipitation_mm", "T": "temperature_c", "rH": "humidity_pct"}
    return {
        "levels": series("gw/{}_GW-Data.csv", {"GWL": "level_m"}),
        "wells": wells.reset_index(),
        "drivers": series("hyras/{}_weeklyData_HYRAS.csv", weather),
    }


def _north_china(root: Path) -> Tables:
    read = partial(pd.read_excel, engine="calamine")
    depths = read(root / "GroundwaterDepth.xlsx")
    # The publisher gives no ids, so a well is named by its city and its row.
    ids = [f"{city}-{row:04d}" for row, city in enumerate(depths["City"], 1)]
    depths = depths.set_axis(pd.Index(ids, name="well_id"))
    wells = pd.DataFrame({name.lower(): depths.pop(name) for name in ("Lon", "Lat", "City")})
    wells["aquifer"] = depths.pop("Type").str.lower()
    depths.columns = pd.to_datetime(depths.columns, format="%Y_%m").rename("date")

    plain = read(root / "input_waterBalanceModel.xlsx")
    series = {
        "Date": "date",
        "Pr (mm)": "precipitation_mm",
        "IWU (mm)": "irrigation_mm",
        "Div (mm)": "diversion_mm",
    }
    km3 = read(root / "WaterSupplyUse_HRB_2005_2023.xlsx", header=1, index_col=0)
    supply = {
        # The last year has one figure for both aquifers.
        "extraction_m3": km3[["Groundwarter (unconfined)", "Groundwarter (confined)"]].sum(axis=1),
        "diverted_m3": km3["Diversion\n(Yangtze)"],
    }
    return {
        "levels": depths.stack().dropna().rename("depth_m").reset_index(),
        "wells": wells.reset_index(),
        "drivers": plain[list(series)].rename(columns=series),
        "supply": (pd.DataFrame(supply) * 1e9).round().rename_axis("year").reset_index(),
    }


DATA_SETS = {
    "seppe": DataSet(
        "Seppe well field, the Netherlands",
        "Collenteur, Bakker, Caljé, Klop and Schaars (2019), doi:10.1111/gwat.12925. Heads and pumping: "
        "Brabant Water. Weather: KNMI. From github.com/pastas/pastas, MIT licence.",
        "https://raw.githubusercontent.com/pastas/pastas/f4ee486d62969b9a1e4c719afe339b8fa1201712/",
        _seppe,
        "42 of the publisher's 44 screens, with weather and the field's estimated pumping.",
    ),
    "germany-118": DataSet(
        "118 wells across Germany",
        "Wunsch, Liesch and Broda (2022), doi:10.1038/s41467-022-28770-2; Heudorfer, Liesch and Broda "
        "(2024), doi:10.5194/hess-28-525-2024. Levels: the state agencies. Weather: HYRAS, Deutscher "
        "Wetterdienst. From github.com/KITHydrogeology/2023-global-model-germany, MIT licence.",
        "https://raw.githubusercontent.com/KITHydrogeology/2023-global-model-germany/"
        "2911009e4885287e84178abebf027020309ff918/",
        _germany,
        "Weekly levels and weather. The publisher gives no positions, so these wells are not mapped, "
        "and has filled gaps in the levels without marking them.",
    ),
    "north-china": DataSet(
        "The North China Plain and the South-to-North diversion",
        "Long et al. (2025), Unprecedented large-scale aquifer recovery through human intervention. From "
        "github.com/YuanchengXu2718/GroundwaterNCP_open, which states no licence.",
        "https://raw.githubusercontent.com/YuanchengXu2718/GroundwaterNCP_open/"
        "162b7beef143b4024a6da1fa55b45ce34fb36725/",
        _north_china,
        "Monthly depths at 1,394 wells from 2005 to 2023, with the Hai River basin's yearly supply and no "
        "pumping records. The network was replaced in 2018.",
    ),
}


def fetch(
    name: str, study: Path, mirror: str | None = None, progress: Callable[[int, int], object] | None = None
) -> DataSet:
    """Download a data set into a study folder. `mirror` is another address for the repository's root."""
    from gwlcore.importing import store

    if name not in DATA_SETS:
        raise InputError(f"There is no data set {name!r}. Choose from {', '.join(DATA_SETS)}.")
    data_set, study = DATA_SETS[name], Path(study)
    about = f'# {data_set.remark}\ntitle = "{data_set.title}"\ncredit = "{data_set.credit}"\n'.encode()
    config = study / "study.toml"
    if config.exists() and config.read_bytes() == about:
        return data_set
    if study.exists() and (study.is_file() or any(study.iterdir())):
        raise InputError(f"{study} is not an empty folder. Give --out a new one.")
    with tempfile.TemporaryDirectory() as scratch:
        _download(name, (mirror or data_set.url).rstrip("/") + "/", Path(scratch), progress)
        tables = data_set.build(Path(scratch))
    store.write_tables(study, tables)
    config.write_bytes(about)
    return data_set


def _download(name: str, url: str, folder: Path, progress: Callable[[int, int], object] | None) -> None:
    import pooch
    import requests

    pooch.get_logger().setLevel("WARNING")
    files = pooch.create(folder, url)
    files.load_registry(Path(__file__).with_name(f"{name}.sha256"))
    for done, file in enumerate(files.registry, 1):
        try:
            files.fetch(file, downloader=pooch.HTTPDownloader(timeout=20, chunk_size=1 << 16))
        except (requests.ConnectionError, requests.Timeout) as error:
            raise InputError(
                f"{url} cannot be reached: there seems to be no network. Connect and try again. "
                "Everything else works offline."
            ) from error
        except requests.RequestException as error:
            raise InputError(f"{file} cannot be downloaded ({error}). Try again later.") from error
        except ValueError as error:
            raise InputError(
                f"{url}{file} does not match its checksum, so nothing was saved. Try again, on another "
                "network if this one rewrites downloads."
            ) from error
        if progress:
            progress(done, len(files.registry))
