import signal
from pathlib import Path

import flowjump
import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_is_heard():
    """A shell's background job inherits an ignored SIGINT, which would leave the endless runs going."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def tank():
    """With a constant inflow q from empty, level = 2 q (1 - exp(-time / (2 area)))."""
    return flowjump.load(ROOT / "examples/tank/Tank.mo")


@pytest.fixture(scope="session")
def fuse():
    """Fails at the time `limit`."""
    return flowjump.load(
        text="""model Fuse
          parameter Real limit = 2;
          Real x(start = 0, fixed = true);
        equation
          der(x) = 1;
          assert(x < limit, "the fuse has blown");
        end Fuse;"""
    )


@pytest.fixture(scope="session")
def endless():
    """Would take many minutes."""
    return flowjump.load(
        text="""model Endless
          parameter Real a = 1;
          Real x(start = 1, fixed = true), v(start = 0, fixed = true);
        equation
          der(x) = v;
          der(v) = -a*sin(x) + (1 - x^2)*v;
          annotation(experiment(StopTime = 1e9));
        end Endless;"""
    )
