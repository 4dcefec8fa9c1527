"""The parts of the scripted model server. Tests import it from `tests.support.model_server`."""
