"""The monthly round, without leaving the browser."""

import shutil

import pytest

from gwlcore.run.folder import Run


def test_from_the_month_s_files_to_a_bulletin_and_back(serve, small_run, dashboard, tmp_path):
    run, page = Run(shutil.copytree(small_run.folder, tmp_path / "run")), dashboard.page
    levels, files = run.status()["level_m"][["W03", "W04"]] + 0.1, []
    for well, level in levels.items():
        files.append(tmp_path / f"{well}_2014-01.csv")
        files[-1].write_text(f"date,level_m\n2014-01-01,{level:.3f}\n", encoding="utf-8")
    url = serve(run.folder)

    assert "December 2013" in dashboard.open(f"{url}/data").text
    page.locator("input[type=file]").first.set_input_files(files)
    page.get_by_role("button", name="Issue the new outlook").click()
    page.get_by_text("Added: 2 readings at 2 wells, on 2014-01-01.").first.wait_for()
    assert "January 2014" in dashboard.settle().text
    assert run.status()["level_m"][levels.index].tolist() == pytest.approx(levels.tolist())
    with page.expect_download() as download:
        page.get_by_role("button", name="Bulletin").click()
    assert "groundwater bulletin, January 2014" in download.value.path().read_text("utf-8")

    dashboard.open(f"{url}/well?well=W03").page.get_by_text("Earlier outlooks against what came").click()
    off = abs(small_run.outlook(lead=1, well="W03")["level_m"].item() - levels["W03"])
    page.get_by_text(f"reading is in was off by {off:.2f} m").wait_for()

    dashboard.open(f"{url}/data").page.get_by_role("button", name="Withdraw issue 2").click()
    page.get_by_text("Issue 3: withdrawal").wait_for()
    assert "December 2013" in dashboard.settle().text
