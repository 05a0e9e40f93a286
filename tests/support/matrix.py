"""Cases that only vary the client or the protocol of another, and so run only with --matrix."""

import pytest


def in_matrix(*values):
    return pytest.param(*values, marks=pytest.mark.matrix)
