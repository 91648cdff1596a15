"""The recipes of two studies, as choices of the same parts.

Liu, Zhou and Zou forecast monthly runoff with an LSSVM. Quilty, Adamowski, Khalil and Rathinasamy forecast
daily demand with ELMs. Both use past readings alone: no calendar and no covariates.
"""

from nilometer.models.studies.options import Options
from nilometer.models.studies.recipe import Recipe


def paper_lssvm(**options: object) -> Recipe:
    return Recipe(Options.parse({"embedding": "false-neighbours", "learner": "lssvm"} | options))


def lcm_elm(**options: object) -> Recipe:
    return Recipe(Options.parse({"embedding": "local-constant", "learner": "elm"} | options))


def er_elm(**options: object) -> Recipe:
    return Recipe(Options.parse({"embedding": "entropy-ratio", "learner": "elm"} | options))


RECIPES = {"paper-lssvm": paper_lssvm, "lcm-elm": lcm_elm, "er-elm": er_elm}
