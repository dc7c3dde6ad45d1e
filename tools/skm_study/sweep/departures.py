"""How a run of a section differs from the published one."""

from skm_study.project import folders, records
from skm_study.project.parameters import Parameters
from skm_study.project.sources import Source
from skm_study.sweep import digests, inputs


def of_settings(source: Source, settings: Parameters) -> Parameters:
    """A notebook's own defaults would not do, since JupyterLab saves an edit to them."""
    record = records.sections(folders.published()).get(source.number, {})
    published = source.defaults | record.get("parameters", {})
    return {name: x for name, x in settings.items() if x != published.get(name, x)}


def has_other_code(source: Source) -> bool:
    """In the notebook's cells, or in the library under its tables."""
    home = folders.published()
    cells = records.sections(home).get(source.number, {}).get("cells")
    tables = folders.read_json(home.digests_of(source.number), {}).values()
    libraries = {table.get("files", {}).get(inputs.LIBRARY) for table in tables}
    is_edited = cells not in (None, digests.of_cells(source.code))
    return is_edited or bool(libraries - {inputs.library()[inputs.LIBRARY]})
