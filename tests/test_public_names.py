"""The names in the manual of 0.2.0, which programs rely on."""

from importlib import import_module

import pytest

NAMES = {
    "train": "AutoCluster KMeans SAE CAE DEC ConvDEC IDEC SDEC DCN DKM ASPC DCSPC DDC DEMVC SDMVC "
    "DIMVC MFLVC Clusterer METHODS",
    "export": "export_model match_clusters",
    "report": "write_report",
    "serve": "Labeler RayLabeler Client AsyncClient Server Sorter label_to_files",
    "core.errors": "DcspcError ModelChangedError",
    "core.ids": "path_of",
    "core.naming": "name_clusters",
}


@pytest.mark.parametrize("module", NAMES)
def test_a_released_name_is_where_it_was(module):
    found = import_module(f"dcspc.{module}")
    assert [name for name in NAMES[module].split() if not hasattr(found, name)] == []
