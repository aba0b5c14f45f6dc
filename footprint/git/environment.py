"""Environment variables that neither footprint's git commands nor a build may inherit.

git sets some of them for its hooks. If footprint runs from a hook, they would point the commands of a private
checkout at the user's repository, or change what a path pattern means.
"""

REDIRECTING_VARIABLES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_CONFIG",
    "GIT_SHALLOW_FILE",
    "GIT_ATTR_SOURCE",
    "GIT_REFERENCE_BACKEND",
    "GIT_LITERAL_PATHSPECS",
    "GIT_GLOB_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
)
