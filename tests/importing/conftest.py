import pandas as pd
import pytest

from gwlcore.files.questions import AmbiguousError
from gwlcore.importing.options import Options
from gwlcore.importing.plan import import_files


class Desk:
    """Writes files, and imports them into one study."""

    def __init__(self, folder):
        self.folder, self.study = folder, folder / "study"

    def write(self, files):
        """`files` is one content, or contents by name. A content is text or a frame."""
        files = files if isinstance(files, dict) else {"file.csv": files}
        for name, content in files.items():
            text = content if isinstance(content, str) else content.to_csv(index=False)
            (self.folder / name).write_text(text, encoding="utf-8")
        return [self.folder / name for name in files]

    def add(self, files, overwrite=False, **options):
        """Returns the notes."""
        plan = import_files(self.write(files), self.study, Options(**options), overwrite=overwrite)
        return " ".join(note for _, part in plan.each_part() for note in part.notes)

    def asked(self, files, option, **options):
        """The question that stops the import."""
        before = self.contents()
        with pytest.raises(AmbiguousError) as raised:
            self.add(files, **options)
        assert raised.value.option == option, raised.value.message
        assert self.contents() == before
        return raised.value

    def saved(self, table):
        return pd.read_csv(self.study / f"{table}.csv")

    def contents(self):
        tables = (path for path in self.study.glob("[!.]*.*") if path.name != "history.json")
        return {path.name: path.read_bytes() for path in tables}


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)
