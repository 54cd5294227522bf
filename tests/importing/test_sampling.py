import zipfile

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import xarray as xr
from pyproj import CRS, Transformer
from shapely import LineString, box

from gwlcore.errors import InputError
from gwlcore.files.questions import AmbiguousError
from gwlcore.importing.options import Options
from gwlcore.importing.plan import import_files

UTM = Transformer.from_crs(4326, 32630, always_xy=True)
EAST, NORTH = UTM.transform(-3, 40)


@pytest.fixture
def add(tmp_path):
    """Imports into a study with the wells A and B, 17 km apart, and one far away."""
    study = tmp_path / "study"
    study.mkdir()
    (study / "wells.csv").write_text("well_id,lon,lat\nA,-3,40\nB,-2.8,40\nfar,20,10\n")

    def add(*names, table="drivers", **options):
        plan = import_files([tmp_path / name for name in names], study, Options(table=table, **options))
        rows = pd.read_csv(study / ("drivers.csv" if table == "drivers" else "wells.csv"))
        notes = " ".join(note for parts in plan.parts.values() for part in parts for note in part.notes)
        return rows.set_index([key for key in ("well_id", "date") if key in rows]), notes

    return add


def grid(path, times, **variables):
    """A 0 to 360 degree grid, north first, in which B's cell is the only empty one."""
    coordinates = {"valid_time": times, "latitude": [40.25, 40, 39.75], "longitude": [356.75, 357, 357.25]}
    cells = np.array([[9, 9, 9], [9, 1, np.nan], [9, 9, 9]])
    data = {
        name: (list(coordinates), np.multiply.outer(values, cells), {"units": unit})
        for name, (values, unit) in variables.items()
    }
    xr.Dataset(data, coordinates).to_netcdf(path, encoding={name: {"_FillValue": -9999.0} for name in data})


def test_three_by_three_cells_are_averaged_but_do_not_fill_an_empty_one(tmp_path, add):
    grid(tmp_path / "grid.nc", pd.date_range("2020-01-01", periods=2), t2m=([1, 2], "degC"))
    drivers, notes = add("grid.nc", cells="3x3")
    assert drivers["temperature_c"].to_dict() == {("A", "2020-01-01"): 8, ("A", "2020-01-02"): 16}
    assert "B, far" in notes


@pytest.mark.parametrize("form", ["NETCDF4", "NETCDF3_CLASSIC"])
def test_a_grid_under_a_name_that_netcdf4_cannot_open_on_windows(tmp_path, add, monkeypatch, form):
    monkeypatch.setattr("gwlcore.importing.grids.WINDOWS", True)
    grid(tmp_path / "grid.nc", pd.date_range("2020-01-01", periods=2), t2m=([1, 2], "degC"))
    xr.load_dataset(tmp_path / "grid.nc").to_netcdf(tmp_path / "plain.nc", format=form)
    (tmp_path / "plain.nc").rename(tmp_path / "température.nc")
    assert add("température.nc")[0]["temperature_c"].tolist() == [1, 2]


def test_gldas_gives_what_xarray_shows(shared, tmp_path, add):
    files = sorted((shared / "data/gldas-netcdf").glob("*.nc4"))
    (tmp_path / "study/wells.csv").write_text("well_id,lon,lat\nA,-111.9,40.3\nlake,-112.6,41.1\nfar,5,52\n")
    drivers, notes = add(*files)
    for file, days in zip(files, (31, 29, 31), strict=True):
        with xr.open_dataset(file) as month:
            cell = month.sel(lon=-111.9, lat=40.3, method="nearest").isel(time=0).load()
        row = drivers.loc["A", str(cell["time"].dt.date.item())]
        assert row["precipitation_mm"] == pytest.approx(cell["Rainf_f_tavg"].item() * days * 86400)
        for name in ("SoilMoi0_10cm_inst", "Snowf_tavg"):
            assert row[name] == pytest.approx(cell[name].item(), rel=1e-5)
    assert len(drivers) == 3
    assert "lake, far" in notes


@pytest.mark.parametrize("running", [False, True], ids=["era5", "era5-land"])
def test_hourly_grids_become_days(tmp_path, add, running):
    times = pd.date_range("2020-01-01 01:00", periods=60, freq="h")
    rain = np.tile([0.001, 0], 30)
    if running:
        rain = pd.Series(rain).groupby(np.arange(60) // 24).cumsum().to_numpy()
    grid(tmp_path / "era.nc", times, tp=(rain, "m"), pev=(-rain / 4, "m"), t2m=(np.full(60, 283.15), "K"))
    drivers, notes = add("era.nc")
    assert drivers.loc["A", "2020-01-02"].tolist() == pytest.approx([12, 3, 10])
    assert drivers["precipitation_mm"].count() == 2
    assert "B, far" in notes


def test_monthly_and_daily_amounts(tmp_path, add):
    grid(tmp_path / "daily.nc", pd.date_range("2020", periods=2), tp=([0.002] * 2, "m"))
    with pytest.raises(AmbiguousError, match="--per"):
        add("daily.nc")
    grid(tmp_path / "era.nc", pd.date_range("2020", periods=2, freq="MS"), tp=([0.002] * 2, "m"))
    grid(
        tmp_path / "grace.nc", pd.to_datetime(["2020-01-16", "2020-02-15"]), lwe_thickness=([3.0, 4.0], "cm")
    )
    drivers, _ = add("era.nc", "grace.nc")
    assert drivers.loc["A"].to_numpy().tolist() == [[62, 3], [58, 4]]


@pytest.mark.parametrize("mapping", [False, True])
def test_projected_grids(tmp_path, add, mapping):
    x, y = EAST + np.array([-5000, 0, 5000]), NORTH + np.array([-5000, 0, 5000])
    lon, lat = UTM.transform(*np.meshgrid(x, y), direction="INVERSE")
    where = (
        {"crs": ((), 0, CRS(32630).to_cf())}
        if mapping
        else {"lon": (("y", "x"), lon), "lat": (("y", "x"), lat)}
    )
    rain = (("time", "y", "x"), np.arange(18.0).reshape(2, 3, 3), {"units": "mm"})
    times = pd.date_range("2020-01-01 06:00", periods=2)
    xr.Dataset({"pr": rain, **where}, {"time": times, "x": x, "y": y}).to_netcdf(tmp_path / "hyras.nc")
    drivers, _ = add("hyras.nc")
    assert drivers["precipitation_mm"].to_dict() == {("A", "2020-01-01"): 4, ("A", "2020-01-02"): 13}


def test_stations_are_kriged_to_the_wells_in_reach(tmp_path, add):
    (tmp_path / "rain.csv").write_text(
        "Station,Date,Rain (in),Temp (°F)\nS1,2020-01-01,1,32\nS2,2020-01-01,3,50\n"
        "S1,2020-01-02,-999,\nS2,2020-01-02,2,\n",
        encoding="utf-8",
    )
    with pytest.raises(InputError, match="have no positions"):
        add("rain.csv")
    (tmp_path / "list.csv").write_text("Station,Lon,Lat\nS1,-3,40\nS2,-2.6,40\n")
    drivers, notes = add("rain.csv", "list.csv")
    assert drivers.loc["A", "2020-01-01"].tolist() == pytest.approx([25.4, 0], abs=0.01)
    assert drivers.loc["B", "2020-01-01"].tolist() == pytest.approx([50.8, 5], abs=0.01)
    assert drivers.loc["A", "2020-01-02"]["precipitation_mm"] == pytest.approx(50.8)
    assert "far" not in drivers.index
    assert "every station (see --reach-km): far" in notes


def test_one_series_serves_all_wells(tmp_path, add):
    (tmp_path / "rain.csv").write_text(
        "# RH = precipitation (in 0.1 mm)\nYYYYMMDD,RH\n20200101,25\n20200102,0\n"
    )
    drivers, _ = add("rain.csv")
    assert drivers["precipitation_mm"].to_dict() == {"2020-01-01": 2.5, "2020-01-02": 0}


def test_raster_mean_and_majority(tmp_path, add):
    east, north = np.meshgrid(*[np.arange(-1975, 2000, 50)] * 2)
    distance = np.hypot(east, north)
    # A quarter of the circle is class 8, the rest class 4, and all beyond it class 99.
    cells = np.select([distance < 500, distance < 1010], [8, 4], 99).astype("int16")
    transform = rasterio.Affine(50, 0, EAST - 2000, 0, -50, NORTH + 2000)
    with rasterio.open(
        tmp_path / "land.tif", "w", "GTiff", 80, 80, 1, "EPSG:32630", transform, "int16"
    ) as raster:
        raster.write(cells, 1)
    with pytest.raises(AmbiguousError, match="--statistic"):
        add("land.tif", table="attributes")
    add("land.tif", table="attributes", statistic="mean", name="height")
    wells, notes = add("land.tif", table="attributes", statistic="majority")
    assert wells.loc["A", ["height", "land"]].tolist() == [pytest.approx(5, abs=0.02), "class-4"]
    assert wells["land"].count() == 1
    assert "B, far" in notes


def test_layers_give_distances_and_areas(tmp_path, add):
    river = LineString([(EAST - 9000, NORTH + 300), (EAST + 9000, NORTH + 300)])
    gpd.GeoSeries([river], crs=32630).to_file(tmp_path / "river.gpkg")
    halves = [
        box(EAST - 3000, NORTH - 3000, EAST + 404, NORTH + 3000),
        box(EAST + 404, NORTH - 3000, EAST + 3000, NORTH + 3000),
    ]
    gpd.GeoDataFrame({"soil": ["clay", "sand"], "k": [0.0, 4.0]}, geometry=halves, crs=32630).to_file(
        tmp_path / "soil.gpkg"
    )
    add("river.gpkg", table="attributes")
    add("soil.gpkg", table="attributes", value_column="soil")
    wells, _ = add("soil.gpkg", table="attributes", value_column="k")
    # A chord 0.404 radii from the centre cuts off a quarter of a circle.
    assert wells.loc["A", ["river_distance_m", "soil", "k"]].tolist() == [
        pytest.approx(300, abs=1),
        "clay",
        pytest.approx(1, abs=0.01),
    ]
    assert pd.isna(wells.loc["B", "soil"])


def test_grids_in_different_units_are_not_joined(tmp_path, add):
    grid(tmp_path / "a.nc", pd.date_range("2020", periods=2), t2m=([283.15] * 2, "K"))
    grid(tmp_path / "b.nc", pd.date_range("2021", periods=2), t2m=([10.0] * 2, "degC"))
    with pytest.raises(InputError, match=r"b\.nc gives t2m in 'degC'"):
        add("a.nc", "b.nc")


@pytest.mark.parametrize("per", [None, "hour", "step"])
def test_totals_since_midnight_whatever_the_step_and_whatever_is_said(tmp_path, add, per):
    times = pd.date_range("2020-01-01", periods=13, freq="6h")
    grid(tmp_path / "land.nc", times, tp=(np.where(times.hour, times.hour, 24) / 1000, "m"))
    assert add("land.nc", per=per)[0]["precipitation_mm"].tolist() == [24] * 3


def test_a_zero_that_unpacks_below_zero_and_a_zip_under_a_grid_s_name(tmp_path, add):
    times = pd.date_range("2020-01-01 01:00", periods=48, freq="h")
    grid(tmp_path / "tp.nc", times, tp=(np.where(np.arange(48) == 30, 0.003, -4e-19), "m"))
    with zipfile.ZipFile(tmp_path / "download.nc", "w") as archive:
        archive.write(tmp_path / "tp.nc", "data.nc")
    assert add("download.nc")[0]["precipitation_mm"].tolist() == [0, 3]


def test_a_model_s_calendar(tmp_path, add):
    times = xr.date_range("2021-01-01", periods=120, calendar="360_day", use_cftime=True)
    grid(tmp_path / "cmip.nc", times, pr=(np.full(120, 2 / 86400), "kg m-2 s-1"))
    rain = add("cmip.nc")[0].loc["A", "precipitation_mm"]
    assert rain.to_dict() == dict.fromkeys(pd.date_range("2021-01-01", "2021-04-30").astype("str"), 2)


def test_a_maximum_that_a_grid_calls_temperature(tmp_path, add):
    for name, kelvin in (("Maximum", 293.15), ("Minimum", 283.15)):
        grid(tmp_path / "plain.nc", pd.date_range("2020", periods=2), air_temperature=([kelvin] * 2, "K"))
        data = xr.load_dataset(tmp_path / "plain.nc")
        data["air_temperature"].attrs["description"] = f"Daily {name} Temperature"
        data.to_netcdf(tmp_path / f"{name}.nc")
    assert add("Maximum.nc")[0].iloc[0].to_dict() == {"temperature_max_c": 20}
    assert add("Maximum.nc", "Minimum.nc")[0]["temperature_c"].tolist() == [15, 15]


def test_a_forecast_by_lead_and_member_with_totals_since_its_start(tmp_path, add):
    rain = np.array([[0, 2, 0, 5, 1, 0, 0, 3], [1, 0, 0, 0, 7, 2, 0, 0]])
    totals = np.broadcast_to(rain.cumsum(axis=1)[..., None, None] / 1000, (2, 8, 2, 2))
    start = pd.Timestamp("2020-03-01")
    where = {"latitude": [39.5, 40.2], "longitude": [-3.5, -2.7], "number": [0, 1], "time": start}
    days = ("step", pd.date_range(start, periods=9)[1:])
    data = {"tp": (("number", "step", "latitude", "longitude"), totals, {"units": "m"})}
    xr.Dataset(data, where | {"valid_time": days}).to_netcdf(tmp_path / "ens.nc")
    import_files([tmp_path / "ens.nc"], tmp_path / "study")
    saved = pd.read_csv(tmp_path / "study/forecast.csv").query("well_id == 'B'")
    assert saved["precipitation_mm"].tolist() == rain.ravel().tolist()
    assert saved.iloc[[0, -1]][["member", "date"]].to_numpy().tolist() == [
        [0, "2020-03-01"],
        [1, "2020-03-08"],
    ]


def test_real_forecasts_as_they_come(shared, tmp_path):
    (tmp_path / "wells.csv").write_text("well_id,lon,lat\nA,-3.6,51.1\n")
    import_files([shared / "data/ecmwf-seasonal/1981*.nc"], tmp_path)
    totals = pd.read_csv(tmp_path / "forecast.csv").groupby("member").sum(numeric_only=True)
    assert (len(totals), totals["precipitation_mm"].mean()) == (25, pytest.approx(455.5, abs=0.05))
    assert (totals["evaporation_mm"] > 0).all()
    (tmp_path / "drivers.parquet").write_bytes((shared / "data/gossau/drivers.parquet").read_bytes())
    import_files([shared / "data/gossau/raw"], tmp_path)
    saved = pd.read_csv(tmp_path / "forecast.csv").pivot(index="date", columns="member")
    for name, file in {"precipitation_mm": "prec", "temperature_c": "temp", "evaporation_mm": "evap"}.items():
        given = pd.read_csv(shared / f"data/gossau/raw/ensemble_{file}.csv", index_col=0)
        np.testing.assert_allclose(saved[name], given, atol=1e-6)


def test_empty_cells_that_a_raster_does_not_declare(tmp_path, add):
    transform = rasterio.Affine(100, 0, EAST - 200, 0, -100, NORTH + 200)
    with rasterio.open(
        tmp_path / "dem.tif", "w", "GTiff", 4, 4, 1, "EPSG:32630", transform, "float32"
    ) as raster:
        raster.write(np.float32([[800, -9999, -3.4e38, 800]] * 4), 1)
    assert add("dem.tif", table="attributes")[0].loc["A", "dem"] == 800
