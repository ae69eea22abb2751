from tests.state.conftest import database as database
from tests.state.conftest import stage as stage
