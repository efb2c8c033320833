from itertools import count

from pathmc_core.project.records import Project


def unused_name(project: Project, stem: str) -> str:
    return next(name for number in count(2) if (name := f"{stem} {number}") not in project.variants)
