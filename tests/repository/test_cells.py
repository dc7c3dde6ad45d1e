"""Any cell of a notebook can be run again, and shows what it showed."""

import ast
import symtable

import pytest

from skm_study.project import sources


def symbols(table):
    """The global names that a statement reads, in its functions too, and those that it sets."""
    names = [x for x in table.get_symbols() if x.is_global() or table.get_type() == "module"]
    read = {x.get_name() for x in names if x.is_referenced()}
    for inner in table.get_children():
        read |= symbols(inner)[0]
    return read, {x.get_name() for x in names if x.is_assigned() or x.is_imported()}


def needs_and_sets(cell):
    """What a cell takes from the cells above it, and what it leaves."""
    needs, sets = set(), set()
    for statement in ast.parse(cell).body:
        read, assigned = symbols(symtable.symtable(ast.unparse(statement), "cell", "exec"))
        is_block = not isinstance(statement, ast.Assign)  # which sets a name before it reads it
        needs |= read - sets - (assigned if is_block else set())
        sets |= assigned
    return needs, sets


def overwritten(cells):
    found = list(map(needs_and_sets, cells))
    return {
        name
        for place, (needs, _) in enumerate(found)
        for _, sets in found[place:]
        for name in needs & sets
    }


@pytest.mark.parametrize("source", sources.all_sources(), ids=lambda source: source.name)
def test_no_cell_reads_a_name_that_it_or_a_later_one_sets_again(source):
    assert overwritten(source.code) == set()


def test_the_check_finds_both_kinds():
    assert overwritten(["a = b = 1", "def f(): return a", "a = 2", "b = b + 1"]) == {"a", "b"}
