"""Each process that the tests start loads this, so that Airflow starts and ends sooner."""

import atexit
import gc

gc.set_threshold(100_000, 50, 100)
# Python would otherwise search all of Airflow's objects for garbage before it exits.
atexit.register(gc.freeze)
