import pytest
from xlsxwriter import Workbook


@pytest.fixture
def saved(tmp_path):
    """Save text, bytes or sheets of rows under a name that tells nothing."""

    def save(content):
        path = tmp_path / "upload"
        if isinstance(content, dict):
            with Workbook(path) as workbook:
                for name, rows in content.items():
                    sheet = workbook.add_worksheet(name)
                    for row, cells in rows.items() if isinstance(rows, dict) else enumerate(rows):
                        sheet.write_row(row, 0, cells)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save
